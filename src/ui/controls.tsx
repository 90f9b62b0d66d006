import { useId, useRef, useState } from "preact/hooks";
import { formText, initialValues } from "../base/form-text.ts";
import type { Choice, Control } from "../channels/adapter.ts";
import { FormField } from "./form.tsx";
import { sendsOnEnter } from "./keys.ts";

const FEW_OPTIONS = 5;

interface Choosing<T extends Control["type"]> {
  control: Extract<Control, { type: T }>;
  /** Resolves with whether the bot heard it. */
  choose(choice: Choice): Promise<boolean>;
}

/** The next card takes this one's place, where the second half of a double click would decide it unread. */
const once = (press: () => void) => (event: MouseEvent) => event.detail < 2 && press();

function Options({ control: { labels, multiple }, choose }: Choosing<"options">) {
  const [chosen, setChosen] = useState<number[]>([]);
  const group = useId();
  if (!multiple && labels.length <= FEW_OPTIONS) {
    return labels.map((label, index) => (
      <button type="button" onClick={once(() => choose({ action: "answer", choices: [index] }))}>
        {label}
      </button>
    ));
  }
  const toggle = (index: number) => {
    if (!multiple) return [index];
    return chosen.includes(index) ? chosen.filter((other) => other !== index) : [...chosen, index];
  };
  const submit = () => choose({ action: "answer", choices: chosen.toSorted((a, b) => a - b) });
  return (
    <>
      <fieldset class="options">
        <legend>{multiple ? "Choose any" : "Choose one"}</legend>
        {labels.map((label, index) => (
          <label>
            <input
              type={multiple ? "checkbox" : "radio"}
              name={group}
              checked={chosen.includes(index)}
              onChange={() => setChosen(toggle(index))}
            />
            {label}
          </label>
        ))}
      </fieldset>
      <button type="button" class="primary" disabled={chosen.length === 0} onClick={submit}>
        Submit
      </button>
    </>
  );
}

function TextDialog({ control, choose, error }: Choosing<"text"> & { error?: string }) {
  const dialog = useRef<HTMLDialogElement>(null);
  const { form } = control;
  const [typed, setTyped] = useState("");
  const [values, setValues] = useState(initialValues(form ?? []));
  const text = form ? formText(form, values) : typed;
  const field = useId();
  async function submit(event: Event) {
    event.preventDefault();
    if (text.trim() && (await choose({ action: control.action, text }))) dialog.current?.close();
  }
  return (
    <>
      <button type="button" aria-haspopup="dialog" onClick={() => dialog.current?.showModal()}>
        {control.label}
      </button>
      <dialog ref={dialog} aria-labelledby={`${field}-title`}>
        <form onSubmit={submit}>
          <label class="prompt" id={`${field}-title`} for={field}>
            {control.prompt}
          </label>
          {form?.map((each, position) => (
            <FormField
              field={each}
              given={values[position] ?? []}
              set={(given) => setValues(values.with(position, given))}
            />
          )) ?? (
            <textarea
              id={field}
              rows={4}
              value={typed}
              onInput={(event) => setTyped(event.currentTarget.value)}
              onKeyDown={(event) => sendsOnEnter(event) && submit(event)}
            />
          )}
          {error && <p class="error">{error}</p>}
          <div class="actions">
            <button type="button" onClick={() => dialog.current?.close()}>
              Cancel
            </button>
            <button type="submit" class="primary" disabled={!text.trim()}>
              Submit
            </button>
          </div>
        </form>
      </dialog>
    </>
  );
}

interface Props {
  controls: Control[];
  choose(choice: Choice): Promise<boolean>;
  /** Who chooses. What one identity typed is not offered to the next. */
  user: string;
  busy: boolean;
  error?: string;
}

/** The live part of a card. */
export function CardControls({ controls, choose, user, busy, error }: Props) {
  return (
    <div class="controls" aria-busy={busy}>
      {controls.map((control) => {
        if (control.type === "options") return <Options key="options" control={control} choose={choose} />;
        const key = `${control.type} ${control.action}`;
        if (control.type === "text") {
          return <TextDialog key={`${key} ${user}`} control={control} choose={choose} error={error} />;
        }
        return (
          <button
            key={key}
            type="button"
            class={control.style}
            onClick={once(() => choose({ action: control.action }))}
          >
            {control.label}
          </button>
        );
      })}
      {error && (
        <p class="error" role="alert">
          {error}
        </p>
      )}
    </div>
  );
}
