import { useSignal } from "@preact/signals";
import { moment } from "../shared/format";
import { Copyable } from "../shared/widgets";
import { createDocument, createUploadToken, getDocument } from "./api";
import { chosenFiling, filing, FilingFields } from "./FilingFields";
import { Dialog, SelectField, TextField } from "./forms";
import { reloadAll } from "./hooks";
import { heldLock, takeLock } from "./locks";
import { idOf, type Doc, type UploadToken } from "./model";

import { text } from "./text";

const validDays = [1, 3, 7];

/** Makes an upload link for the next version of doc or, without one, for a new document. */
export function RequestDialog({ doc, onClose }: { doc?: Doc; onClose: () => void }) {
  const title = useSignal("");
  const days = useSignal("7");
  const id = useSignal(doc && idOf(doc.url));
  const link = useSignal<UploadToken | undefined>(undefined);

  async function makeLink() {
    // Trying again after a failure uses the document that the first try made.
    const target = await (id.value
      ? getDocument(id.value)
      : createDocument(filing.value, title.value.trim()));
    id.value = idOf(target.url);
    const lock = heldLock(target) ?? (await takeLock(id.value));
    link.value = await createUploadToken(id.value, lock, Number(days.value));
  }

  if (link.value) {
    return (
      <Dialog key="ready" title={text.linkReady} confirm={text.done} onClose={onClose}>
        <p>{text.linkAdvice(moment(link.value.expiresAt))}</p>
        <div class="well">
          <Copyable name="link" value={link.value.page} />
        </div>
      </Dialog>
    );
  }
  return (
    <Dialog
      title={text.requestFile}
      confirm={text.makeLink}
      onConfirm={() => makeLink().finally(reloadAll)}
      onClose={onClose}
    >
      <p>{text.requestExplained}</p>
      {!doc && (
        <TextField
          required
          maxLength={200}
          label={text.fields.titel}
          hint={text.requestTitleHint}
          value={title.value}
          onChange={(value) => (title.value = value)}
        />
      )}
      <div class="fields">
        {!doc && (
          <FilingFields
            value={filing.value}

            onChange={(chosen) => (chosenFiling.value = chosen)}
          />
        )}
        <SelectField
          label={text.validFor}
          value={days.value}
          options={validDays.map((count) => [`${count}`, text.days(count)])}
          onChange={(value) => (days.value = value)}
        />
      </div>
    </Dialog>
  );
}
