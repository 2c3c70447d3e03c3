import { useSignal } from "@preact/signals";
import { useState } from "preact/hooks";
import { announce } from "../shared/Frame";
import { updateDocument } from "./api";
import { FilingFields } from "./FilingFields";
import { Dialog, SelectField, TextField, type Option } from "./forms";
import { reloadAll } from "./hooks";
import { heldLock, releaseLock, takeLock } from "./locks";
import { idOf, statuses, type Doc, type Filing, type Metadata } from "./model";

import { text } from "./text";

type Draft = Omit<Metadata, "trefwoorden" | keyof Filing> & Filing & { trefwoorden: string };

export function EditDialog({ doc, onClose }: { doc: Doc; onClose: () => void }) {
  const [opened] = useState<Draft>({ ...doc, trefwoorden: doc.trefwoorden.join(", ") });
  const draft = useSignal(opened);
  const field = (name: keyof Draft) => ({
    label: text.fields[name],
    value: draft.value[name],
    onChange: (value: string) => (draft.value = { ...draft.value, [name]: value }),
  });

  async function save() {
    const changes = changesBetween(opened, draft.value);
    if (Object.keys(changes).length > 0) await update(doc, changes).finally(reloadAll);
    announce(text.saved);
    onClose();
  }

  const statusOptions = statuses.map((status): Option => [status, text.statuses[status]]);
  return (
    <Dialog title={text.edit} confirm={text.save} onConfirm={save} onClose={onClose}>
      <TextField required maxLength={200} {...field("titel")} />
      <TextField type="lines" maxLength={1000} {...field("beschrijving")} />
      <div class="fields">
        <TextField required maxLength={200} {...field("auteur")} />
        <TextField required type="date" {...field("creatiedatum")} />
        <SelectField options={[["", text.none], ...statusOptions]} {...field("status")} />
        <TextField maxLength={255} {...field("bestandsnaam")} />
        <TextField hint={text.keywordsHint} {...field("trefwoorden")} />
        <TextField required maxLength={3} hint={text.languageHint} {...field("taal")} />
        <FilingFields
          existing
          value={draft.value}
          onChange={(filing) => (draft.value = { ...draft.value, ...filing })}
        />
      </div>
    </Dialog>
  );
}

/** Only what was edited is sent, so a colleague's change to another field is kept. */
function changesBetween(before: Draft, after: Draft): object {
  const edited = Object.entries(after).filter(([name, value]) => value !== before[name as keyof Draft]);
  return Object.fromEntries(
    edited.map(([name, value]) => [name, name === "trefwoorden" ? keywords(value) : value.trim()]),
  );
}

function keywords(typed: string): string[] {
  return typed
    .split(",")
    .map((word) => word.trim())
    .filter(Boolean);
}

/** A lock that was there already belongs to an upload, and stays. */
async function update(doc: Doc, changes: object): Promise<void> {
  const id = idOf(doc.url);
  const held = heldLock(doc);
  const lock = held ?? (await takeLock(id));
  try {
    await updateDocument(id, lock, changes);
  } finally {
    if (!held) await releaseLock(id, lock);
  }
}
