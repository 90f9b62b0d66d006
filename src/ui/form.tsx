import { useId } from "preact/hooks";
import type { Field } from "../base/form-text.ts";

interface Props {
  field: Field;
  given: string[];
  set(given: string[]): void;
}

const EXAMPLES: Partial<Record<string, string>> = { date: "2026-12-25", "date-time": "2026-12-25T15:04:00Z" };

function Input({ field: { options, multiple, type, required }, given, set, id }: Props & { id: string }) {
  const shared = { id, required, "aria-describedby": `${id}-hint` };
  if (!options) {
    return (
      <input
        {...shared}
        type="text"
        placeholder={type && (EXAMPLES[type] ?? type)}
        value={given[0] ?? ""}
        onInput={(event) => set([event.currentTarget.value])}
      />
    );
  }
  return (
    <select
      {...shared}
      multiple={multiple}
      onChange={(event) => set(Array.from(event.currentTarget.selectedOptions, ({ value }) => value))}
    >
      {!multiple && <option value="" />}
      {options.map((option) => (
        <option value={option} selected={given.includes(option)}>
          {option}
        </option>
      ))}
    </select>
  );
}

export function FormField(props: Props) {
  const { label, hint, required } = props.field;
  const id = useId();
  return (
    <div class="field">
      <label for={id}>{required ? label : `${label} (optional)`}</label>
      <Input {...props} id={id} />
      <small id={`${id}-hint`}>{hint}</small>
    </div>
  );
}
