import { Lexer, type MarkedToken, type Token, type Tokens } from "marked";
import { type ComponentChildren, h } from "preact";
import { useMemo } from "preact/hooks";
import { Code } from "./code.tsx";
import { Icon, type IconName } from "./icon.tsx";
import { Sideways } from "./sideways.tsx";

const MARKS: Record<string, { icon: IconName; label: string }> = {
  "⏳": { icon: "spinner", label: "Running" },
  "⏸": { icon: "pause", label: "Waiting" },
  "✓": { icon: "check", label: "Done" },
  "✗": { icon: "close", label: "Failed" },
  "⊘": { icon: "barred", label: "Not run" },
  "⚠": { icon: "warning", label: "Warning" },
  "☐": { icon: "ring", label: "To do" },
  "▸": { icon: "next", label: "In progress" },
  "☑": { icon: "check", label: "Done" },
  "❓": { icon: "question", label: "Question" },
  "🛑": { icon: "stop", label: "Stopped" },
  "🎧": { icon: "headphones", label: "Voice call" },
  "🎙": { icon: "microphone", label: "Heard" },
  "🔊": { icon: "speaker", label: "Said aloud" },
  "👋": { icon: "leave", label: "Left" },
};
const MARKED_LINE = new RegExp(`^([${Object.keys(MARKS).join("")}]) (.+)$`, "u");
export const withoutMark = (line: string): string => MARKED_LINE.exec(line)?.[2] ?? line;
/** A tool's name, after that of the team member who called it. */
const TOOL_CALL = /^([^`*]+: )?`/;

const ENTITIES: Record<string, string> = { amp: "&", lt: "<", gt: ">", quot: '"', apos: "'", nbsp: "\u00a0" };

const decode = (text: string) =>
  text.replace(/&(?:#(\d{1,7})|#x([\da-f]{1,6})|(amp|lt|gt|quot|apos|nbsp));/gi, (written, decimal, hex, name) => {
    if (name) return ENTITIES[name] ?? written;
    const code = decimal ? Number(decimal) : Number.parseInt(hex, 16);
    return code > 0 && code <= 0x10ffff ? String.fromCodePoint(code) : written;
  });

const options = () => ({ gfm: true, breaks: true });

/** An image is a link too: loading it would tell its server whatever a model put in the address. */
function link(token: Tokens.Link | Tokens.Image): ComponentChildren {
  const href = decode(token.href);
  const label = token.type === "image" ? token.text || href : nodes(token.tokens);
  if (!/^(https?:\/\/|mailto:)/i.test(href)) return label;
  return (
    <a href={href} title={href} target="_blank" rel="noopener noreferrer">
      {label}
    </a>
  );
}

export const Inline = ({ text }: { text: string }) => <span>{nodes(Lexer.lexInline(text, options()))}</span>;

function markedLine(mark: string, rest: string): ComponentChildren {
  const state = MARKS[mark];
  return (
    <p class={TOOL_CALL.test(rest) ? "marked tool" : "marked"}>
      <span role="img" aria-label={state?.label} title={state?.label}>
        {state && <Icon name={state.icon} />}
      </span>
      <Inline text={rest} />
    </p>
  );
}

/** Tool calls and checklists come as lines that begin with a mark. A checklist has a title above them. */
function paragraph({ tokens }: Tokens.Paragraph): ComponentChildren {
  const lines: Token[][] = [[]];
  for (const token of tokens) {
    if (token.type === "br") lines.push([]);
    else lines.at(-1)?.push(token);
  }
  const sourceOf = (line: Token[]) => line.map(({ raw }) => raw).join("");
  const marks = lines.map((line) => MARKED_LINE.exec(sourceOf(line).trim()));
  if (!marks.some(Boolean)) return <p>{nodes(tokens)}</p>;
  return (
    <div>
      {lines.map((line, index) => {
        const [, mark, rest = ""] = marks[index] ?? [];
        return mark ? markedLine(mark, rest) : <p>{nodes(line)}</p>;
      })}
    </div>
  );
}

function table({ header, rows }: Tokens.Table): ComponentChildren {
  const row = (cells: Tokens.TableCell[]) => (
    <tr>{cells.map((cell) => h(cell.header ? "th" : "td", { class: cell.align }, nodes(cell.tokens)))}</tr>
  );
  return (
    <Sideways>
      <table>
        <thead>{row(header)}</thead>
        <tbody>{rows.map(row)}</tbody>
      </table>
    </Sideways>
  );
}

function list({ ordered, start, items }: Tokens.List): ComponentChildren {
  const children = items.map(({ task, checked, tokens }) => (
    <li class={task ? "task" : undefined}>
      {task && <input type="checkbox" checked={checked} disabled aria-label={checked ? "Done" : "To do"} />}
      {nodes(tokens)}
    </li>
  ));
  return ordered ? <ol start={Number(start)}>{children}</ol> : <ul>{children}</ul>;
}

function node(token: MarkedToken): ComponentChildren {
  switch (token.type) {
    case "paragraph":
      return paragraph(token);
    case "heading":
      // The page's own headings take the first two levels.
      return h(`h${Math.min(6, token.depth + 2)}`, null, nodes(token.tokens));
    case "code":
      return <Code text={token.text} language={token.lang} />;
    case "table":
      return table(token);
    case "list":
      return list(token);
    case "link":
    case "image":
      return link(token);
    case "blockquote":
    case "strong":
    case "em":
    case "del":
      return h(token.type, null, nodes(token.tokens));
    case "br":
    case "hr":
      return h(token.type, null);
    case "codespan":
      return <code>{token.text}</code>;
    case "text":
      return token.tokens ? nodes(token.tokens) : decode(token.text);
    case "escape":
      return token.text;
    case "html":
      return token.block ? <p class="plain">{token.raw.trimEnd()}</p> : token.raw;
    case "space":
    case "def":
      return null;
    default:
      return token.raw;
  }
}

// With no extensions, the lexer makes only its own kinds of token.
const nodes = (tokens: Token[]): ComponentChildren[] => (tokens as MarkedToken[]).map(node);

function parse(text: string): ComponentChildren {
  try {
    return nodes(Lexer.lex(text, options()));
  } catch {
    // Nested deeper than the stack allows.
    return <p class="plain">{text}</p>;
  }
}

/** Builds elements from tokens. No text is ever parsed as HTML. */
export function Markdown({ text }: { text: string }) {
  return <div class="markdown">{useMemo(() => parse(text), [text])}</div>;
}
