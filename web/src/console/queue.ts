import { computed, effect, signal, untracked } from "@preact/signals";
import { announce } from "../shared/Frame";
import { Problem } from "../shared/http";
import { objection } from "../shared/refusals";
import { remembered } from "../shared/remembered";
import { common } from "../shared/text";
import { Transfer } from "../shared/transfer";
import type { Ticket } from "../shared/tus";
import { createDocument, createUploadToken, deleteDocument, getDocument } from "./api";
import { reloadAll } from "./hooks";
import { forgetLock, heldLock, releaseLock, takeLock } from "./locks";
import { idOf, type Doc, type Filing } from "./model";
import { me } from "./session";

/** Browsers open six HTTP/1.1 connections to a host; the rest of the console needs some too. */
const uploadsAtOnce = 3;

/** Uploads run on an upload token, so they outlast the client token's hour. */
const ticketDays = 7;

/** The documents that this tab made and has not filled yet, so that a reload makes no second one. */
const unfilled = remembered<Record<string, string>>("sessionStorage", "unfilled", {});

export const jobs = signal<Job[]>([]);
export const unfinishedJobs = computed(() => jobs.value.filter((job) => !job.transfer.ended));

/** One file on its way into a new document, or into a new version of one. */
export class Job {
  readonly transfer: Transfer;
  readonly documentId = signal<string | undefined>(undefined);

  /** Takes back what the job did to the registry. */
  #undo?: () => Promise<void>;

  constructor(
    file: File,
    private readonly target: Filing | Doc,
  ) {
    this.transfer = new Transfer(file, (fingerprint) => this.#ticket(fingerprint));
    if ("url" in target) this.documentId.value = idOf(target.url);
    if (this.objection) this.transfer.phase.value = "failed";
    this.transfer.phase.subscribe((phase) => {
      if (phase === "done") this.#settle();
      if (phase === "done" || phase === "failed") announce(`${file.name}: ${common.phases[phase]}`);
    });
  }

  get objection(): string | undefined {
    const { target } = this;
    const size = "url" in target && target.bestandsdelen.length > 0 ? target.bestandsomvang : null;
    return objection(this.transfer.file, { size, maxSize: me.value?.maxSize ?? Infinity });
  }

  /** Puts a paused or failed job back in line. */
  requeue(): void {
    this.transfer.phase.value = "queued";
  }

  async cancel(): Promise<void> {
    await this.transfer.cancel();
    const undo = this.#undo;
    this.#undo = undefined;
    try {
      await undo?.();
      jobs.value = jobs.value.filter((job) => job !== this);
    } catch (error) {
      this.transfer.error = error;
      this.transfer.phase.value = "failed";
    }
    reloadAll();
  }

  async #ticket(fingerprint: string): Promise<Ticket> {
    const doc = await this.#document(fingerprint);
    const id = idOf(doc.url);
    const lock = heldLock(doc) ?? (await this.#lock(id));
    reloadAll();
    return createUploadToken(id, lock, ticketDays);
  }

  async #lock(id: string): Promise<string> {
    const lock = await takeLock(id);
    this.#undo = () => releaseLock(id, lock);
    return lock;
  }

  async #document(fingerprint: string): Promise<Doc> {
    if (this.documentId.value) return getDocument(this.documentId.value);

    const { file } = this.transfer;
    const key = JSON.stringify([fingerprint, file.name, this.target]);
    const doc = (await stillUnfilled(key)) ?? (await createDocument(this.target, titleOf(file), file));
    const id = idOf(doc.url);
    this.documentId.value = id;
    unfilled.value = { ...unfilled.value, [key]: id };
    this.#undo = async () => {
      // The last byte may have arrived while the upload was being cancelled.
      if (!(await getDocument(id)).inhoud) await deleteDocument(id);
    };
    return doc;
  }

  #settle(): void {
    const id = this.documentId.value;
    if (id) forgetLock(id);
    unfilled.value = Object.fromEntries(Object.entries(unfilled.value).filter(([, other]) => other !== id));
    reloadAll();
  }
}

async function stillUnfilled(key: string): Promise<Doc | undefined> {
  const id = unfilled.value[key];
  if (!id || jobs.value.some((job) => job.documentId.value === id)) return undefined;
  try {
    const doc = await getDocument(id);
    return heldLock(doc) && !doc.inhoud ? doc : undefined;
  } catch (error) {
    if (error instanceof Problem && !error.outage) return undefined;
    throw error;
  }
}

function titleOf(file: File): string {
  return file.name.replace(/\.[a-z\d]{1,8}$/i, "").trim() || file.name;
}

export function enqueue(files: File[], target: Filing | Doc): void {
  jobs.value = [...jobs.value, ...files.map((file) => new Job(file, target))];
}

export function clearStored(): void {
  jobs.value = jobs.value.filter((job) => job.transfer.phase.value !== "done");
}

// Whenever there is room, and someone is signed in to make the documents, the next jobs start.
effect(() => {
  const transfers = jobs.value.map((job) => job.transfer);
  const room = uploadsAtOnce - transfers.filter((transfer) => transfer.active).length;
  const waiting = transfers.filter((transfer) => transfer.phase.value === "queued");
  if (me.value) untracked(() => waiting.slice(0, Math.max(room, 0)).forEach((transfer) => transfer.start()));
});
