import type { Field, FormValues } from "../base/form-text.ts";
import type { Place, Target } from "../base/place.ts";
import type { AudioPort } from "./audio.ts";
import type { NativeCommand } from "./command-options.ts";

export interface Attachment {
  name: string;
  mediaType: string;
  bytes: number;
  /** Whatever the adapter needs to download it. */
  source: string;
}

export interface ChatMessage extends Place {
  id: string;
  at: number;
  /** "self" is this bot; "bot" is any other app or webhook. `name` may be missing where it takes a look-up. */
  author: { id: string; name?: string; kind: "person" | "bot" | "self" };
  /** Further ids under which a bot that wrote it is known, such as its app's. */
  botIds?: string[];
  /** Plain text, less the mention of this bot, with whatever blocks, attachments or embeds say. */
  text: string;
  files: Attachment[];
  mentioned: boolean;
  direct: boolean;
  /** It mentions, or is a reply to, a person, group or app other than this bot. */
  addressesOthers?: boolean;
  /** The message that it is a reply to, where the platform shows that above it. */
  repliesTo?: Pick<ChatMessage, "id" | "author" | "text" | "files">;
  /** The title that a person gave its thread, as on a forum post. */
  title?: string;
  /** When it was last edited. An edited message is delivered again, under the same `id`. */
  editedAt?: number;
  /** In a history: how many replies its thread has. */
  replies?: number;
  /** In a history: messages just before this one were left out. */
  afterGap?: boolean;
}

/** `user` is a person's id. An `id` is the same on every delivery of one act, and differs between acts. */
export type Inbound =
  | ({ type: "message" } & ChatMessage)
  | ({ type: "command"; id: string; user: string; name: string; args: string; direct: boolean } & Target)
  | ({ type: "click"; id: string; user: string; channel: string; request: string } & Choice)
  /** "Ask Threadhand" was chosen in a message's menu. */
  | { type: "ask"; id: string; user: string; message: ChatMessage }
  | { type: "stop"; user: string; channel: string; message: string }
  /**
   * 👍 or 👎 on a message; without `rating`, it was taken back. `emoji` tells one person's reactions apart, as by skin
   * tone. Without `user`, everybody's were removed: those with that `emoji`, or all. `at` orders late deliveries.
   */
  | {
      type: "feedback";
      user?: string;
      channel: string;
      message: string;
      emoji?: string;
      rating?: "up" | "down";
      at?: number;
    }
  /** Without `thread`, a message that was only context cannot be found again, and stays searchable. */
  | { type: "deleted"; channel: string; message: string; thread?: string };

/** What a person did on a card. `choices` are indexes into the question's options. */
export interface Choice {
  action: Action;
  choices?: number[];
  text?: string;
}
export const ACTIONS = ["approve", "always", "deny", "answer"] as const;
export type Action = (typeof ACTIONS)[number];

/** Markdown pages, each within `limits.text`, for the eyes of the person who clicked or typed the command. */
export type Notice = string[];

/** Never rejects. It may take longer than a platform's deadline to acknowledge, so acknowledge first. */
export type Receive = (event: Inbound) => Promise<Notice | undefined>;

export type Control =
  | { type: "button"; label: string; action: Action; style?: "primary" | "danger" }
  /**
   * A button that asks for text in a dialog titled `prompt`, then sends the action with it. With `form`, the dialog may
   * show those fields, and send a line of `label: value` for each.
   */
  | { type: "text"; label: string; action: Action; prompt: string; form?: Field[] }
  /** Sends "answer": buttons for a few options, a menu for many. Labels may be long or alike, and are clipped to fit. */
  | { type: "options"; labels: string[]; multiple: boolean };

/** One message. It notifies those in `notify` and nobody else, whatever its text says. */
export interface View {
  /** Markdown, within `limits.text`. May be empty if there is a footer. */
  text: string;
  /** Shown below the text exactly as it is, within `limits.code`. */
  code?: { text: string; language: string };
  /** One quiet line of plain text, at most 300 characters. */
  footer?: string;
  /** Makes it a card. Controls carry `request`, an opaque id, and nothing else of value; a settled card has none. */
  card?: { request: string; controls: Control[] };
  /**
   * The ids of people, groups or roles to name before the text, in the way that notifies them. Such a view is one short
   * text that a push notification should show. It is posted once and never edited.
   */
  notify?: string[];
  /** More is coming. */
  live?: boolean;
  /** Its run has not ended, so 🛑 on it has an effect. */
  stoppable?: boolean;
  /** The id of the chat message that asked for its run. It is set while 🛑 on that message has an effect. */
  askedIn?: string;
}

export interface Upload {
  name: string;
  content: Uint8Array;
}

export type Operation = "open" | "post" | "edit" | "remove" | "upload" | "acknowledge" | "status" | "history";

