import { oneLine } from "../../base/text.ts";

const ZERO_WIDTH_SPACE = "\u200b";

/** The first character of anything that could notify, also behind an entity or a markdown escape. */
const PING =
  /(?:<|&lt;)(?=\\?(?:@\w|!(?:channel|here|everyone|group|subteam)))|(?<![a-z\d])@(?=(?:channel|here|everyone)(?![a-z\d]))/gi;

/**
 * Slack has no switch for mentions, and entities would show literally inside code. So only what could notify is broken
 * up, invisibly, and all other text stays as it is.
 */
export const defuse = (text: string): string => text.toWellFormed().replace(PING, `$&${ZERO_WIDTH_SPACE}`);

/** A text object of one line that fits `length`. Slack refuses an empty one. */
export function plainText(text: string, length: number) {
  // Escaping comes last, since cutting "@hereford" short could itself make a mention.
  for (let limit = length; ; limit--) {
    const literal = defuse(oneLine(text, limit)).replace(/&(?=(?:amp|lt|gt);)/g, "&amp;");
    if (literal.length <= length) return { type: "plain_text", text: literal || "…", emoji: false } as const;
  }
}

const ENTITIES: Record<string, string> = { "&lt;": "<", "&gt;": ">", "&amp;": "&" };

const idsIn = (markup: string, reference: RegExp) => [...markup.matchAll(reference)].flatMap(([, id]) => id ?? []);

export const mentionsIn = (markup: string): string[] => idsIn(markup, /<@(\w+)(?:\|[^<>]*)?>/g);
export const unnamedChannelsIn = (markup: string): string[] => idsIn(markup, /<#(\w+)\|?>/g);
export const unnamedGroupsIn = (markup: string): string[] => idsIn(markup, /<!subteam\^(\w+)\|?>/g);
export const callsOnGroup = (markup: string): boolean => /<!(?:subteam\^|(?:channel|here|everyone)[|>])/.test(markup);

/** Plain text as Slack's markup. */
export const entities = (text: unknown): string =>
  typeof text === "string" ? text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;") : "";

/** Slack's markup as a person reads it. `names` holds, by id, those of people, channels and groups that are known. */
export function readable(markup: string, names: Map<string, string>): string {
  return markup
    .replace(/<([^<>|\s]+)(?:\|([^<>]*))?>/g, (whole, target: string, label?: string) => {
      const id = target.slice(1);
      if (target.startsWith("@")) return `@${names.get(id) ?? (label || id)}`;
      if (target.startsWith("#")) return `#${label || (names.get(id) ?? id)}`;
      if (/^!(channel|here|everyone)$/.test(target)) return `@${id}`;
      const group = id.replace("subteam^", "");
      if (target.startsWith("!")) return label || `@${names.get(group) ?? group}`;
      if (!target.includes(":")) return whole;
      // Slack makes a link of a bare host name or address; what was typed is then the label.
      if (label && target.replace(/^\w+:(\/\/)?/, "") === label) return label;
      return label && label !== target ? `${label} (${target})` : target;
    })
    .replace(/&(?:lt|gt|amp);/g, (entity) => ENTITIES[entity] ?? entity);
}
