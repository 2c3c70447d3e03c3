import { computed } from "@preact/signals";
import { remembered } from "./remembered";

export const languages = { nl: "Nederlands", en: "English" };
export type Language = keyof typeof languages;

const isLanguage = (code: string): code is Language => Object.hasOwn(languages, code);

const preferred = navigator.languages.map((tag) => tag.replace(/-.*/, "")).find(isLanguage) ?? "en";

export const chosenLanguage = remembered("localStorage", "language", "");
export const language = computed(() => (isLanguage(chosenLanguage.value) ? chosenLanguage.value : preferred));
export const locale = computed(() => ({ nl: "nl-NL", en: "en-GB" })[language.value]);

/** Gives each message in the current language. A component that reads one follows a switch. */
export function translated<T extends object>(nl: T, en: NoInfer<T>): T {
  return new Proxy(nl, { get: (_, key) => Reflect.get({ nl, en }[language.value], key) });
}
