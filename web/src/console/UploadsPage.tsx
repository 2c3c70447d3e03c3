import { useSignal } from "@preact/signals";
import { moment, percent, size } from "../shared/format";
import { Heading } from "../shared/Frame";
import { Icon } from "../shared/Icon";
import { common } from "../shared/text";
import { Loading } from "../shared/widgets";
import { listOpenUploads } from "./api";
import { Failure } from "./Failure";
import { ForceUnlockDialog, uploaderOf } from "./ForceUnlockDialog";
import { useResource } from "./hooks";
import { idOf, type OpenUpload } from "./model";
import { documentHref, route, uploadsHref } from "./route";
import { may } from "./session";
import { text } from "./text";

const refreshMilliseconds = 1500;

export function UploadsPage() {
  const query = `${route.value.query}`;
  const { value: open, error } = useResource(query, () => listOpenUploads(query), refreshMilliseconds);
  const forcing = useSignal<{ id: string; title: string } | undefined>(undefined);

  return (
    <>
      <div class="titles">
        <Heading title={text.openUploads} />
        <p class="quiet">{text.openUploadsExplained}</p>
      </div>
      <Failure error={error} />
      {!open && !error && <Loading />}
      {open && (
        <div class="card stack">
          {open.results.length === 0 ? (
            <div class="empty">
              <Icon name="success" />
              <h2>{text.noOpenUploads}</h2>
            </div>
          ) : (
            <ul class="entries uploads">
              {open.results.map((upload) => (
                <Upload
                  key={upload.id}
                  upload={upload}
                  onForce={(id, title) => (forcing.value = { id, title })}
                />
              ))}
            </ul>
          )}
          {(query || open.next) && (
            <nav class="row end" aria-label={text.pages}>
              {query && <a href={uploadsHref}>{text.firstPage}</a>}
              {open.next && (
                <a class="button small" href={uploadsHref + new URL(open.next).search}>
                  {text.next}
                </a>
              )}
            </nav>
          )}
        </div>
      )}
      {forcing.value && <ForceUnlockDialog {...forcing.value} onClose={() => (forcing.value = undefined)} />}
    </>
  );
}

function Upload({ upload, onForce }: { upload: OpenUpload; onForce: (id: string, title: string) => void }) {
  const id = upload.document && idOf(upload.document);
  const title = upload.titel || text.noDocumentYet;
  return (
    <li>
      <div class="main">
        {id && may("documenten.lezen") ? <a href={documentHref(id)}>{title}</a> : <strong>{title}</strong>}
        <p class="quiet">
          {uploaderOf(upload)} · {text.doors[upload.door] ?? upload.door}
        </p>
      </div>
      <div class="transfer">
        <p class="spread quiet">
          <span>
            {upload.size ? common.partOf(size(upload.received), size(upload.size)) : size(upload.received)}
          </span>
          {upload.size ? <span>{percent(upload.received, upload.size)}%</span> : null}
        </p>
        <progress max={upload.size || 1} value={upload.size ? upload.received : 0} aria-label={title} />
      </div>
      <div class="quiet">
        <p>{text.started(moment(upload.createdAt))}</p>
        <p>{text.expires(moment(upload.expiresAt))}</p>
      </div>
      <div class="row end">
        {id && may("documenten.geforceerd-unlock") && (
          <button class="button small" onClick={() => onForce(id, title)}>
            {text.forceUnlock}
            <span class="unseen"> {title}</span>
          </button>
        )}
      </div>
    </li>
  );
}
