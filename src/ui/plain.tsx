import { useState } from "preact/hooks";
import { head, plural } from "../base/text.ts";

const FOLD_AFTER = { lines: 16, characters: 1200 };
const FOLDED = { lines: 8, characters: 500 };

/** A person's text. A long paste is folded, so that it does not bury the messages around it. */
export function Plain({ text }: { text: string }) {
  const [open, setOpen] = useState(false);
  const lines = text.split("\n");
  const manyLines = lines.length > FOLD_AFTER.lines;
  if (!manyLines && text.length <= FOLD_AFTER.characters) return <p class="plain">{text}</p>;
  const size = manyLines ? plural(lines.length, "line") : plural(text.length, "character");
  return (
    <>
      <p class="plain">{open ? text : `${head(lines.slice(0, FOLDED.lines).join("\n"), FOLDED.characters)}…`}</p>
      <button type="button" class="unfold" aria-expanded={open} onClick={() => setOpen(!open)}>
        {open ? "Show less" : `Show all ${size}`}
      </button>
    </>
  );
}
