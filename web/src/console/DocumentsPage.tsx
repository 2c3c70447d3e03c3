import { useSignal } from "@preact/signals";
import { useRef } from "preact/hooks";
import { DropZone } from "../shared/DropZone";
import { Heading } from "../shared/Frame";
import { Icon } from "../shared/Icon";
import { Notice } from "../shared/widgets";
import { DocumentList } from "./DocumentList";
import { chosenFiling, filing, FilingFields } from "./FilingFields";
import { enqueue, jobs } from "./queue";
import { QueuePanel } from "./QueuePanel";
import { RequestDialog } from "./RequestDialog";
import { may, mayAdd } from "./session";
import { text } from "./text";

export function DocumentsPage() {
  const requesting = useSignal(false);
  return (
    <>
      <div class="spread">
        <Heading title={text.documents} />
        {mayAdd() && (
          <button class="button" onClick={() => (requesting.value = true)}>
            <Icon name="link" />
            {text.requestFile}
          </button>
        )}
      </div>
      {mayAdd() && <AddDocuments />}
      <QueuePanel jobs={jobs.value} />
      {may("documenten.lezen") ? <DocumentList /> : <Notice kind="info">{text.mayNotRead}</Notice>}
      {requesting.value && <RequestDialog onClose={() => (requesting.value = false)} />}
    </>
  );
}

function AddDocuments() {
  const form = useRef<HTMLFormElement>(null);
  return (
    <section class="card add" aria-label={text.addDocuments}>
      <DropZone
        multiple
        prompt={text.dropFiles}
        onFiles={(files) => form.current?.reportValidity() && enqueue(files, filing.value)}
      >
        {text.chooseFiles}
      </DropZone>
      <form class="fields" ref={form} onSubmit={(event) => event.preventDefault()}>
        <FilingFields
          value={filing.value}

          onChange={(chosen) => (chosenFiling.value = chosen)}
        />
      </form>
    </section>
  );
}
