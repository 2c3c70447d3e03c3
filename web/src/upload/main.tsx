import "../shared/base.css";
import "./upload.css";
import { mount } from "../shared/Frame";
import { tokenInFragment } from "../shared/http";
import { Link } from "./link";
import { UploadPage } from "./UploadPage";

// The token stays in the address, so that a reload or a bookmark leads back to the same upload.
const link = new Link(tokenInFragment() ?? "");

// Opening another link in this tab changes only the fragment.
window.addEventListener("hashchange", () => location.reload());

mount(<UploadPage link={link} />, () => link.transfer.value?.active ?? false);
