import { type Document, isAlias, isMap, isNode, isScalar, isSeq, LineCounter, parseDocument, visit } from "yaml";
import type { z } from "zod";
import { messageOf } from "./errors.ts";
import { explainIssues, type Mistake, mistakesError } from "./issues.ts";
import { accepts, choicesOf, formsOf, formsUnder, isRecord } from "./schema-walk.ts";

type Forms = z.core.$ZodType[];
type Path = PropertyKey[];

interface YamlOptions {
  /** Rewrites each text value. What it throws is reported at that value's line. */
  expand?: (text: string, path: Path) => string;
}

/** A scalar as it was typed, and as YAML reads it. Only the schema knows which of the two was meant. */
class Written {
  constructor(
    readonly text: string,
    readonly value: unknown,
  ) {}
}

const NUMBER = /^[+-]?(\d+|[1-9]\d{0,2}([,_]\d{3})+)(\.\d+)?$/;
const isEmpty = (value: unknown) => value === null || (value instanceof Written && value.value === null);
/** Where the schema takes any JSON, YAML's own reading stands, unless it would lose digits. */
const isFreeForm = (forms: Forms) => forms.length === 0 || accepts(forms, "unknown", "any", "null");

function conformScalar({ text, value }: Written, forms: Forms): unknown {
  if (isFreeForm(forms)) return /^-?\d{16,}$/.test(text) ? text : value;
  const choices = choicesOf(forms);
  const word = text.trim().toLowerCase();
  if (accepts(forms, "string")) {
    // A number is kept only if it prints as it was typed, which 1.10, 007 and a 19-digit id do not.
    return accepts(forms, typeof value) && String(value) === text ? value : text;
  }
  const choice = choices.find((one) => one === text) ?? choices.find((one) => String(one).toLowerCase() === word);
  if (choice !== undefined) return choice;
  if (accepts(forms, "number") && NUMBER.test(word)) return Number(word.replace(/[,_]/g, ""));
  if (accepts(forms, "boolean") || choices.some((one) => typeof one === "boolean")) {
    if (["true", "yes", "on"].includes(word)) return true;
    if (["false", "no", "off"].includes(word)) return false;
  }
  return value;
}

/** Shapes what was written into what the schema wants, wherever only one thing can have been meant. */
function conform(value: unknown, forms: Forms, path: Path, expand: (text: string, path: Path) => string): unknown {
  const under = (child: unknown, key: PropertyKey) => conform(child, formsUnder(forms, key), [...path, key], expand);
  if (Array.isArray(value)) return value.filter((item) => !(isEmpty(item) && !item?.text)).map(under);
  if (isRecord(value)) {
    // An empty key counts as absent, but an unknown one stays to be reported.
    const absent = (key: string) =>
      isEmpty(value[key]) && accepts(forms, "object") && formsUnder(forms, key).length > 0;
    const keys = Object.keys(value).filter((key) => !absent(key));
    return Object.fromEntries(keys.map((key) => [key, under(value[key], key)]));
  }
  if (isEmpty(value) && !isFreeForm(forms) && accepts(forms, "object", "record")) return {};
  if (!(value instanceof Written)) return value;
  const text = typeof value.value === "string" ? expand(value.text, path) : value.text;
  const scalar = new Written(text, typeof value.value === "string" ? text : value.value);
  if (accepts(forms, "array", "tuple") && !accepts(forms, "string")) {
    // "a, b" and "deploy --now" are several values, and must not pass for one.
    if (!/[\s,]/.test(text.trim().replace(/\([^()]*\)/g, ""))) return [conformScalar(scalar, formsUnder(forms, 0))];
  }
  return conformScalar(scalar, forms);
}

/** The first alias that names nothing, or a value that holds it. Most are an unquoted glob, such as *.md. */
function badAlias(document: Document): { pos: number[]; code: string; message: string } | undefined {
  let pos: number[] | undefined;
  visit(document, {
    Alias(_, alias, parents) {
      const target = alias.resolve(document);
      if (!target || parents.includes(target)) pos ??= alias.range ?? [];
    },
  });
  return pos && { pos, code: "BAD_ALIAS", message: "an alias to nothing, or to itself" };
}

