import { Problem } from "../shared/http";
import { remembered } from "../shared/remembered";
import { lockDocument, unlockDocument } from "./api";
import { idOf, type Doc } from "./model";

/** The locks that this tab took, by document. The API tells a plain lock's ID only once. */
const taken = remembered<Record<string, string>>("sessionStorage", "locks", {});

/** The document's lock, if the person who is signed in holds it. */
export function heldLock(doc: Doc): string | undefined {
  return doc.locked ? doc.bestandsdelen[0]?.lock || taken.value[idOf(doc.url)] : undefined;
}

export async function takeLock(id: string): Promise<string> {
  const { lock } = await lockDocument(id);
  taken.value = { ...taken.value, [id]: lock };
  return lock;
}

export async function releaseLock(id: string, lock: string): Promise<void> {
  try {
    await unlockDocument(id, lock);
  } catch (error) {
    // Someone forced it open, which leaves nothing of ours to release.
    if (!(error instanceof Problem && error.code === "incorrect-lock-id")) throw error;
  }
  forgetLock(id);
}

export function forgetLock(id: string): void {
  const { [id]: _, ...others } = taken.value;
  taken.value = others;
}

export function forgetAllLocks(): void {
  taken.value = {};
}
