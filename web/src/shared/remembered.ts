import { signal, type Signal } from "@preact/signals";

/**
 * A signal that web storage keeps across reloads. Browsers that block storage throw on
 * every access; there the value lasts as long as the page.
 */
export function remembered<T>(area: "localStorage" | "sessionStorage", name: string, initial: T): Signal<T> {
  // Several gateways can share one origin, each under its own prefix.
  const key = `sluis:${new URL(".", location.href).pathname}:${name}`;
  const value = signal(ignoringErrors(() => JSON.parse(window[area].getItem(key) ?? "null") as T) ?? initial);
  value.subscribe((current) => {
    const json = JSON.stringify(current);
    ignoringErrors(() =>
      json === JSON.stringify(initial) ? window[area].removeItem(key) : window[area].setItem(key, json),
    );
  });
  return value;
}

function ignoringErrors<T>(access: () => T): T | undefined {
  try {
    return access();
  } catch {
    return undefined;
  }
}