function readValues(document: Document): unknown {
  visit(document, {
    Scalar(position, node) {
      const source = typeof node.value === "string" ? node.value : (node.source ?? "");
      // Word processors curl the quotes around a value.
      const text = node.type === "PLAIN" ? source.replace(/^[“‘„]([^“”]*)[”’“]$/, "$1") : source;
      if (position !== "key") node.value = new Written(text, typeof node.value === "string" ? text : node.value);
      else if (text !== "<<") node.value = text;
    },
  });
  return document.toJS();
}

/** Where `path` is written, or else its nearest parent. */
function offsetOf(document: Document, path: Path): number {
  let node: unknown = document.contents;
  let offset = 0;
  for (const key of path) {
    if (isAlias(node)) node = node.resolve(document);
    const pair = isMap(node) ? node.items.find((item) => isScalar(item.key) && item.key.value === key) : undefined;
    const start = pair?.key ?? (isSeq(node) ? node.items[Number(key)] : undefined);
    if (!isNode(start)) break;
    offset = start.range?.[0] ?? offset;
    node = pair ? pair.value : start;
  }
  return offset;
}

function syntaxAdvice(code: string, message: string, line: string): string {
  if (code === "TAB_AS_INDENT" || /^ *\t/.test(line)) return "This line is indented with a tab. Use spaces.";
  if (line.startsWith("```")) return "This is a Markdown fence. Remove it, and the one at the end.";
  if (code === "DUPLICATE_KEY") return "This key appears twice. Keep one, and move what you need into it.";
  if (code === "MULTIPLE_DOCS") return "A second document starts here. Remove the `---`.";
  if (/[[{].*\$\{/.test(line)) return `Inside [ ] or { }, a variable needs quotes: "\${NAME}".`;
  // The parser's message may end in the text that it could not read, which may be a secret.
  const problem = message.replace(/: .*/s, "");
  return `Not valid YAML (${problem}). Check the indentation, and quote values that hold ": " or start with a symbol.`;
}

/** Reads YAML as people write it. Throws one SetupError that lists every mistake with its line. */
export function parseYaml<T>(file: string, text: string, schema: z.ZodType<T>, options: YamlOptions = {}): T {
  const lineCounter = new LineCounter();
  // Text copied from a web page has no-break spaces, with which a rule would match nothing. "\u00a0" still works.
  const source = text.replace(/[\u00a0\u2007\u202f]/g, " ");
  const document = parseDocument(source, { lineCounter, merge: true, prettyErrors: false, logLevel: "error" });
  const lineAt = (offset: number) => lineCounter.linePos(offset).line;

  // Later syntax errors are mostly echoes of the first. An unknown tag would silently drop the word after `!`.
  const broken =
    document.errors[0] ?? document.warnings.find(({ code }) => code === "TAG_RESOLVE_FAILED") ?? badAlias(document);
  if (broken) {
    const line = lineAt(broken.pos[0] ?? 0);
    const message = syntaxAdvice(broken.code, broken.message, source.split("\n")[line - 1] ?? "");
    throw mistakesError(file, [{ line, path: [], message }]);
  }

  const unexpanded: Mistake[] = [];
  const expand = (value: string, path: Path) => {
    try {
      return options.expand?.(value, path) ?? value;
    } catch (error) {
      unexpanded.push({ path, message: messageOf(error) });
      return value;
    }
  };
  let input: unknown;
  try {
    input = conform(readValues(document), formsOf(schema), [], expand);
  } catch (error) {
    throw mistakesError(file, [{ path: [], message: messageOf(error) }]);
  }

  const result = schema.safeParse(input, { reportInput: true });
  if (result.success && unexpanded.length === 0) return result.data;
  const isEcho = (mistake: Mistake) => unexpanded.some(({ path }) => path.every((key, at) => key === mistake.path[at]));
  const mistakes = [...unexpanded, ...explainIssues(result.error?.issues ?? [], schema).filter((one) => !isEcho(one))];
  throw mistakesError(
    file,
    mistakes.map((mistake) => ({ ...mistake, line: lineAt(offsetOf(document, mistake.path)) })),
  );
}
