import { translated } from "../../shared/language";
import { en } from "./en";
import { nl } from "./nl";

export const text = translated(nl, en);
