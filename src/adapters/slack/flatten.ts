import { z } from "zod";

const Node = z.record(z.string(), z.unknown());
type Node = z.infer<typeof Node>;

/** Where blocks and attachments keep what they say, in reading order. */
const PARTS = [
  ...["pretext", "author_name", "title", "title_link", "subtitle", "text", "body", "value", "fields"],
  ...["elements", "blocks", "child_blocks", "message_blocks", "rows", "footer"],
];

const entities = (text: unknown): string =>
  typeof text === "string" ? text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;") : "";
const listOf = (value: unknown): unknown[] => (Array.isArray(value) ? value : []);
const inline = (node: Node) => listOf(node.elements).map(flatten).join("");
const link = (url: unknown, label: string) => `<${entities(url)}${label ? `|${label}` : ""}>`;

const READERS = new Map<unknown, (node: Node) => string>(
  Object.entries({
    text: (node: Node) => entities(node.text),
    raw_text: (node: Node) => entities(node.text),
    link: (node: Node) => link(node.url, entities(node.text)),
    user: (node: Node) => `<@${node.user_id}>`,
    usergroup: (node: Node) => `<!subteam^${node.usergroup_id}>`,
    channel: (node: Node) => `<#${node.channel_id}>`,
    broadcast: (node: Node) => `<!${node.range}>`,
    emoji: (node: Node) => `:${node.name}:`,
    image: (node: Node) => entities(node.alt_text),
    // A button says nothing of its own, unless it links to a dashboard or the like.
    button: (node: Node) => (node.url ? link(node.url, flatten(node.text)) : ""),
    rich_text_section: inline,
    rich_text_quote: (node: Node) => `&gt; ${inline(node)}`,
    rich_text_preformatted: (node: Node) => `\`\`\`\n${inline(node)}\n\`\`\``,
    table: (node: Node) => flatten(listOf(node.rows).map((row) => listOf(row).map(flatten).join(" | "))),
  }),
);

/** What blocks or attachments say, in the markup of a message's `text`. */
export function flatten(value: unknown): string {
  if (typeof value === "string") return value;
  if (typeof value === "number") return String(value);
  if (Array.isArray(value)) return value.map(flatten).filter(Boolean).join("\n");
  const node = value ? Node.safeParse(value).data : undefined;
  if (!node) return "";
  return READERS.get(node.type)?.(node) ?? (flatten(PARTS.map((part) => node[part])) || flatten(node.fallback));
}
