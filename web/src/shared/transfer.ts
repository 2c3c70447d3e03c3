import { batch, signal } from "@preact/signals";
import { checkReadable } from "./blocks";
import { fingerprint } from "./fingerprint";
import { Problem } from "./http";
import { TusUpload, type Ticket } from "./tus";

const longestRetryMilliseconds = 5000;
const speedWindowMilliseconds = 8000;

export type Phase =
  | "queued"
  | "reading"
  | "sending"
  | "reconnecting"
  | "finishing"
  | "paused"
  | "cancelling"
  | "done"
  | "cancelled"
  | "failed";

/** Takes one file to the gateway, and keeps trying for as long as the gateway is out of reach. */
export class Transfer {
  readonly phase = signal<Phase>("queued");
  readonly bytesRead = signal(0);
  readonly bytesSent = signal(0);
  readonly bytesPerSecond = signal(0);
  /** Why the phase is "failed". */
  error: unknown;

  #upload?: TusUpload;
  #running = new AbortController();
  #stopped = Promise.resolve();
  #samples: { at: number; bytes: number }[] = [];

  /** getTicket is called once the file has been read, and again after a refusal. */
  constructor(
    readonly file: File,
    private readonly getTicket: (fingerprint: string) => Promise<Ticket>,
  ) {}

  get active(): boolean {
    return ["reading", "sending", "reconnecting", "finishing"].includes(this.phase.value);
  }

  /** Whether it can be paused, resumed or cancelled. */
  get controllable(): boolean {
    return !this.ended && this.phase.value !== "cancelling";
  }

  get ended(): boolean {
    return ["done", "cancelled", "failed"].includes(this.phase.value);
  }

  /** Starts, resumes after a pause, or tries again after a failure. */
  start(): void {
    this.#running.abort();
    this.#running = new AbortController();
    const running = this.#running.signal;
    this.phase.value = this.#upload ? "sending" : "reading";
    // An earlier run may still be getting its ticket, and two tickets can mean two documents.
    this.#stopped = this.#stopped.then(() => this.#run(running));
  }

  pause(): void {
    this.#running.abort();
    this.phase.value = "paused";
  }

  async cancel(): Promise<void> {
    this.#running.abort();
    this.phase.value = "cancelling";
    await this.#stopped;
    await this.#upload?.discard();
    this.phase.value = "cancelled";
  }

  async #run(running: AbortSignal): Promise<void> {
    try {
      this.#upload ??= await this.#prepare(running);
      running.throwIfAborted();
      this.phase.value = "sending";
      await this.#deliver(this.#upload, running);
      this.phase.value = "done";
    } catch (error) {
      if (running.aborted) return;
      this.#upload = undefined;
      this.error = error;
      this.phase.value = "failed";
    }
  }

  async #prepare(running: AbortSignal): Promise<TusUpload> {
    const identity = await fingerprint(this.file, (bytes) => (this.bytesRead.value = bytes), running);
    return new TusUpload(this.file, identity, await this.getTicket(identity));
  }

  async #deliver(upload: TusUpload, running: AbortSignal): Promise<void> {
    let delay = 250;
    for (;;) {
      this.#samples = [];
      try {
        return await upload.send((bytes) => this.#progress(bytes), running);
      } catch (error) {
        if (!isPassing(error)) throw error;
      }
      // The browser reports a file that changed on disk as a network error.
      await checkReadable(this.file);
      running.throwIfAborted();
      this.phase.value = "reconnecting";
      await wait(delay * (0.5 + Math.random() / 2), running);
      delay = Math.min(2 * delay, longestRetryMilliseconds);
    }
  }

  #progress(bytes: number): void {
    const now = performance.now();
    this.#samples = [
      ...this.#samples.filter(({ at }) => now - at < speedWindowMilliseconds),
      { at: now, bytes },
    ];
    const [first = { at: now, bytes }] = this.#samples;
    const seconds = (now - first.at) / 1000;
    batch(() => {
      this.bytesSent.value = bytes;
      this.bytesPerSecond.value = seconds < 0.5 ? 0 : (bytes - first.bytes) / seconds;
      this.phase.value = bytes < this.file.size ? "sending" : "finishing";
    });
  }
}

/** Besides an outage: the offset has moved (409), or another request holds the upload (423). */
function isPassing(error: unknown): boolean {
  return error instanceof Problem && (error.outage || error.status === 409 || error.status === 423);
}

/** Resolves after the delay, or sooner when the network returns or the signal aborts. */
function wait(milliseconds: number, running: AbortSignal): Promise<void> {
  const over = new AbortController();
  return new Promise<void>((resolve) => {
    setTimeout(resolve, milliseconds);
    window.addEventListener("online", () => resolve(), { signal: over.signal });
    running.addEventListener("abort", () => resolve(), { signal: over.signal });
  }).finally(() => over.abort());
}
