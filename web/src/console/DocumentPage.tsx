import { useSignal } from "@preact/signals";
import { useEffect } from "preact/hooks";
import { FilePicker } from "../shared/DropZone";
import { date, exactSize } from "../shared/format";
import { announce, Heading } from "../shared/Frame";
import { Icon } from "../shared/Icon";
import { common } from "../shared/text";
import { Copyable, Fact, Loading, Notice } from "../shared/widgets";
import { createDownloadLink, getDocument } from "./api";
import { AuditTrail } from "./AuditTrail";
import { LockedBadge } from "./DocumentList";
import { EditDialog } from "./EditDialog";
import { Failure } from "./Failure";
import { ForceUnlockDialog } from "./ForceUnlockDialog";
import { reloadAll, useAction, useResource } from "./hooks";
import { forgetLock, heldLock, releaseLock } from "./locks";
import { idOf, type Doc } from "./model";
import { enqueue, jobs } from "./queue";
import { QueuePanel } from "./QueuePanel";
import { RequestDialog } from "./RequestDialog";
import { documentsHref } from "./route";
import { may, mayChange } from "./session";
import { text } from "./text";
import { learnTypes, typeName } from "./documentTypes";
import { download, Versions } from "./Versions";

/** Someone else may finish an upload or take the lock while the page is open. */
const refreshMilliseconds = 3000;

export function DocumentPage({ id }: { id: string }) {
  const { value: doc, error } = useResource(id, () => getDocument(id), refreshMilliseconds);
  return (
    <>
      <a class="back" href={documentsHref}>
        <Icon name="back" />
        {text.allDocuments}
      </a>
      {!doc && (error ? <Heading title={text.documentUnavailable} /> : <Loading />)}
      <Failure error={error} />
      {doc && <Details doc={doc} id={id} />}
    </>
  );
}

function Details({ doc, id }: { doc: Doc; id: string }) {
  const dialog = useSignal<"edit" | "request" | "force" | undefined>(undefined);
  const close = () => (dialog.value = undefined);
  const action = useAction();

  useEffect(() => learnTypes([doc]), [doc]);
  useEffect(() => void (doc.locked || forgetLock(id)), [doc.locked, id]);

  const own = jobs.value.filter((job) => job.documentId.value === id);
  const uploading = own.some((job) => !job.transfer.ended);
  const lock = heldLock(doc);
  const changeable = mayChange(doc) && !uploading && (!doc.locked || lock !== undefined);

  async function release(held: string) {
    await releaseLock(id, held);
    announce(text.unlocked);
    reloadAll();
  }

  return (
    <>
      <div class="titles">
        <Heading title={doc.identificatie}>{doc.titel}</Heading>
        <p class="quiet">
          {doc.identificatie} · {text.version(doc.versie)} {doc.locked && <LockedBadge />}
        </p>
      </div>

      <div class="row actions">
        {doc.inhoud && (
          <button class="button primary" onClick={() => action.run(() => download(doc))}>
            <Icon name="download" />
            {text.download}
          </button>
        )}
        {changeable && (
          <>
            <FilePicker onFiles={(files) => enqueue(files, doc)}>
              <Icon name="upload" />
              {doc.inhoud ? text.newVersion : text.uploadFile}
            </FilePicker>
            <button class="button" onClick={() => (dialog.value = "request")}>
              <Icon name="link" />
              {text.requestFile}
            </button>
            <button class="button" onClick={() => (dialog.value = "edit")}>
              <Icon name="edit" />
              {text.edit}
            </button>
          </>
        )}
      </div>
      <Failure error={action.error} />

      {doc.locked && !uploading && (
        <Notice kind="info">
          <div class="spread">
            <p>{lock ? text.lockedByYou : text.lockedByOther}</p>
            <div class="row">
              {lock && doc.bestandsdelen.length === 0 && (
                <button class="button small" onClick={() => action.run(() => release(lock))}>
                  {text.releaseLock}
                </button>
              )}
              {may("documenten.geforceerd-unlock", doc) && (
                <button class="button small" onClick={() => (dialog.value = "force")}>
                  {text.forceUnlock}
                </button>
              )}
            </div>
          </div>
        </Notice>
      )}
      <QueuePanel jobs={own} />

      <div class="columns">
        <div class="stack">
          <FileCard doc={doc} />
          <MetadataCard doc={doc} />
        </div>
        <div class="stack">
          <Versions doc={doc} />
          {may("audittrails.lezen", doc) && <AuditTrail doc={doc} />}
        </div>
      </div>

      {dialog.value === "edit" && <EditDialog doc={doc} onClose={close} />}
      {dialog.value === "request" && <RequestDialog doc={doc} onClose={close} />}
      {dialog.value === "force" && <ForceUnlockDialog id={id} title={doc.titel} onClose={close} />}
    </>
  );
}

function FileCard({ doc }: { doc: Doc }) {
  return (
    <section class="card stack">
      <h2>{text.file}</h2>
      {doc.inhoud ? (
        <dl class="facts">
          <Fact name={common.fileName}>{doc.bestandsnaam}</Fact>
          <Fact name={common.size}>{exactSize(doc.bestandsomvang ?? 0)}</Fact>
          <Fact name={text.fields.formaat}>{doc.formaat}</Fact>
          <Fact name="SHA-256">
            <Digest key={doc.versie} doc={doc} />
          </Fact>
        </dl>
      ) : (
        <p class="quiet">
          {doc.bestandsomvang ? text.fileExpected(exactSize(doc.bestandsomvang)) : text.noFileYet}
        </p>
      )}
    </section>
  );
}

/** A file that arrived out of order gets its digest a little later. */
function Digest({ doc }: { doc: Doc }) {
  const { value: link, error } = useResource(doc.url, () => createDownloadLink(idOf(doc.url), doc.versie));
  if (link?.sha256) return <Copyable name="SHA-256" value={link.sha256} />;
  return <span class="quiet">{link || error ? text.digestUnknown : common.loading}</span>;
}

function MetadataCard({ doc }: { doc: Doc }) {
  const { fields } = text;
  return (
    <section class="card stack">
      <h2>{text.metadata}</h2>
      <dl class="facts">
        <Fact name={fields.beschrijving}>{doc.beschrijving}</Fact>
        <Fact name={fields.informatieobjecttype}>{typeName(doc.informatieobjecttype)}</Fact>
        <Fact name={fields.vertrouwelijkheidaanduiding}>{text.levels[doc.vertrouwelijkheidaanduiding]}</Fact>
        <Fact name={fields.status}>{doc.status && text.statuses[doc.status]}</Fact>
        <Fact name={fields.auteur}>{doc.auteur}</Fact>
        <Fact name={fields.creatiedatum}>{date(doc.creatiedatum)}</Fact>
        <Fact name={fields.taal}>{doc.taal}</Fact>
        <Fact name={fields.trefwoorden}>{doc.trefwoorden.join(", ")}</Fact>
        <Fact name={fields.bronorganisatie}>{doc.bronorganisatie}</Fact>
        <Fact name="URL">
          <Copyable name="URL" value={doc.url} />
        </Fact>
      </dl>
    </section>
  );
}
