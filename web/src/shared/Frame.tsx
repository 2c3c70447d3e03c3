import { signal } from "@preact/signals";
import { render, type ComponentChildren } from "preact";
import { useEffect, useLayoutEffect, useRef } from "preact/hooks";
import { Icon } from "./Icon";
import { chosenLanguage, language, languages } from "./language";
import { common } from "./text";

const announcement = signal("");

/** Has screen readers say something without moving the focus. */
export function announce(message: string): void {
  announcement.value = message;
}

/** Shows the page. While busy() holds, the browser asks before leaving it. */
export function mount(page: ComponentChildren, busy: () => boolean): void {
  language.subscribe((code) => (document.documentElement.lang = code));
  window.addEventListener("beforeunload", (event) => busy() && event.preventDefault());
  // Left alone, the browser replaces the page with a dropped file.
  for (const type of ["dragover", "drop"] as const) {
    window.addEventListener(type, (event) => carriesFiles(event) && event.preventDefault());
  }
  render(page, document.body.appendChild(document.createElement("div")));
}

export function carriesFiles(event: DragEvent): boolean {
  return event.dataTransfer?.types.includes("Files") ?? false;
}

interface FrameProps {
  name: string;
  narrow?: boolean;
  navigation?: ComponentChildren;
  account?: ComponentChildren;
  children: ComponentChildren;
}

export function Frame({ name, narrow, navigation, account, children }: FrameProps) {
  const main = useRef<HTMLElement>(null);
  return (
    <div class={narrow ? "frame narrow" : "frame"}>
      <header class="masthead">
        {navigation && (
          <button class="skip" onClick={() => main.current?.focus()}>
            {common.skip}
          </button>
        )}
        <div class="column">
          <span class="brand">
            <Icon name="logo" />
            {name}
          </span>
          {navigation}
          <div class="utilities">
            {account}
            <LanguageSwitch />
          </div>
        </div>
      </header>
      <main class="column stack" ref={main} tabIndex={-1}>
        {children}
      </main>
      <output class="unseen">{announcement}</output>
    </div>
  );
}

function LanguageSwitch() {
  const other = language.value === "nl" ? "en" : "nl";
  return (
    <button lang={other} onClick={() => (chosenLanguage.value = other)}>
      {languages[other]}
    </button>
  );
}

/**
 * A ref for the element that should get the focus when it appears in place of the
 * control that had it. Without this, keyboard users land back at the top of the page.
 */
export function useStrayFocus<T extends HTMLElement>() {
  const element = useRef<T>(null);
  useLayoutEffect(() => {
    if (document.activeElement === document.body) element.current?.focus({ preventScroll: true });
  }, []);
  return element;
}

/** The page's heading, and the title of its tab unless that would put users' text in the history. */
export function Heading({ title, children }: { title: string; children?: ComponentChildren }) {
  useEffect(() => {
    document.title = title;
  }, [title]);
  return (
    <h1 ref={useStrayFocus<HTMLHeadingElement>()} tabIndex={-1}>
      {children ?? title}
    </h1>
  );
}
