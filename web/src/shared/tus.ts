import { Upload, type DetailedError } from "tus-js-client";
import { Problem } from "./http";

/** A connection can die without an error, for one when a laptop changes networks. */
const stallMilliseconds = 45_000;

/** The right to upload one file: an upload token and its tus endpoint. */
export interface Ticket {
  endpoint: string;
  token: string;
}

/** One upload at the gateway, which may take many connections. */
export class TusUpload {
  #url: string | null = null;

  constructor(
    private readonly file: File,
    private readonly fingerprint: string,
    private readonly ticket: Ticket,
  ) {}

  /** Sends whatever the gateway lacks, over one connection. Rejects with a Problem. */
  send(onProgress: (bytes: number) => void, signal: AbortSignal): Promise<void> {
    signal.throwIfAborted();
    const { file, fingerprint, ticket } = this;
    return new Promise((resolve, reject) => {
      let stall: number | undefined;
      let begunEarlier = false;
      const listening = new AbortController();

      const upload = new Upload(file, {
        // Given both, tus-js-client would answer any failed HEAD by starting over.
        ...(this.#url ? { uploadUrl: this.#url } : { endpoint: ticket.endpoint }),
        headers: this.#headers,
        metadata: { fingerprint, filename: file.name, ...(file.type && { filetype: file.type }) },
        storeFingerprintForResuming: false,
        retryDelays: null,
        onBeforeRequest: expectProgress,
        onAfterResponse: (request, response) => {
          begunEarlier = request.getMethod() === "POST" && Number(response.getHeader("Upload-Offset")) > 0;
        },
        onUploadUrlAvailable: () => {
          this.#url = upload.url;
          if (!begunEarlier) return;
          // After a POST the client would send from byte 0; with the URL it asks for the offset.
          stop();
          resolve(this.send(onProgress, signal));
        },
        onProgress: (bytes) => {
          expectProgress();
          onProgress(bytes);
        },
        onSuccess: () => {
          stop();
          resolve();
        },
        onError: (error) => {
          const response = (error as DetailedError).originalResponse;
          fail(new Problem(response?.getStatus() ?? 0, response?.getBody()));
        },
      });

      function expectProgress() {
        clearTimeout(stall);
        stall = window.setTimeout(fail, stallMilliseconds, new Problem(0));
      }
      function stop() {
        clearTimeout(stall);
        listening.abort();
        void upload.abort();
      }
      function fail(reason: unknown) {
        stop();
        reject(reason);
      }

      signal.addEventListener("abort", () => fail(signal.reason), { signal: listening.signal });
      window.addEventListener("offline", () => fail(new Problem(0)), { signal: listening.signal });
      upload.start();
    });
  }

  /** Asks the gateway to drop what it has received. What it misses, it drops at expiry. */
  async discard(): Promise<void> {
    if (!this.#url) return;
    await Upload.terminate(this.#url, { headers: this.#headers, retryDelays: [500] }).catch(() => {});
  }

  get #headers() {
    return { Authorization: `Bearer ${this.ticket.token}` };
  }
}
