import { signal } from "@preact/signals";

// Routes live in the fragment: the server needs one page, and never sees what was searched for.

function current() {
  const [path = "", ...query] = location.hash.slice(1).split("?");
  return { path, query: new URLSearchParams(query.join("?")) };
}

export const route = signal(current());
window.addEventListener("hashchange", () => (route.value = current()));

export const documentsHref = "#/";
export const uploadsHref = "#/uploads";

export function documentHref(id: string): string {
  return `#/documents/${id}`;
}

export function routedDocument(): string | undefined {
  return /^\/documents\/([\w-]+)$/.exec(route.value.path)?.[1];
}
