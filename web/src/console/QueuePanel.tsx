import { size } from "../shared/format";
import { Icon } from "../shared/Icon";
import { common } from "../shared/text";
import { TransferProgress } from "../shared/TransferProgress";
import { explain } from "./Failure";
import { clearStored, type Job } from "./queue";
import { documentHref } from "./route";
import { text } from "./text";

/** The uploads that this tab is making. */
export function QueuePanel({ jobs }: { jobs: Job[] }) {
  if (jobs.length === 0) return null;
  const stored = jobs.filter((job) => job.transfer.phase.value === "done");
  const retryable = jobs.filter((job) => job.transfer.phase.value === "failed" && !job.objection);
  return (
    <section class="card queue" aria-label={text.yourUploads}>
      <div class="spread">
        <h2>
          {text.yourUploads} <span class="quiet">{text.storedCount(stored.length, jobs.length)}</span>
        </h2>
        <div class="row">
          {retryable.length > 1 && (
            <button class="button small" onClick={() => retryable.forEach((job) => job.requeue())}>
              {text.retryAll}
            </button>
          )}
          {stored.length > 0 && (
            <button class="button small" onClick={clearStored}>
              {text.clearStored}
            </button>
          )}
        </div>
      </div>
      <ul>
        {jobs.map((job) => (
          <QueueItem key={job} job={job} />
        ))}
      </ul>
    </section>
  );
}

function QueueItem({ job }: { job: Job }) {
  const { transfer } = job;
  const { name } = transfer.file;
  const phase = transfer.phase.value;
  const id = job.documentId.value;
  const button = (label: string, onClick: () => unknown) => (
    <button class="button small" onClick={onClick}>
      {label}
      <span class="unseen"> {name}</span>
    </button>
  );

  return (
    <li class={phase}>
      <p class="file">
        <Icon name={phase === "done" ? "success" : phase === "failed" ? "error" : "file"} />
        {phase === "done" && id ? <a href={documentHref(id)}>{name}</a> : name}
      </p>
      {transfer.active || phase === "paused" ? (
        <TransferProgress transfer={transfer} />
      ) : phase === "failed" ? (
        <p class="invalid">{job.objection ?? explain(transfer.error)}</p>
      ) : (
        <p class="quiet">
          {common.phases[phase]} · {size(transfer.file.size)}
        </p>
      )}
      <div class="row end">
        {transfer.controllable && (
          <>
            {phase === "paused"
              ? button(common.resume, () => job.requeue())
              : button(common.pause, () => transfer.pause())}
            {button(common.cancel, () => job.cancel())}
          </>
        )}
        {phase === "failed" && (
          <>
            {!job.objection && button(common.retry, () => job.requeue())}
            {button(text.remove, () => job.cancel())}
          </>
        )}
      </div>
    </li>
  );
}
