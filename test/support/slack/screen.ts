// How Slack treats a message's blocks: what it refuses, what it shows and whom it notifies.
import { marked } from "marked";

// biome-ignore lint/suspicious/noExplicitAny: the server takes whatever JSON a client sends, and judges it
export type Json = any;

/** Slack's `ok: false`. A `flaw` means that no correct client would have caused it. */
export class Refused extends Error {
  constructor(
    readonly code: string,
    readonly flaw?: string,
  ) {
    super(code);
  }
}

export function refuse(code: string, flaw?: string): never {
  throw new Refused(code, flaw);
}

function walk(tree: Json, visit: (node: Json) => void): void {
  if (typeof tree !== "object" || tree === null) return;
  if (!Array.isArray(tree)) visit(tree);
  for (const key in tree) walk(tree[key], visit);
}

export const encode = (text: string) => text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");
const decode = (text: string) => text.replaceAll("&lt;", "<").replaceAll("&gt;", ">").replaceAll("&amp;", "&");
export const visible = (text: string) => text.replaceAll("\u200b", "");
const plain = (object: Json) => visible(decode(object.text));

function sized(what: string, value: string | unknown[] | undefined, most: number): void {
  if (!value?.length || value.length > most)
    refuse("invalid_blocks", `${what} has length ${value?.length}, not 1-${most}`);
  if (typeof value === "string" && !value.isWellFormed()) refuse("invalid_blocks", `${what} has half a character`);
}

function distinct(what: string, values: unknown[]): void {
  const given = values.filter((value) => value !== undefined);
  if (new Set(given).size < given.length) refuse("invalid_blocks", `${what} is repeated`);
}

const options = (most: number) => (node: Json) => {
  sized(`${node.type}.options`, node.options, most);
  for (const option of node.options) {
    sized("an option's label", option.text.text, 75);
    sized("an option's value", option.value, 75);
  }
  distinct(
    "an option's value",
    node.options.map((option: Json) => option.value),
  );
};

const RULES: Record<string, (node: Json) => void> = {
  markdown: (node) => sized("markdown", node.text, 12_000),
  plain_text: (node) => sized("plain_text", node.text, 3000),
  mrkdwn: (node) => sized("mrkdwn", node.text, 3000),
  text: (node) => sized("rich text", node.text, 12_000),
  context: (node) => sized("context", node.elements, 10),
  section: (node) => sized("section", node.text?.text, 3000),
  input: (node) => sized("an input's label", node.label?.text, 2000),
  actions(node) {
    sized("actions", node.elements, 25);
    distinct(
      "action_id",
      node.elements.map((element: Json) => element.action_id),
    );
  },
  button(node) {
    sized("a button's label", node.text?.text, 75);
    if ("value" in node) sized("a button's value", node.value, 2000);
  },
  checkboxes: options(10),
  static_select: options(100),
  multi_static_select: options(100),
  modal(node) {
    sized("a modal's title", node.title?.text, 24);
    sized("a modal's submit", node.submit?.text, 24);
    sized("private_metadata", node.private_metadata, 3000);
  },
};

/** The kinds of block that markdown turns into. Slack does not document this, so it follows public reports. */
function expanded({ type, text }: Json): string[] {
  if (type !== "markdown" || text.split("\n").length < 45) return [type];
  const kinds: string[] = [];
  for (const token of marked.lexer(text)) {
    if (token.type === "table" && token.rows.length >= 100) refuse("invalid_blocks", "a table has over 100 rows");
    if (["heading", "hr", "table", "code"].includes(token.type)) kinds.push(token.type);
    else if (token.type !== "space" && kinds.at(-1) !== "prose") kinds.push("prose");
  }
  return kinds;
}

/** Refuses a message or a modal that breaks one of Slack's limits. */
export function check(content: Json): void {
  const { text, blocks = [] } = content;
  if (!text && blocks.length === 0) refuse("no_text", "the message is empty");
  if (Buffer.byteLength(text ?? "") > 4000) refuse("msg_too_long", "text has over 4,000 bytes");
  if (blocks.flatMap(expanded).length > 50) refuse("invalid_blocks", "over 50 blocks");
  distinct(
    "block_id",
    blocks.map((block: Json) => block.block_id),
  );
  walk(content, (node) => {
    for (const id of ["block_id", "action_id"]) if (id in node) sized(id, node[id], 255);
    RULES[node.type]?.(node);
  });
  if (textOf(content).length > 13_000) refuse("msg_blocks_too_long", "the blocks have over 13,000 characters");
}

function blockText(node: Json): string {
  const inner = (glue: string) => node.elements.map(blockText).join(glue);
  if (node.type === "markdown") return visible(node.text);
  if (node.type === "text") return node.text;
  if (node.type === "plain_text" || node.type === "mrkdwn") return plain(node);
  if (node.type === "link") return `${node.text} (${node.url})`;
  if (node.type === "section" || node.type === "header") return plain(node.text);
  if (node.type === "rich_text_list") return inner("\n");
  if (node.type === "context" || node.type === "rich_text") return inner("\n");
  if (node.type === "rich_text_section") return inner("");
  if (node.type === "rich_text_preformatted") return `\`\`\`${node.language ?? ""}\n${inner("")}\n\`\`\``;
  return "";
}

/** Beside blocks, `text` only feeds the notification. */
export const textOf = ({ text = "", blocks = [] }: Json): string =>
  blocks.length > 0 ? blocks.map(blockText).filter(Boolean).join("\n") : plain({ text });

export interface Widget {
  label: string;
  block: string;
  element: Json;
  option?: Json;
}

export function widgetsOf({ blocks = [] }: Json): Widget[] {
  return blocks.flatMap(({ type, block_id: block, elements, accessory }: Json) =>
    (type === "actions" ? elements : accessory ? [accessory] : []).flatMap(
      (element: Json) =>
        element.options?.map((option: Json) => ({ label: plain(option.text), block, element, option })) ?? {
          label: plain(element.text),
          block,
          element,
        },
    ),
  );
}

/** Takes the worst reading wherever Slack's behaviour is not documented: any string but literal rich text may ping. */
export function pingsOf(content: Json): string[] {
  const pings: string[] = [];
  walk(content, (node) => {
    if (["broadcast", "user", "usergroup"].includes(node.type)) pings.push(node.range ?? node.user_id ?? "group");
    if (node.type === "text" || typeof node.text !== "string") return;
    pings.push(
      ...(node.text.match(/<(@\w+|!(channel|here|everyone|subteam\^\w+))[|>]|\B@(channel|here|everyone)\b/g) ?? []),
    );
  });
  return pings;
}
