import { z } from "zod";
import { entities } from "./text.ts";

const Node = z.record(z.string(), z.unknown());
type Node = z.infer<typeof Node>;

/** Where blocks and attachments keep what they say, in reading order. */
const TEXT_FIELDS = [
  ...["pretext", "author_name", "title", "rich_text_title", "title_link", "subtitle", "label", "text", "body"],
  ...["description", "value", "fields", "details", "output", "tasks", "elements", "blocks", "child_blocks"],
  ...["rows", "items", "block", "accessory", "actions", "sources", "footer"],
];
/** Types that have nothing to read: rules, and controls that only a person could use. */
const WORDLESS =
  /^(?:divider|actions|context|context_actions|section|rich_text|plain_text|mrkdwn|overflow|checkboxes|radio_buttons|\w*select|\w*picker)$/;

const nodeOf = (value: unknown): Node => (value ? (Node.safeParse(value).data ?? {}) : {});
const listOf = (value: unknown): unknown[] => (Array.isArray(value) ? value : []);
const inline = (node: Node) => listOf(node.elements).map(flatten).join("");
const link = (url: unknown, label: string) => (url ? `<${entities(url)}${label ? `|${label}` : ""}>` : label);
const labelled = (node: Node) => link(node.url, entities(node.text ?? node.label));
/** Names something that a person sees and the model cannot. */
const named = (kind: string, detail: string) => `[${kind}${detail && `: ${detail}`}]`;

function table(node: Node): string {
  const cell = (value: unknown) => flatten(value).replaceAll("\n", " ");
  return flatten([entities(node.caption), listOf(node.rows).map((row) => listOf(row).map(cell).join(" | "))]);
}

function list({ elements, style, indent, offset }: Node): string {
  const margin = "  ".repeat(Math.max(0, Math.min(Number(indent) || 0, 8)));
  const mark = (index: number) => (style === "ordered" ? `${(Number(offset) || 0) + index + 1}.` : "•");
  return flatten(listOf(elements).map((item, index) => `${margin}${mark(index)} ${flatten(item)}`));
}

function chart(node: Node): string {
  const { segments, series } = nodeOf(node.chart);
  const point = (value: unknown) => `${entities(nodeOf(value).label)} ${flatten(nodeOf(value).value)}`;
  const points = (values: unknown) => listOf(values).map(point).join(", ");
  const lines = listOf(series).map((each) => `${entities(nodeOf(each).name)}: ${points(nodeOf(each).data)}`);
  return flatten([named("Chart", entities(node.title)), points(segments), lines]);
}

function call(node: Node): string {
  const { name, join_url } = nodeOf(nodeOf(node.call).v1);
  return named("Call", link(join_url, entities(name)));
}

const READERS = new Map<unknown, (node: Node) => string>(
  Object.entries<(node: Node) => string>({
    text: (node) => entities(node.text),
    raw_text: (node) => entities(node.text),
    raw_number: (node) => entities(node.text) || flatten(node.value),
    link: labelled,
    url: labelled,
    attachment_mention: labelled,
    message_mention: (node) => labelled(node) || named("A link to a message", ""),
    work_object_mention: labelled,
    workflow_mention: labelled,
    canvas: (node) => named("Canvas", labelled(node)),
    user: (node) => `<@${node.user_id}>`,
    canvas_user_mention: (node) => `<@${node.user_id}>`,
    usergroup: (node) => `<!subteam^${node.usergroup_id}>`,
    channel: (node) => `<#${node.channel_id}>`,
    broadcast: (node) => `<!${node.range}>`,
    emoji: (node) => `:${node.name}:`,
    date: (node) => entities(node.fallback) || (new Date(Number(node.timestamp) * 1000).toJSON() ?? ""),
    image: (node) => named("Image", link(node.image_url, flatten(node.title) || entities(node.alt_text))),
    video: (node) => named("Video", link(node.title_url ?? node.video_url, flatten(node.title))),
    call,
    // A button says nothing of its own, unless it links to a dashboard or the like.
    button: (node) => (node.url ? link(node.url, flatten(node.text)) : ""),
    action_cell: (node) => flatten(node.fallback) || flatten(nodeOf(node.element).text),
    rich_text_section: inline,
    rich_text_list: list,
    rich_text_quote: (node) => `&gt; ${inline(node)}`,
    rich_text_preformatted: (node) => `\`\`\`\n${inline(node)}\n\`\`\``,
    table,
    data_table: table,
    data_visualization: chart,
  }),
);

/** What blocks or attachments say, in the markup of a message's `text`. */
export function flatten(value: unknown): string {
  if (typeof value === "string") return value;
  if (typeof value === "number") return String(value);
  if (Array.isArray(value)) return value.map(flatten).filter(Boolean).join("\n");
  if (!value) return "";
  const node = nodeOf(value);
  const read = READERS.get(node.type);
  if (read) return read(node);
  const words = flatten(TEXT_FIELDS.map((part) => node[part])) || flatten(node.fallback);
  if (node.image_url) return flatten([words, named("Image", link(node.image_url, ""))]);
  if (words || typeof node.type !== "string" || WORDLESS.test(node.type)) return words;
  return named("Could not be read", entities(node.type));
}