/** At most `limit` calls under `key` in any `perMs`. */
export interface Rate {
  key: string;
  limit: number;
  perMs: number;
  /** The edit budget in which an open draft holds a place for its last edit. */
  scarce?: boolean;
}

/** What one message may hold, and how often the platform may be called. An adapter need state only `text`. */
export interface Limits {
  /** The longest `View.text`, by `measure`, that leaves room for a footer. */
  text: number;
  /** The length of markdown once the adapter has escaped it. Default: its length as it is. */
  measure(markdown: string): number;
  /**
   * The longest `View.code.text`, beside a `View.text` of 600 characters and a footer. Default: half of what those 600
   * leave of `text`.
   */
  code: number;
  /** The largest file that `upload` takes. Default: 50 MB, or 0 for an adapter without `upload`. */
  uploadBytes: number;
  /** Whether markdown tables are rendered. Default: false, which turns them into code blocks. */
  tables: boolean;
  /** It folds a settled card to a line by itself, so it is given the whole card. Default: false. */
  foldsCards?: boolean;
  /** The least time between two edits of one draft. Default: 1000. */
  frameMs: number;
  /** The budgets that a call counts against. Default: none, so only a "limited" error slows the calls down. */
  rates(operation: Operation, target: Target): Rate[];
}

export interface Person {
  id: string;
  name: string;
  timezone?: string;
  /** A full member here: not a guest, not from another organisation, and not a stranger in a Discord DM. */
  member: boolean;
  /** A Slack admin or owner, or a Discord member with Manage Server. */
  admin: boolean;
}

export interface ChannelFacts {
  name?: string;
  /** Anybody in the channel may have written it. */
  topic?: string;
  /** "public": every full member of its `communities` may read it. "direct": a DM, also of several people. */
  visibility: "public" | "private" | "direct";
  /** The Slack workspaces, or the Discord server, that it belongs to. */
  communities: string[];
}

/** The thread that a link leads to. `private` is as in `Adapter.isPrivate`. */
export type LinkedThread = Place & { private?: boolean };

/** Where a history ends: just before a time, or just before a message. */
export type Until = { at: number } | { message: string };

/**
 * How every adapter call fails.
 *
 * @example
 * if (response.status === 429) throw new PlatformError("limited", "Too many posts.", 30_000);
 */
export class PlatformError extends Error {
  override name = "PlatformError";
  /** Set when the thread cannot be written to, as when it is locked or deleted, though its channel may be. */
  threadless = false;
  constructor(
    /**
     * "limited": refused for now, see `retryAfterMs`. "passing": it may or may not have happened, and is worth another
     * try. "gone": the message no longer exists. "refused": trying again will not help; the message names the fix.
     */
    readonly kind: "limited" | "passing" | "gone" | "refused",
    message: string,
    readonly retryAfterMs = 1000,
  ) {
    super(message);
  }
}

/**
 * Translates for one platform. It never retries or waits out a limit: the pacer owns time. Each optional member says
 * what is lost without it.
 *
 * @example
 * const pager: Adapter = {
 *   platform: "pager",
 *   limits: { text: 4000 },
 *   start: async ({ receive }) => client.connect((page) => receive(toInbound(page))),
 *   person: async (id) => ({ id, name: await client.nameOf(id), member: true, admin: false }),
 *   post: (target, view) => client.send(target, view.text),
 *   edit: (_target, message, view) => client.replace(message, view.text),
 *   stop: () => client.close(),
 * };
 */
export interface Adapter {
  /** The prefix of its ids. */
  platform: string;
  limits: Pick<Limits, "text"> & Partial<Limits>;
  /** Whoever reaches it was let in already, so a `users` list that names nobody of this platform does not apply. */
  gated?: boolean;
  /** Every message there is for the bot, so help texts do not ask for a mention. */
  mentionless?: boolean;
  /** It acts on `View.notify`. Without it, no notification or reminder is posted. */
  notifies?: boolean;
  /** Its caller follows a run itself and then leaves, so the model is not offered `follow_up`. */
  screenless?: boolean;
  /** A DM is one conversation, but threads can be opened in it too. */
  threadsInDms?: boolean;
  /** Without it, `/voice` says that bots get no audio here. */
  audio?: AudioPort;

  /** Resolves once connected. */
  start(listener: Listener): Promise<void>;
  /** Throws if the look-up fails. With `fresh`, as for a click, nothing older than a few seconds is used. */
  person(user: string, channel: string, fresh?: boolean): Promise<Person>;
  /** `key`, at most 25 letters and digits, names this post for `find`. Resolves with the message's id. */
  post(target: Target, view: View, key: string): Promise<string>;
  /** Replaces the whole message, so repeating it is harmless. */
  edit(target: Target, message: string, view: View): Promise<void>;
  stop(): Promise<void>;

