import type { ComponentChildren } from "preact";
import { useId, useLayoutEffect, useRef } from "preact/hooks";
import { common } from "../shared/text";
import { Failure } from "./Failure";
import { useAction } from "./hooks";

interface Labelled {
  label: string;
  hint?: string;
  value: string;
  onChange: (value: string) => void;
}

interface TextFieldProps extends Labelled {
  type?: "text" | "search" | "url" | "date" | "password" | "lines";
  required?: boolean;
  maxLength?: number;
  /** Says what is wrong with the value; a form cannot be sent while it is set. */
  invalid?: string;
}

export function TextField({ label, hint, type = "text", invalid, onChange, ...rest }: TextFieldProps) {
  const id = useId();
  const note = invalid ?? hint;
  const control = {
    ...rest,
    id,
    autocomplete: "off",
    "aria-invalid": Boolean(invalid),
    "aria-describedby": note && `${id}-note`,
    ref: (element: HTMLInputElement | HTMLTextAreaElement | null) =>
      element?.setCustomValidity(invalid ?? ""),
    onInput: (event: { currentTarget: { value: string } }) => onChange(event.currentTarget.value),
  };
  return (
    <div class="field">
      <label for={id}>{label}</label>
      {type === "lines" ? <textarea rows={3} {...control} /> : <input type={type as "text"} {...control} />}
      {note && (
        <p id={`${id}-note`} class={invalid ? "invalid" : "quiet"}>
          {note}
        </p>
      )}
    </div>
  );
}

export type Option = [value: string, label: string];

export function SelectField({ label, value, options, onChange }: Labelled & { options: Option[] }) {
  const id = useId();
  return (
    <div class="field">
      <label for={id}>{label}</label>
      <select id={id} value={value} onChange={(event) => onChange(event.currentTarget.value)}>
        {options.map(([option, name]) => (
          <option key={option} value={option}>
            {name}
          </option>
        ))}
      </select>
    </div>
  );
}

interface DialogProps {
  title: string;
  confirm: string;
  dangerous?: boolean;
  /** Left out for a dialog that only tells something. */
  onConfirm?: () => Promise<void>;
  onClose: () => void;
  children: ComponentChildren;
}

/** A modal form. The browser keeps the focus inside, and gives it back on closing. */
export function Dialog({ title, confirm, dangerous, onConfirm, onClose, children }: DialogProps) {
  const dialog = useRef<HTMLDialogElement>(null);
  const action = useAction();
  const id = useId();

  useLayoutEffect(() => {
    const element = dialog.current;
    element?.showModal();
    return () => element?.close();
  }, []);

  function submit(event: Event) {
    event.preventDefault();
    if (onConfirm) void action.run(onConfirm);
    else onClose();
  }

  return (
    <dialog class="card" ref={dialog} aria-labelledby={id} onCancel={onClose}>
      <form onSubmit={submit}>
        <h2 id={id}>{title}</h2>
        <div class="stack">{children}</div>
        <Failure error={action.error} />
        <div class="row end">
          {onConfirm && (
            <button type="button" class="button" onClick={onClose}>
              {common.cancel}
            </button>
          )}
          <button class={dangerous ? "button danger" : "button primary"} aria-disabled={action.busy}>
            {confirm}
          </button>
        </div>
      </form>
    </dialog>
  );
}
