import { Frame } from "../shared/Frame";
import { Loading } from "../shared/widgets";
import { DocumentPage } from "./DocumentPage";
import { DocumentsPage } from "./DocumentsPage";
import { forgetAllLocks } from "./locks";
import { unfinishedJobs } from "./queue";
import { documentsHref, route, routedDocument, uploadsHref } from "./route";
import { endSession, me, rejection, signedInAs, token } from "./session";
import { SignIn } from "./SignIn";
import { text } from "./text";
import { UploadsPage } from "./UploadsPage";

export function Console() {
  if (!me.value) {
    return (
      <Frame narrow name="Sluis">
        {token.value && !rejection.value ? <Loading /> : <SignIn />}
      </Frame>
    );
  }
  const id = routedDocument();
  const watching = `#${route.value.path}` === uploadsHref;
  return (
    <Frame name="Sluis" navigation={<Navigation watching={watching} />} account={<Account />}>
      {watching ? <UploadsPage /> : id ? <DocumentPage key={id} id={id} /> : <DocumentsPage />}
    </Frame>
  );
}

function Navigation({ watching }: { watching: boolean }) {
  return (
    <nav aria-label={text.mainMenu}>
      <a href={documentsHref} aria-current={!watching && "page"}>
        {text.documents}
      </a>
      <a href={uploadsHref} aria-current={watching && "page"}>
        {text.openUploads}
      </a>
    </nav>
  );
}

function Account() {
  return (
    <>
      <span class="who">{signedInAs()}</span>
      <button onClick={signOut}>{text.signOut}</button>
    </>
  );
}

/** The reload leaves nothing of this person in the tab. */
function signOut() {
  if (unfinishedJobs.value.length > 0 && !confirm(text.signOutStopsUploads)) return;
  unfinishedJobs.value.forEach((job) => job.transfer.pause());
  forgetAllLocks();
  endSession();
  location.replace(location.pathname);
}
