import { computed, signal } from "@preact/signals";
import { getDocument } from "./api";
import { idOf, type Doc } from "./model";
import { me } from "./session";

/** Names that were found in a Catalogi API, which the browser cannot ask itself. */
const learned = signal<Record<string, string>>({});
const asked = new Set<string>();

/** The URLs of the document types that the token is known to reach. */
export const knownTypes = computed(() => {
  if (!me.value) return [];
  const { all, grants, documentTypes } = me.value;
  const urls = all
    ? [...documentTypes.map((type) => type.url), ...Object.keys(learned.value)]
    : grants.map((grant) => grant.informatieobjecttype);
  return [...new Set(urls)];
});

export function configuredType(url: string) {
  return me.value?.documentTypes.find((type) => type.url === url);
}

export function typeName(url: string): string {
  return configuredType(url)?.omschrijving || learned.value[url] || idOf(url);
}

/** Looks up the names of these documents' types, once each. Without a name the UUID shows. */
export function learnTypes(docs: Doc[]): void {
  for (const { url, informatieobjecttype: type } of docs) {
    if (configuredType(type) || asked.has(type)) continue;
    asked.add(type);
    void getDocument(idOf(url), { expand: "informatieobjecttype" })
      .then(({ _expand: expanded }) => expanded?.informatieobjecttype?.omschrijving)
      .catch(() => undefined)
      .then((name = "") => (learned.value = { ...learned.value, [type]: name }));
  }
}
