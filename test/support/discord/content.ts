export const [EPHEMERAL, LOADING] = [1 << 6, 1 << 7];
export const COMPONENTS_ONLY = 1 << 15;
export const [BUTTON, MENU, INPUT] = [2, 3, 4];
const [ROW, TEXT_DISPLAY] = [1, 10];

export interface Component {
  type: number;
  id?: number;
  content?: string;
  custom_id?: string;
  label?: string;
  options?: { label: string; value: string; description?: string }[];
  min_values?: number;
  max_values?: number;
  components?: Component[];
  component?: Component;
}

export interface Content {
  content?: string;
  flags?: number;
  embeds?: { title?: string; description?: string; fields?: { name: string; value: string }[] }[];
  components?: Component[];
  attachments?: { id: string; filename: string; url: string }[];
  allowed_mentions?: { parse?: string[]; users?: string[]; roles?: string[] };
  nonce?: string;
  enforce_nonce?: boolean;
}

/** An error answer. One with a `violation` is the bot's fault. */
export class Refusal extends Error {
  constructor(
    readonly status: number,
    readonly code: number,
    message: string,
    readonly violation?: string,
  ) {
    super(message);
  }
}

export function demand(holds: unknown, rule: string): void {
  if (!holds) throw new Refusal(400, 50035, "Invalid Form Body", rule);
}

export function demandText(text: string | undefined, most: number, what: string): void {
  demand(text?.trim() && [...text].length <= most && text.isWellFormed(), `${what} takes 1 to ${most} characters`);
}

export const flatten = (components: Component[] = []): Component[] =>
  components.flatMap((each) => [each, ...flatten(each.component ? [each.component] : each.components)]);

const distinct = (values: unknown[]) => new Set(values).size === values.length;

function checkComponent({
  type,
  id = 1,
  content,
  custom_id,
  label,
  components = [],
  options = [],
  ...range
}: Component) {
  demand(Number.isInteger(id) && id >= 0 && id < 2 ** 31, "a component's id is a 32-bit integer");
  if (type === TEXT_DISPLAY) demandText(content, 4000, "a text display");
  if (type === BUTTON || type === MENU) demandText(custom_id, 100, "a custom_id");
  if (type === BUTTON) demandText(label, 80, "a button's label");
  if (type === ROW) {
    const most = components.every((child) => child.type === BUTTON) ? 5 : 1;
    demand(components.length > 0 && components.length <= most, "a row holds 1 to 5 buttons, or one menu");
  }
  if (type !== MENU) return;
  const { min_values = 1, max_values = 1 } = range;
  demand(
    min_values <= max_values && max_values <= options.length && options.length <= 25,
    "a menu holds up to 25 options",
  );
  demand(distinct(options.map(({ value }) => value)), "a menu's values differ");
  for (const option of options) for (const text of Object.values(option)) demandText(text, 100, "an option's text");
}

export function checkContent({
  content = "",
  flags = 0,
  components = [],
  embeds = [],
  attachments = [],
  nonce = "",
}: Content) {
  const all = flatten(components);
  all.forEach(checkComponent);
  demand(nonce.length <= 25, "a nonce takes up to 25 characters");
  demand(distinct(all.flatMap(({ custom_id }) => custom_id ?? [])), "custom_ids differ");
  demand(
    content.trim() || all.length || embeds.length || attachments.length || flags & LOADING,
    "a message is not empty",
  );
  if (flags & COMPONENTS_ONLY) {
    demand(!content && !embeds.length, "a message of components has no content or embeds");
    demand(all.length <= 40, "a message holds up to 40 components");
    demand(
      [...all.map((each) => each.content ?? "").join("")].length <= 4000,
      "components hold up to 4,000 characters",
    );
  } else {
    demand([...content].length <= 2000, "content takes up to 2,000 characters");
    demand(
      components.length <= 5 && components.every(({ type }) => type === ROW),
      "a plain message holds up to 5 rows",
    );
  }
}

const CODE = /(```.*?```|(?<!\\)`[^`]+`)/s;
const markdownOf = ({ content, components }: Content) =>
  [content, ...flatten(components).map((each) => each.content)].filter((text) => text) as string[];

/** As a reader sees it, with escapes undone. */
export function textOf(message: Content): string {
  const unescaped = markdownOf(message).map((markdown) =>
    markdown
      .split(CODE)
      .map((part, i) =>
        i % 2 ? part.replaceAll("\u200b", "") : part.replace(/^-# /gm, "").replace(/\\([^\w\s]|_)/g, "$1"),
      )
      .join(""),
  );
  const embedded = (message.embeds ?? []).flatMap(({ title, description }) => [title, description]);
  return [...unescaped, ...embedded].filter(Boolean).join("\n");
}

/** Ids, or "everyone" and "here". Without `allowed_mentions`, everything outside code notifies. */
export function pingsOf(
  message: Content,
  allowed: Content["allowed_mentions"] = { parse: ["users", "roles", "everyone"] },
) {
  const prose = markdownOf(message).flatMap((markdown) => markdown.split(CODE).filter((_, i) => i % 2 === 0));
  const found = (pattern: RegExp, kind: string, listed: string[] = []) =>
    [...prose.join("\n").matchAll(pattern)]
      .map(([, id]) => id)
      .filter((id) => allowed.parse?.includes(kind) || listed.includes(id));
  return {
    users: found(/<@!?(\d+)>/g, "users", allowed.users),
    roles: found(/<@&(\d+)>/g, "roles", allowed.roles),
    everyone: found(/@(everyone|here)/g, "everyone"),
  };
}
