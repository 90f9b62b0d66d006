/** What a story can do and see on a chat platform. The Slack and Discord test servers both offer it. */

/** ana, ben and cy are members of `group`; dee is a plain member; root is an admin; guest is no full member. */
export type User = "ana" | "ben" | "cy" | "dee" | "root" | "guest" | "otherbot";

export interface Shown {
  id: string;
  /** An index into `channels`, or the user whose DM it is. */
  channel: number | User;
  thread: string | undefined;
  author: User | "self";
  /** Set if only this user sees it. */
  privateTo?: User;
  /** All that a reader sees, with the platform's escapes undone. */
  text: string;
  /** Labels of the live buttons and menu options. */
  controls: string[];
  files: { name: string; content: Buffer }[];
  reactions: string[];
  /** `performance.now()` at the bot's first reaction. */
  reactedAt?: number;
  /** Every state of the text, with `performance.now()` at the time. */
  history: { at: number; text: string }[];
  deleted: boolean;
}

type Emoji = "🛑" | "👍" | "👍🏽" | "👎";

export interface Saying {
  user?: User;
  channel?: number | User;
  thread?: string;
  /** "role" tags the bot's managed role, where the platform has one. Default: true, except in a DM. */
  mention?: boolean | "role";
  files?: { name: string; content: Buffer | string; type?: string }[];
  /** Puts the text only in attachments or embeds, as monitoring bots do. */
  rich?: boolean;
  /** On Discord, the thread that this starts is private. */
  private?: boolean;
  /** Backdates it. */
  at?: number;
  /** False: it is in the history, but no event is sent, as during downtime. */
  deliver?: boolean;
}

export interface Fault {
  on: "post" | "edit" | "upload" | "history" | "lookup" | "download" | "status";
  /** "error" is a 500, "landed" a 500 after the call took effect, "soft" Slack's `ok: false` (a 503 on Discord). */
  with: "error" | "landed" | "soft" | "forbidden" | { retryAfter: number };
  /** Default 1. */
  times?: number;
  /** Only calls whose body contains this. */
  containing?: string;
}

export interface Platform {
  name: "slack" | "discord";
  /** This platform's section of the config. */
  config: Record<string, unknown>;
  /** Ids as config spells them, such as `slack:C01`. There are ten channels. */
  channels: string[];
  users: Record<User, string>;
  group: string;
  messages: Shown[];
  calls: { at: number; method: string; kind: string; status: number }[];
  /** Each call that showed the bot as thinking or typing, or took that down. In a channel, it has no `thread`. */
  signs: { at: number; channel: string; thread: string | undefined; on: boolean }[];
  /** Whom the bot's messages notified. */
  pings: string[];
  /** Requests that the real service would refuse as malformed, and acknowledgements later than 3 s. */
  violations: string[];
  /** How often a bot has connected and become ready. */
  connections: number;

  say(text: string, how?: Saying): Shown;
  react(message: Shown, emoji: Emoji, user?: User): void;
  unreact(message: Shown, emoji: Emoji, user: User): void;
  /** Uses a control that the message has or once had, like a stale screen; `text` fills the dialog that it opens. */
  click(message: Shown, label: string, user: User, text?: string): Promise<void>;
  /** Opens a card's form, changes the fields with these labels, and sends it. */
  fill(message: Shown, user: User, changes: Record<string, string | string[]>): Promise<void>;
  /** Picks options, and confirms them where the platform needs that. */
  choose(message: Shown, labels: string[], user: User): Promise<void>;
  /** A native slash command. Its answer arrives in `messages`, with `privateTo`. */
  slash(name: string, args?: string, how?: Saying): Promise<void>;
  /** Chooses "Ask Threadhand" in the message's menu. */
  askAbout(message: Shown, user?: User): Promise<void>;
  /** Sends the message's events again. */
  redeliver(message: Shown): void;
  /** Sends the edit event that a link preview causes. */
  unfurl(message: Shown): void;
  edit(message: Shown, text: string, how?: Saying): void;
  delete(message: Shown): void;
  fail(fault: Fault): void;
  /** Forgets the faults that have not been used up. */
  endFaults(): void;
  dropSocket(): void;
  /** Leaves the present sockets open but mute. */
  silenceSocket(): void;
  close(): Promise<void>;
}
