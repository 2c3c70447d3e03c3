import { batch, signal } from "@preact/signals";
import { isTokenShaped, Problem, request } from "../shared/http";
import { remembered } from "../shared/remembered";
import { levels, type Classification, type Me, type Scope } from "./model";

/** Session storage survives a reload and ends with the tab. */
export const token = remembered("sessionStorage", "token", "");
export const me = signal<Me | undefined>(undefined);
/** Why the last token was not accepted. */
export const rejection = signal<unknown>(undefined);

/** Takes a token as people paste it: with the word Bearer, in quotes, or broken over lines. */
export async function signIn(pasted: string): Promise<void> {
  const candidate = pasted.replace(/^\W*bearer\s/i, "").replace(/[\s"']/g, "");
  try {
    if (!isTokenShaped(candidate)) throw new Problem(401);
    token.value = candidate;
    me.value = await request<Me>(candidate, "GET", "gateway/v1/me");
    rejection.value = undefined;
  } catch (error) {
    endSession(error);
  }
}

export function endSession(reason?: unknown): void {
  batch(() => {
    // An outage says nothing about the token, so a reload may try it again.
    if (!(reason instanceof Problem && reason.outage)) token.value = "";
    me.value = undefined;
    rejection.value = reason;
  });
}

/** Calls the API as the person who is signed in. */
export async function call<T = void>(method: string, path: string, body?: object): Promise<T> {
  const used = token.peek();
  try {
    return await request<T>(used, method, path, body);
  } catch (error) {
    if (used && used === token.peek() && refusesToken(error)) endSession(error);
    throw error;
  }
}

/** The Documenten API answers a bad token with 403, as it does a missing grant. */
export function refusesToken(error: unknown): error is Problem {
  return error instanceof Problem && (error.status === 401 || /jwt|client-identifier/.test(error.code));
}

/** Whether the token has the scope for this kind of document or, without one, for any kind. */
export function may(scope: Scope, kind?: Classification): boolean {
  if (!me.value) return false;
  return (
    me.value.all ||
    me.value.grants.some(
      (grant) =>
        grant.scopes.includes(scope) &&
        (!kind ||
          (grant.informatieobjecttype === kind.informatieobjecttype &&
            levels.indexOf(kind.vertrouwelijkheidaanduiding) <=
              levels.indexOf(grant.maxVertrouwelijkheidaanduiding))),
    )
  );
}

export function mayChange(kind?: Classification): boolean {
  return (
    may("documenten.lock", kind) &&
    (may("documenten.bijwerken", kind) || may("documenten.geforceerd-bijwerken", kind))
  );
}

/** A new document gets its file under a lock, so making one takes more than the create scope. */
export function mayAdd(kind?: Classification): boolean {
  return may("documenten.aanmaken", kind) && mayChange(kind);
}

export function signedInAs(): string {
  return me.value?.userName || me.value?.userId || me.value?.clientId || "";
}
