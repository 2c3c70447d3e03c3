import { UnreadableFile } from "./blocks";
import { exactSize } from "./format";
import { Problem } from "./http";
import { common } from "./text";

export interface Limits {
  /** The announced size, if there is one. */
  size?: number | null;
  maxSize: number;
}

/** Says why the gateway would refuse this file, before any of it is read or sent. */
export function objection(file: File, { size, maxSize }: Limits): string | undefined {
  const { refusals } = common;
  if (file.size === 0) return refusals.empty;
  if (size && file.size !== size) return refusals.wrongSize(exactSize(file.size), exactSize(size));
  if (file.size > maxSize) return refusals.tooLarge(exactSize(file.size), exactSize(maxSize));
  return undefined;
}

/** Words the failures that mean the same on both pages. */
export function explainCommon(error: unknown): string | undefined {
  const { refusals } = common;
  if (error instanceof UnreadableFile) return refusals.unreadable;
  if (!(error instanceof Problem)) return undefined;
  if (error.outage) return refusals.outage;
  const byStatus: Record<number, string> = {
    410: refusals.gone,
    413: refusals.tooLargeForServer,
    429: refusals.quota,
    460: refusals.damaged,
  };
  return byStatus[error.status];
}
