// What the server and the page say to each other. The page imports it, so it holds nothing that needs Node.
import type { Choice, Notice, View } from "../../channels/adapter.ts";

/** Two approvers beside the member, since the requester does not count where two approvals are needed. */
export const IDENTITIES = [
  { id: "web:approver", name: "Approver", admin: true },
  { id: "web:second-approver", name: "Second approver", admin: true },
  { id: "web:member", name: "Member", admin: false },
] as const;

export const BOT = { id: "web:threadhand", name: "Threadhand" } as const;

export const MOST_FILES = 10;

export const ID_PATTERN = /^[\w-]{1,64}$/;

export const RATINGS = ["up", "down"] as const;
type Rating = (typeof RATINGS)[number];

export interface Message {
  id: string;
  channel: string;
  /** Its own id, at the top level. */
  thread: string;
  at: number;
  author: string;
  /** A person's `text` is plain, and the bot's is markdown. */
  view: View;
  files: { name: string; mediaType: string; bytes: number }[];
  seen?: boolean;
  stoppedBy?: string[];
  /** By the id of whoever gave it. */
  ratings?: Record<string, Rating>;
}

/** A thread, as its channel shows it. */
export interface Summary {
  root: Message;
  replies: number;
  state: "waiting" | "working" | "idle";
  /** The message on which a stop ends what the thread is doing. */
  running?: string;
  /** The thread is an alert's, and the alert is over. */
  resolved: boolean;
  /** When the bot last posted in it, or 0. */
  lastPostAt: number;
}

/** By channel: how many threads wait for a decision, and when the bot last posted. */
export type Activity = Record<string, { waiting: number; lastPostAt: number }>;

export interface Site {
  /** Differs between stores, so that a browser keeps apart what it remembers of two installs at one address. */
  install: string;
  channels: string[];
  commands: { name: string; description: string }[];
  attachmentBytes: number;
  /** The channels that have a microphone button. */
  voice: string[];
  demo?: { starters: string[] };
}

/** Every connection begins with a snapshot and every update replaces by id, so a reconnect loses and doubles nothing. */
export type Update =
  | { type: "snapshot"; site: Site; channel: string; threads: Summary[]; older: boolean; messages: Message[] }
  | { type: "activity"; activity: Activity }
  | Change;

export type Change =
  | { type: "message"; message: Message }
  | { type: "summary"; summary: Summary }
  | { type: "removed"; channel: string; thread: string; id: string };

/** `id` is the page's own, and the same when it tries again. */
export type Said = { id: string; user: string; channel: string; thread?: string; text: string };
export type Clicked = { id: string; user: string; channel: string; request: string } & Choice;
export type Stopped = { user: string; channel: string; thread: string; message: string };
/** Without `rating`, it is taken back. */
export type Rated = Stopped & { rating?: Rating };

/** A call takes two requests: the bot makes a WebRTC offer, and the page answers it. Both are SDP. */
export type CallRequest = { user: string; channel: string; thread?: string };
export type CallOffer = { call: string; offer: string };
export type CallAnswer = { call: string; answer: string };

export interface Reply {
  /** Where the message landed, or the thread that a command opened. */
  thread?: string;
  notice?: Notice;
}

const isActive = ({ view }: Message): boolean => Boolean(view.live || view.card?.controls.length);

/** Whether a stop on this message of the bot's would end a run or withdraw a card. */
export const isUnfinished = (message: Message): boolean => isActive(message) || Boolean(message.view.stoppable);

/** The message that stands for what a thread is doing now. Requests that are queued come after it. */
export const runningIn = (messages: Message[]): Message | undefined =>
  messages.findLast(isActive) ?? messages.find(isUnfinished);

/** The command that `text` names, if the bot has it. Other text may begin with a slash too, as a path does. */
export function commandIn(text: string, commands: Site["commands"]): { name: string; args: string } | undefined {
  const [, word, args = ""] = /^\/(\S+)\s*([\s\S]*)$/.exec(text.trim()) ?? [];
  const command = commands.find(({ name }) => name === word?.toLowerCase());
  return command && { name: command.name, args };
}

/** With `broken`, the browser reached the bot but the WebRTC handshake failed, so another try may work. */
export type CallReply = Reply & { broken?: boolean };
