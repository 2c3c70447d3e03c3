import { useSignal } from "@preact/signals";
import type { ComponentChildren } from "preact";
import { useEffect, useRef } from "preact/hooks";
import { announce } from "./Frame";
import { Icon } from "./Icon";
import { common } from "./text";

export function Notice({ kind, children }: { kind: "info" | "error"; children: ComponentChildren }) {
  return (
    <div class={`notice ${kind}`} role={kind === "error" ? "alert" : undefined}>
      <Icon name={kind} />
      <div>{children}</div>
    </div>
  );
}

export function Loading() {
  return <p class="loading">{common.loading}</p>;
}

/** One row of a `<dl class="facts">`. It is left out when it has no value. */
export function Fact({ name, children }: { name: string; children: ComponentChildren }) {
  return children ? (
    <div>
      <dt>{name}</dt>
      <dd>{children}</dd>
    </div>
  ) : null;
}

/** A value that must be copied exactly. It wraps on screen but holds no spaces or breaks. */
export function Copyable({ name, value }: { name: string; value: string }) {
  const code = useRef<HTMLElement>(null);
  const label = useSignal<"copy" | "copied" | "copyByHand">("copy");

  useEffect(() => {
    const timer = setTimeout(() => (label.value = "copy"), 4000);
    return () => clearTimeout(timer);
  }, [label, label.value]);

  async function copy() {
    try {
      await navigator.clipboard.writeText(value);
      label.value = "copied";
    } catch {
      if (code.current) getSelection()?.selectAllChildren(code.current);
      label.value = "copyByHand";
    }
    announce(common[label.value]);
  }

  return (
    <div class="copyable">
      <code ref={code}>{value}</code>
      <button type="button" class="button small" onClick={copy}>
        {common[label.value]}
        <span class="unseen"> {name}</span>
      </button>
    </div>
  );
}
