import { useSignal } from "@preact/signals";
import type { ComponentChildren } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import { carriesFiles } from "./Frame";
import { Icon } from "./Icon";

interface PickerProps {
  multiple?: boolean;
  primary?: boolean;
  onFiles: (files: File[]) => void;
  children: ComponentChildren;
}

export function FilePicker({ multiple, primary, onFiles, children }: PickerProps) {
  const input = useRef<HTMLInputElement>(null);
  return (
    <>
      <button
        type="button"
        class={primary ? "button primary" : "button"}
        onClick={() => input.current?.click()}
      >
        {children}
      </button>
      <input
        hidden
        type="file"
        ref={input}
        multiple={multiple}
        onChange={({ currentTarget }) => {
          const files = [...(currentTarget.files ?? [])];
          currentTarget.value = ""; // Picking the same file again must count as a change.
          if (files.length > 0) onFiles(files);
        }}
      />
    </>
  );
}

/** Takes files that are picked, or dropped anywhere on the page. */
export function DropZone({ prompt, ...picker }: PickerProps & { prompt: string }) {
  const hovering = useSignal(false);
  const { onFiles } = picker;

  useLayoutEffect(() => {
    const mounted = new AbortController();
    const on = (type: "dragover" | "dragleave" | "drop", listener: (event: DragEvent) => void) =>
      window.addEventListener(type, listener, { signal: mounted.signal });
    on("dragover", (event) => (hovering.value = carriesFiles(event)));
    on("dragleave", () => (hovering.value = false));
    on("drop", ({ dataTransfer }) => {
      hovering.value = false;
      if (dataTransfer?.files.length && !document.querySelector("dialog[open]"))
        onFiles([...dataTransfer.files]);
    });
    return () => mounted.abort();
  }, [hovering, onFiles]);

  return (
    <div class={hovering.value ? "dropzone hovering" : "dropzone"}>
      <Icon name="upload" />
      <p>{prompt}</p>
      <FilePicker primary {...picker} />
    </div>
  );
}
