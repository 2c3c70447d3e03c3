import { signal, useSignal } from "@preact/signals";
import { useEffect, useState } from "preact/hooks";

const reloadPauseMilliseconds = 400;

const changes = signal(0);
let reloads = Promise.resolve();
let reloadWaiting = false;

/** Has everything on screen load again after a change. A run of changes, such as many small uploads, shares reloads. */
export function reloadAll(): void {
  if (reloadWaiting) return;
  reloadWaiting = true;
  reloads = reloads.then(() => {
    reloadWaiting = false;
    changes.value++;
    return new Promise((resolve) => setTimeout(resolve, reloadPauseMilliseconds));
  });
}

interface Resource<T> {
  /** The last good answer, which stays while a later load is under way or has failed. */
  value?: T;
  error?: unknown;
}

/** Loads whenever key changes, and then every so often if asked to and the tab is in view. */
export function useResource<T>(key: string, load: () => Promise<T>, everyMilliseconds?: number): Resource<T> {
  const [resource, setResource] = useState<Resource<T>>({});
  useEffect(() => {
    let wanted = true;
    async function refresh() {
      const outcome = await load().then(
        (value) => ({ value, error: undefined }),
        (error: unknown) => ({ error }),
      );
      if (!wanted) return;
      setResource((earlier) => ({ ...earlier, ...outcome }));
      // A hidden tab gets no animation frames.
      if (everyMilliseconds)
        setTimeout(() => requestAnimationFrame(() => wanted && refresh()), everyMilliseconds);
    }
    void refresh();
    return () => (wanted = false);
  }, [key, changes.value, everyMilliseconds]);
  return resource;
}

/** Runs what a button or a form asks for, one at a time, and keeps its failure. */
export function useAction() {
  const busy = useSignal(false);
  const error = useSignal<unknown>(undefined);
  return {
    busy: busy.value,
    error: error.value,
    async run(action: () => Promise<unknown>): Promise<void> {
      if (busy.value) return;
      busy.value = true;
      error.value = undefined;
      try {
        await action();
      } catch (failure) {
        error.value = failure;
      }
      busy.value = false;
    },
  };
}
