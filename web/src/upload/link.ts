import { batch, signal } from "@preact/signals";
import { isTokenShaped, Problem, request } from "../shared/http";
import { explainCommon, objection } from "../shared/refusals";
import { common } from "../shared/text";
import { Transfer } from "../shared/transfer";
import { text } from "./text";

const retryMilliseconds = 2000;

/** What the gateway knows of the upload that a token is for. */
export interface Status {
  titel: string;
  size: number | null;
  maxSize: number;
  endpoint: string;
  expiresAt: string;
  state: "waiting" | "uploading" | "complete" | "revoked";
  offset: number;
  sha256?: string;
  filename?: string;
}

export type DeadEnd = keyof typeof text.deadEnds;

/** Holds a function, so that the sentence follows a change of language. */
interface Remark {
  kind: "info" | "error";
  sentence: () => string | undefined;
}

/** The state of the page for one upload link. */
export class Link {
  readonly status = signal<Status | DeadEnd | undefined>(undefined);
  readonly transfer = signal<Transfer | undefined>(undefined);
  readonly remark = signal<Remark | undefined>(undefined);

  constructor(private readonly token: string) {
    void this.#refresh();
  }

  send(files: File[], status: Status): void {
    const [file] = files;
    if (!file || files.length > 1) {
      this.remark.value = { kind: "error", sentence: () => text.oneFile };
    } else if (objection(file, status)) {
      this.remark.value = { kind: "error", sentence: () => objection(file, status) };
    } else {
      const transfer = new Transfer(file, async () => ({ endpoint: status.endpoint, token: this.token }));
      transfer.phase.subscribe(() => transfer.ended && void this.#refresh(transfer));
      transfer.start();
      this.transfer.value = transfer;
    }
  }

  /** Only the gateway knows how a transfer ended: a refusal can mean expired, revoked or complete. */
  async #refresh(ended?: Transfer): Promise<void> {
    let status = await this.#fetchStatus();
    const earlier = this.status.peek();
    if (status === "expired" && ended?.phase.peek() === "done" && typeof earlier === "object") {
      // The link expired during the last request, which still counts.
      status = { ...earlier, state: "complete", filename: ended.file.name, offset: ended.file.size };
    }
    if (status === "unreachable") setTimeout(() => this.#refresh(ended), retryMilliseconds);
    batch(() => {
      this.status.value = status;
      this.transfer.value = undefined;
      this.remark.value = ended && remarkOn(ended, status);
    });
  }

  async #fetchStatus(): Promise<Status | DeadEnd> {
    if (!isTokenShaped(this.token)) return "invalid";
    try {
      return await request<Status>(this.token, "GET", "gateway/v1/upload-tokens/current");
    } catch (error) {
      if (!(error instanceof Problem) || error.outage || error.status === 429) return "unreachable";
      if (error.status === 401) return error.code === "jwt-expired" ? "expired" : "invalid";
      return "revoked";
    }
  }
}

function remarkOn({ phase, file, error }: Transfer, status: Status | DeadEnd): Remark | undefined {
  if (phase.value === "cancelled") return { kind: "info", sentence: () => text.cancelled };
  if (phase.value === "done" || typeof status === "string") return undefined;
  return {
    kind: "error",
    sentence: () => objection(file, status) ?? explainCommon(error) ?? common.refusals.unknown,
  };
}
