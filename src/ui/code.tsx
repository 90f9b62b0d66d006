import { useState } from "preact/hooks";
import { Icon } from "./icon.tsx";

const FOLD_AFTER = 24;

function diffKinds(lines: string[]): string[] {
  // Inside a hunk, "--- x" is a removed line that began with two dashes.
  const firstHunk = lines.findIndex((line) => line.startsWith("@@"));
  return lines.map((line, index) => {
    if (index < firstHunk || line.startsWith("@@")) return "meta";
    return line.startsWith("+") ? "added" : line.startsWith("-") ? "removed" : "";
  });
}

function Copy({ text }: { text: string }) {
  const [copied, setCopied] = useState<string>();
  const done = copied === text;
  return (
    <button
      type="button"
      class="quiet copy"
      aria-label={done ? "Copied" : "Copy"}
      title="Copy"
      onClick={() => navigator.clipboard.writeText(text).then(() => setCopied(text))}
      onBlur={() => setCopied(undefined)}
    >
      <Icon name={done ? "check" : "copy"} />
    </button>
  );
}

/** Lines wrap, and with `whole` nothing is folded: what is up for approval must not hide off screen. */
export function Code({ text, language, whole }: { text: string; language?: string; whole?: boolean }) {
  const [open, setOpen] = useState(false);
  const lines = text.replace(/\n$/, "").split("\n");
  const kinds = language === "diff" || language === "patch" ? diffKinds(lines) : [];
  const foldable = !whole && lines.length > FOLD_AFTER;
  return (
    <div class="code">
      <pre>
        <code>
          {(foldable && !open ? lines.slice(0, FOLD_AFTER - 4) : lines).map((line, index) => (
            <span class={`line ${kinds[index] ?? ""}`}>{`${line}\n`}</span>
          ))}
        </code>
      </pre>
      {window.isSecureContext && <Copy text={text} />}
      {foldable && (
        <button type="button" class="fold" aria-expanded={open} onClick={() => setOpen(!open)}>
          {open ? "Show less" : `Show all ${lines.length} lines`}
        </button>
      )}
    </div>
  );
}
