import { useId, useState } from "preact/hooks";
import { useVisit } from "./visit.ts";

/** Completes a command while its name is being typed. */
export function useHints(text: string, write: (text: string) => void) {
  const { commands } = useVisit().site;
  const id = useId();
  // The selection and a closed list each hold only for the text that they were made at.
  const [moved, setMoved] = useState({ text: "", index: 0 });
  const [closedAt, setClosedAt] = useState<string>();

  const typed = closedAt === text ? undefined : /^\/(\S*)$/.exec(text)?.[1]?.toLowerCase();
  const hints = typed === undefined ? [] : commands.filter(({ name }) => name.startsWith(typed));
  const index = moved.text === text ? moved.index : 0;
  const current = hints[index];

  /** True if the key was for the list. */
  function takeKey({ key, shiftKey }: KeyboardEvent): boolean {
    if (!current || shiftKey) return false;
    if (key === "ArrowDown" || key === "ArrowUp") {
      const next = (index + (key === "ArrowDown" ? 1 : hints.length - 1)) % hints.length;
      setMoved({ text, index: next });
      document.getElementById(`${id}-${next}`)?.scrollIntoView({ block: "nearest" });
    } else if (key === "Escape") setClosedAt(text);
    else if (key === "Tab" || (key === "Enter" && current.name !== typed)) write(`/${current.name} `);
    else return false;
    return true;
  }

  const list = current && (
    <div id={id} class="hints" role="listbox" aria-label="Commands">
      {hints.map(({ name, description }, at) => (
        <button
          type="button"
          id={`${id}-${at}`}
          role="option"
          tabIndex={-1}
          aria-selected={at === index}
          onMouseDown={(event) => event.preventDefault()}
          onClick={() => write(`/${name} `)}
        >
          <b>/{name}</b> <span>{description}</span>
        </button>
      ))}
    </div>
  );

  return { list, takeKey, aria: current && { "aria-controls": id, "aria-activedescendant": `${id}-${index}` } };
}
