import { useId } from "preact/hooks";
import { type Field, helpFor } from "../base/form-text.ts";

interface Props {
  field: Field;
  given: string[];
  set(given: string[]): void;
}

function Input({ field: { options, required }, given: [value = ""], set, id }: Props & { id: string }) {
  const shared = { id, required, value, "aria-describedby": `${id}-help` };
  if (!options) return <input {...shared} type="text" onInput={(event) => set([event.currentTarget.value])} />;
  return (
    <select {...shared} onChange={(event) => set([event.currentTarget.value])}>
      {["", ...options].map((option) => (
        <option value={option}>{option}</option>
      ))}
    </select>
  );
}

function Checkboxes({ field: { options = [] }, given, set }: Props) {
  const toggle = (option: string) => set(options.filter((each) => given.includes(each) !== (each === option)));
  return (
    <div class="options">
      {options.map((option) => (
        <label>
          <input type="checkbox" checked={given.includes(option)} onChange={() => toggle(option)} />
          {option}
        </label>
      ))}
    </div>
  );
}

export function FormField(props: Props) {
  const { label, required, options, multiple } = props.field;
  const id = useId();
  const name = required ? label : `${label} (optional)`;
  const help = <small id={`${id}-help`}>{helpFor(props.field)}</small>;
  return options && multiple ? (
    <fieldset class="form-field" aria-describedby={`${id}-help`}>
      <legend>{name}</legend>
      <Checkboxes {...props} />
      {help}
    </fieldset>
  ) : (
    <div class="form-field">
      <label for={id}>{name}</label>
      <Input {...props} id={id} />
      {help}
    </div>
  );
}
