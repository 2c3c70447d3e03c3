import "../shared/base.css";
import "./console.css";
import { mount } from "../shared/Frame";
import { tokenInFragment } from "../shared/http";
import { Console } from "./Console";
import { unfinishedJobs } from "./queue";
import { documentsHref } from "./route";
import { signIn, token } from "./session";

/** Signs in with the token in the address, and takes it out of the address and the tab's history. */
function followSignInLink(): boolean {
  const linked = tokenInFragment();
  if (linked === null) return false;
  history.replaceState(null, "", documentsHref);
  void signIn(linked);
  return true;
}

window.addEventListener("hashchange", followSignInLink);
if (!followSignInLink() && token.value) void signIn(token.value);

mount(<Console />, () => token.value !== "" && unfinishedJobs.value.length > 0);