  /**
   * False while the connection is down or silent. Without it the platform always counts as connected: the health check
   * shows no outage, and messages that were sent during a long one are not looked for.
   */
  connected?(): boolean;
  /**
   * Whether the person is in one of these groups or roles; ids of another sort are ignored. Throws on failure. Without
   * it nobody is in a group, so `users` and `approvers` admit only the people whom they name. With
   * `forWording`, the answer gives no right, so it may be older.
   */
  inGroup?(user: string, groups: string[], channel: string, forWording?: boolean): Promise<boolean>;
  /** What a group or role is called, or undefined if the id is not one's. Without it, a group goes by its id. */
  groupName?(id: string, channel: string): Promise<string | undefined>;
  /**
   * The post with this key, attempted at `since` or later, if it landed. Without it, a post that was cut off by a crash
   * or a "passing" error is made again with the same key, and may show twice.
   */
  find?(target: Target, key: string, since: number): Promise<string | undefined>;
  /** Without it, a message that is no longer wanted stays, and `edit` reduces it to the footer "Removed.". */
  remove?(target: Target, message: string): Promise<void>;
  /** Without it the model cannot send files, and a call whose card needs an attachment to show all of it is refused. */
  upload?(place: Place, file: Upload, key: string): Promise<void>;
  /**
   * Oldest first: a thread with its root, or a channel's top level. The newest 200 at most, none before `since`. Without
   * it, the model does not see what a thread said before the bot came in, and messages sent while the bot was down are
   * lost.
   */
  history?(target: Target, since?: number, until?: Until): Promise<ChatMessage[]>;
  /** Without it, the sender and the model are told that each attachment could not be read. */
  download?(file: Attachment): Promise<AsyncIterable<Uint8Array>>;
  /** Makes the thread, on a platform where it must exist before a post. Harmless if it does. */
  open?(place: Place, title: string): Promise<void>;
  /** Shows that a message was received, as with a reaction. Without it, the first sign is the reply. */
  acknowledge?(place: Place, message: string): Promise<void>;
  /** Shows that the bot is at work, as by typing, until its next post there. Without it, the first sign is the reply. */
  showWorking?(target: Target): Promise<void>;
  /** Without it, that sign stays until it fades. */
  hideWorking?(target: Target): Promise<void>;
  /** How long that sign takes to fade. Default: 10 seconds. */
  workingMs?: number;
  /**
   * Whether a thread that just sent an event is hidden from some who read its channel. Without it no thread is, so a
   * reply that fails in a thread with a `threadless` error is posted in the channel.
   */
  isPrivate?(place: Place): boolean;
  /**
   * Throws if the look-up fails. With `fresh`, nothing older than a few seconds is used. Without it, the model is not told
   * the channel's name, and no channel counts as public.
   */
  channelFacts?(channel: string, fresh?: boolean): Promise<ChannelFacts>;
  /** The public channel of this lower-case name, where `near` is. Without it, the model must know a channel's id. */
  publicChannelNamed?(name: string, near: string): Promise<string | undefined>;
  /** Whether guests or other organisations can read a channel that is no DM. Throws on failure. Without it, they can. */
  hasOutsiders?(channel: string): Promise<boolean>;
  /** Whether the person can read a channel or thread; false for any DM. Throws on failure. Without it, nobody can. */
  canSee?(user: string, target: Target): Promise<boolean>;
  /** The platform's own link to a channel or thread, or to a message in it. Without it, nothing is linked. */
  linkTo?(target: Target, message?: string): string | undefined;
  /**
   * The thread that a link to any of its messages leads to, or undefined if it is no such link. The answer is the
   * platform's, whatever the link claims. Without it, the model cannot read a thread by its link.
   */
  threadAt?(link: string): Promise<LinkedThread | undefined>;
  /** Tells a person who may not decide a card what to do, where there is a better way than to ask somebody. */
  howToApprove?(approvers: string[] | undefined): string;
}

/** One line of a list, in plain text. `link` leads to `where`. */
export interface ListItem {
  title: string;
  detail: string;
  where?: string;
  link?: string;
}

/** A page that one person sees, in plain text. */
export interface Home {
  sections: { title: string; items: ListItem[]; note: string }[];
  notes: string[];
}

/** A card's form, and what one person has filled in so far. The adapter writes into `values`. */
export interface FormDraft {
  fields: Field[];
  values: FormValues;
}

export interface Listener {
  /** For a platform whose controls cannot carry a form. It is undefined once the card is settled. */
  form?(request: string, user: string): Promise<FormDraft | undefined>;
  /** For a platform that gives the bot a page for each person. `direct` is the channel of their DM with the bot. */
  home?(user: string, direct: string): Promise<Home>;
  receive: Receive;
  /** The native commands to offer. An adapter may ignore their options, and take one optional text. */
  commands: NativeCommand[];
  /** The connection is back after a gap in which events may have been lost. */
  reconnected(): void;
  /** The connection cannot come back, as with a revoked token. The bot exits with the error's message. */
  failed(error: Error): void;
}
