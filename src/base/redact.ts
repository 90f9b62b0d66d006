import { literal, type Pattern, SHAPES } from "./secret-shapes.ts";

export interface Redactor {
  text(text: string): string;
  /** Where the secrets are that `text` would replace, in order. */
  spans(text: string): [start: number, end: number][];
  /**
   * Redacts every string and key, and makes them well-formed. A model part's `meta` is signed, so it is left alone, and
   * so are the strings under the keys in `ids`, unless the model wrote them.
   */
  deep<T>(json: T, ids?: ReadonlySet<string>): T;
  /** What `push` and `flush` return adds up to `text()` of the whole, however it was cut. */
  stream(): { push(delta: string): string; flush(): string };
}

export const MARK = "[redacted]";
/** How far back a shape looks for the start of a word. */
const LOOKBEHIND = 6;
/** How much of a pattern's start is searched for. */
const START_LENGTH = 12;
const KEPT_OF_SOURCE = 32;
/** Placeholders such as "x" or "ollama" are no secrets, and hiding them would shred ordinary text. */
const PLACEHOLDER = /^(.{0,5}|[a-z]{6,7})$/i;
const PART_TYPES: unknown[] = ["text", "reasoning", "call"];
/** Under these keys, a model or a person chooses the keys too. */
const FREE_FORM = ["args", "with", "output"];

function spellings(secret: string): string[] {
  const json = JSON.stringify(secret).slice(1, -1);
  const url = encodeURIComponent(secret);
  const form = new URLSearchParams({ s: secret }).toString().slice(2);
  return [secret, json, json.replaceAll("/", "\\/"), url, url.replace(/%../g, (code) => code.toLowerCase()), form];
}

/** Finds where a pattern may begin. With `cut`, also where the text ends part-way through a beginning. */
function finder(patterns: Pattern[], cut: boolean): RegExp {
  const sources = patterns.map(({ start }) =>
    Array.from({ length: Math.min(start.length, START_LENGTH) }, (_, at) => {
      const unit = `\\u${start.charCodeAt(at).toString(16).padStart(4, "0")}`;
      return cut && at > 0 ? `(?:${unit}|$)` : unit;
    }).join(""),
  );
  return new RegExp([...new Set(sources)].join("|"), "g");
}

function searchFor(secrets: Set<string>) {
  const real = [...secrets]
    .map((secret) => secret.trim().toWellFormed())
    .filter((secret) => !PLACEHOLDER.test(secret) && !MARK.includes(secret));
  const patterns = [...[...new Set(real.flatMap(spellings))].map(literal), ...SHAPES];
  return { patterns, inWhole: finder(patterns, false), inCut: finder(patterns, true) };
}

export interface GrowingRedactor extends Redactor {
  /**
   * None is ever taken away, since a key that was replaced may still work. Only of a `source` whose tokens keep
   * changing are just the latest few kept, or redaction would get slower for as long as the bot runs.
   */
  add(secrets: string[], source?: string): void;
}

export function createRedactor(secrets: string[]): GrowingRedactor {
  const known = new Set(secrets);
  let { patterns, inWhole, inCut } = searchFor(known);

  const latest = new Map<string, string[]>();

  function add(more: string[], source?: string): void {
    if (source === undefined) {
      for (const secret of more) known.add(secret);
    } else {
      const kept = latest.get(source) ?? [];
      latest.set(source, [...kept.filter((secret) => !more.includes(secret)), ...more].slice(-KEPT_OF_SOURCE));
      if (more.every((secret) => kept.includes(secret))) return;
    }
    ({ patterns, inWhole, inCut } = searchFor(new Set([...known, ...[...latest.values()].flat()])));
  }

  /** Where the next secret may begin. Only the last few characters can hold a beginning that is cut. */
  function find(text: string, from: number, more: boolean): number | undefined {
    const tail = text.length - START_LENGTH;
    inWhole.lastIndex = from;
    const at = inWhole.exec(text)?.index;
    if (!more || (at !== undefined && at <= tail)) return at;
    inCut.lastIndex = Math.max(from, tail);
    return inCut.exec(text)?.index;
  }

  /** The end of the longest secret at `at`, or "open" if text that is yet to come could change the answer. */
  function endOf(text: string, at: number, more: boolean): number | "open" {
    let longest = at;
    for (const pattern of patterns) {
      if (pattern.start[0] !== text[at]) continue;
      const end = pattern.end(text, at, more);
      if (end === "open") return end;
      longest = Math.max(longest, end);
    }
    return longest;
  }

  /** Redacts `source` from `from` on. `rest` is the text after the last secret, of which `used` is in `shown`. */
  function scan(source: string, from: number, more: boolean) {
    let [shown, rest, start, stop] = ["", source, from, Number.POSITIVE_INFINITY];
    const spans: [number, number][] = [];
    for (let at = find(rest, from, more); at !== undefined; ) {
      const end = endOf(rest, at, more);
      if (end === "open") {
        stop = at;
        break;
      }
      if (end > at) {
        const passed = source.length - rest.length;
        spans.push([passed + at, passed + end]);
        shown += rest.slice(start, at) + MARK;
        // Cutting here makes a secret's end a word boundary, just as the mark would be on a second pass.
        [rest, start] = [rest.slice(end), 0];
      }
      at = find(rest, end > at ? 0 : at + 1, more);
    }
    const halfCharacter = more && /[\ud800-\udbff]/.test(rest.slice(-1));
    const used = Math.min(stop, rest.length - (halfCharacter ? 1 : 0));
    return { shown: shown + rest.slice(start, used), rest, used, spans };
  }

  const text = (source: string) => scan(source, 0, false).shown;

  /** The model writes a call's `args`, so nothing in them can pass for a part. */
  function deep(value: unknown, inArgs: boolean, ids?: ReadonlySet<string>): unknown {
    if (typeof value === "string") return text(value.toWellFormed());
    if (Array.isArray(value)) return value.map((item) => deep(item, inArgs, ids));
    if (typeof value !== "object" || value === null) return value;
    const isPart = !inArgs && "type" in value && PART_TYPES.includes(value.type);
    const isKept = (key: string, item: unknown) =>
      isPart ? key === "meta" || key === "type" : !inArgs && typeof item === "string" && ids?.has(key);
    return Object.fromEntries(
      Object.entries(value).map(([key, item]) => [
        text(key.toWellFormed()),
        isKept(key, item)
          ? item
          : deep(item, inArgs || FREE_FORM.includes(key) || (key === "inputs" && !Array.isArray(item)), ids),
      ]),
    );
  }

  function stream() {
    let [before, held] = ["", ""];
    const take = (delta: string, more: boolean) => {
      const { shown, rest, used } = scan(before + held + delta, before.length, more);
      before = more ? rest.slice(Math.max(0, used - LOOKBEHIND), used) : "";
      held = rest.slice(used);
      return shown;
    };
    return { push: (delta: string) => take(delta, true), flush: () => take("", false) };
  }

  const spans = (source: string) => scan(source, 0, false).spans;
  return { add, text, spans, deep: <T>(json: T, ids?: ReadonlySet<string>) => deep(json, false, ids) as T, stream };
}
