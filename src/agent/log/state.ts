import type { Nano } from "../../base/money.ts";
import type { FileRef } from "../../workspace/files.ts";
import type { Message } from "../messages.ts";
import type { Purpose } from "../meter.ts";
import type { ModelFailure } from "../models/model.ts";
import type { Checkpoint, ToolExtras } from "../tools/tool.ts";
import type { CardRequest } from "./card-request.ts";
import type { ApprovalSettings, Ending, EventOf, FrameRole, Outcome } from "./events.ts";
import type { Reaction } from "./feedback.ts";
import type { FollowUp } from "./follow-ups.ts";
import type { Actor, InputOf, ToFetch } from "./inputs.ts";
import { type Job, optionsOf } from "./job.ts";
import type { Wait } from "./wait.ts";

/** All that a session's log says, as `fold` builds it. Only the fold changes it. */
export interface State {
  session: string;
  lastAt: number;
  /** The zone in which the model reads times. Until the log names one, messages reach it without times and ids. */
  timezone?: string;
  /** Ids of the inputs taken so far. */
  seen: Set<string>;
  /** Ids of the people who have written here. */
  people: Set<string>;
  /** What was said in the thread since the model's last message. The model gets it with the next request. */
  pendingContext: Heard[];
  conversation: Conversation;
  runs: Run[];
  queue: Run[];
  /** The main run: the only one that may change anything. */
  active?: Run;
  /** The read-only runs that are at work beside it, or have outlasted it. */
  sideRuns: Run[];
  cards: Map<string, Card>;
  calls: Map<string, Call>;
  /** Those that are pending, the earliest first. */
  followUps: FollowUp[];
  /** The model that `/model` has picked. */
  model?: string;
  /** Rules from "Allow for this thread". */
  grants: string[];
  /** Everything that belongs on the screen, in the order it came up. */
  posts: Post[];
  spend: Spend;
}

/** One thing said in the thread. It names its author where that may be the next requester. */
export type Heard = string | { by: string; text: string };

export interface Spend {
  cost: Nano;
  tokens: number;
  calls: number;
  unpriced: number;
  estimated: boolean;
  simulated: boolean;
}

/** A run's reply, or one part of it: after a card is settled, the reply goes on in a new post below that. */
export interface ReplyPost {
  type: "reply";
  run: Run;
  /** The position of the part before it. */
  previous?: number;
  /** Set once a later part has taken over: the positions in the run's timeline that were finished by then. */
  finished?: Set<number>;
}

export type Post =
  | ReplyPost
  | { type: "card"; card: Card }
  /** While a notice has a `topic`, a later one of that topic may change it in place. */
  | { type: "notice"; text: string; topic?: string }
  | { type: "notification"; run: Run; notify: string[]; text: string }
  /** With `run`, the reply of that run moves below it. */
  | { type: "file"; file: FileRef; run?: Run };

export interface Conversation {
  /** Only appended to, until a compaction replaces the array. */
  messages: Message[];
  compactions: number;
  /** Path to the version last read or written. */
  reads: Map<string, string>;
  loadedTools: Set<string>;
  /** The topics of `frame.informed` that it has heard of. */
  informed?: Set<string>;
  /** The provider's own count of the first `messages`, which corrects our estimate. */
  measured?: { messages: number; tokens: number };
}

export interface Run {
  id: string;
  /** The id of the input that asked for it. */
  input: string;
  requester: Actor;
  job: Job;
  queuedAt: number;
  /** When its chat message was written, if one asked for it. */
  askedAt?: number;
  startedAt?: number;
  approvalSettings: ApprovalSettings;
  /** The version of the config that it started under. */
  config?: string;
  /** It cannot start until the gateway has fetched this. */
  toFetch?: ToFetch;
  /** The question that was open when its message came. Once fetched, the message is that question's answer. */
  answers?: CardOf<"question">;
  /** The card on which it was chosen, as a retry or a rollback. */
  offer?: CardOf<"offer">;
  /** It came while the thread had work, so it may get a side run. */
  whileBusy?: boolean;
  /** The run whose cards its message withdrew. */
  interrupts?: Run;
  /** Set on a side run. With `joins`, the main run reads its message too. */
  side?: { joins: boolean };
  /** The side runs of its own requester, whose messages its leader has yet to read. */
  unread: Run[];
  /** What side runs were asked and have answered, until its leader is told. */
  sideNotes: string[];
  /** The follow-up that it carries out. */
  followUp?: FollowUp;
  /** The thread's own model when it began. */
  threadModel?: string;
  /** Set on a message that became part of another run. */
  joinedTo?: Run;
  /** The inputs that joined this run. */
  joined: string[];
  /** No runner is working on it, and none died doing so. */
  parked: boolean;
  waiting?: string;
  crashes: number;
  /** Time spent working, which leaves out waiting for people. */
  workedMs: number;
  /** It was told to end, and waits only for work under way to stop. */
  halt?: { reason: Ending; detail: string; by?: string };
  end?: { reason: Ending; detail?: string; at: number };
  /** A message that asked for it, or joined it, was deleted, so it stops and nothing new is posted for it. */
  deleted?: boolean;
  /** Who stopped it after it had ended. Pages of its reply that are not posted yet stay out. */
  silencedBy?: Actor;
  /** The thumbs on its answer, the latest last. `feedbackOf` gives each person's rating. */
  reactions?: Reaction[];
  route?: { model?: string };
  /** What the thread had said when a runbook began. */
  context: string;
  pendingAudio: FileRef[];
  frames: Map<string, Frame>;
  cards: Card[];
  /** The cards that came after the newest part of its reply. */
  cardsBelow?: Card[];
  /** What its reply shows: the leader's words and everyone's calls. */
  timeline: (string | Call)[];
  todos: NonNullable<ToolExtras["todos"]>;
  modelCalls: number;
  /** The model that last answered. */
  model?: { name: string; id: string };
  spend: Spend;
}

export const ROOT = "root";

/** One agent at work within a run: the leader, a team member, a runbook step or its reviewer. */
export interface Frame {
  id: string;
  role: FrameRole;
  caller?: Call;
  /** The task that it was opened with; empty for the leader. */
  brief: string;
  /** It makes one given call, without a model. */
  fixed: boolean;
  conversation: Conversation;
  /** The calls of its last turn. */
  batch: Call[];
  /** Recordings that its calls gave, and that are not transcribed yet. */
  speech?: FileRef[];
  /** `lookAhead` has seen the batch. */
  lookedAhead: boolean;
  turns: number;
  /** How often it was sent back to work after answering. */
  followUps: number;
  pending?: { call: string; at: number; purpose: Purpose; model: string; modelId: string };
  /** The model that gave its last turn, which may be a fallback. */
  model?: string;
  /** The model calls that failed since its last turn. */
  failures: ModelFailure[];
  compactions: number;
  compactionFailures: string[];
  mustCompact: boolean;
  /** Its last turn, if that made no calls. */
  answer?: string;
  truncated?: boolean;
  /** What it submitted, where its role asks for structured output. */
  value?: unknown;
  end?: { reason: Ending; text: string };
  checkStartedAt?: number;
  check?: EventOf<"step.checked">;
  /** The requester wrote while a card was open, so no call of its batch may start. */
  interrupted?: boolean;
  /** The cost of its own model calls and its members'. */
  cost: Nano;
}

export interface Call {
  /** Our id, unique across the bot. */
  id: string;
  /** The provider's id, unique in the conversation. */
  wireId: string;
  name: string;
  args: unknown;
  run: Run;
  frame: Frame;
  /** The model reused the id of a call that it had just made. */
  repeated: boolean;
  parallel: boolean;
  approval?: CardOf<"approval">;
  question?: CardOf<"question">;
  member?: Frame;
  /** Of an inner call: the call during which it was asked for, and the name of the peer that asked. */
  caller?: Call;
  peer?: string;
  inner?: Call[];
  saved?: { peer: string; checkpoint: Checkpoint; resumable?: boolean };
  wait?: Wait;
  followUp?: FollowUp;
  ruling?: EventOf<"tool.started">["ruling"];
  startedAt?: number;
  /** The end of its output so far, while it runs. */
  progress?: { output: string; at: number; private?: boolean };
  result?: { outcome: Outcome; output: string; note?: string; at: number; image?: FileRef; moreImages?: FileRef[] };
}

export interface Card<Asked extends CardRequest = CardRequest> {
  id: string;
  request: Asked;
  run: Run;
  openedAt: number;
  approvers: Actor[];
  /** On a card with `requirements`: the positions of those that each approver counts for, by the approver's id. */
  countedFor?: Map<string, number[]>;
  /** For each approver whose click was checked against newer lists than the card's: those, by the approver's id. */
  checkedAgainst?: Map<string, InputOf<"vote">["requirements"]>;
  warnings?: Partial<Record<InputOf<"warning">["topic"], string>>;
  refusals: InputOf<"refusal">[];
  settlement?: Settlement;
  /** When a click settled it. */
  settledAt?: number;
}
export type CardOf<Kind extends CardRequest["kind"]> = Card<Extract<CardRequest, { kind: Kind }>>;

export interface Settlement {
  /** "raised": the cap of a budget card was raised in another thread. */
  result: "approved" | "denied" | "answered" | "expired" | "withdrawn" | "raised" | "undelivered";
  by: Actor[];
  /** The chosen options, in full. */
  picks?: string[];
  /** A typed answer, or the reason for a denial, a withdrawal or a failed delivery. */
  text?: string;
  granted?: string;
}

export const noSpend = (): Spend => ({ cost: 0, tokens: 0, calls: 0, unpriced: 0, estimated: false, simulated: false });

export const newConversation = (messages: Message[] = []): Conversation => ({
  messages,
  compactions: 0,
  reads: new Map(),
  loadedTools: new Set(),
});

export const emptyState = (session: string): State => ({
  session,
  lastAt: 0,
  seen: new Set(),
  people: new Set(),
  pendingContext: [],
  conversation: newConversation(),
  runs: [],
  queue: [],
  sideRuns: [],
  cards: new Map(),
  calls: new Map(),
  followUps: [],
  grants: [],
  posts: [],
  spend: noSpend(),
});

export const newFrame = (id: string, role: FrameRole, conversation: Conversation): Frame => ({
  id,
  role,
  brief: "",
  fixed: false,
  conversation,
  batch: [],
  lookedAhead: false,
  turns: 0,
  followUps: 0,
  failures: [],
  compactions: 0,
  compactionFailures: [],
  mustCompact: false,
  cost: 0,
});

/** Ids of runs, calls and cards start with their session's, so an id alone finds its log. */
export const sessionIdOf = (id: string): string => id.split("-", 1)[0] ?? id;

export const isKind = <Kind extends CardRequest["kind"]>(card: Card, kind: Kind): card is CardOf<Kind> =>
  card.request.kind === kind;

export const cardsOf = <Kind extends CardRequest["kind"]>(run: Run, kind: Kind): CardOf<Kind>[] =>
  run.cards.filter((card) => isKind(card, kind));

export const isOpen = (card: Card | undefined): boolean => card !== undefined && !card.settlement;

export const neededFor = ({ request }: Card): number => ("needed" in request ? request.needed : 1);

export const namesOf = (people: Actor[]): string => people.map(({ name }) => name).join(", ");

/** The runs that have started and not ended, the main run first. */
export const startedRuns = ({ active, sideRuns }: State): Run[] => (active ? [active, ...sideRuns] : sideRuns);

export const unfinishedRuns = (state: State): Run[] => [...startedRuns(state), ...state.queue];

/** The run that an event belongs to. Ask before the event is folded, unless it starts that run. */
export const runOf = ({ active, sideRuns }: State, { sideRun }: { sideRun?: string }): Run | undefined =>
  sideRun === undefined ? active : sideRuns.find(({ id }) => id === sideRun);

/** The calls of each frame's last turn, each after its inner calls. */
export const callsOf = (run: Run): Call[] =>
  [...run.frames.values()].flatMap((frame) => frame.batch).flatMap((call) => [...(call.inner ?? []), call]);

/** Who made a call, if not the leader. */
export const memberOf = ({ peer, frame }: Call): string | undefined => peer ?? frame.role.member;

/** The frame and those above it, nearest first. */
export const lineageOf = (frame: Frame): Frame[] => [frame, ...(frame.caller ? lineageOf(frame.caller.frame) : [])];

/** The card of the plan as it stands. The requester's message withdraws a plan, and the next one gets a new card. */
export const planCardOf = (run: Run): CardOf<"plan"> | undefined =>
  cardsOf(run, "plan").find(({ settlement }) => settlement?.result !== "withdrawn");

/** Whether the run may only look, because its plan is not approved yet. */
export const isPlanning = (run: Run): boolean =>
  Boolean(optionsOf(run.job).plan) && !cardsOf(run, "plan").some(({ settlement }) => settlement?.result === "approved");

/** The open Retry cards, and side runs' offers to queue. They outlive their runs. */
export const openOffers = ({ cards }: State): CardOf<"offer">[] =>
  [...cards.values()].filter((card): card is CardOf<"offer"> => isKind(card, "offer") && isOpen(card));

/** A Retry card of format 1 has no expiry of its own, so it gets its run's approval timeout. */
export const expiryOf = ({ request, run }: Card): number =>
  request.expiresAt ??
  (request.kind === "offer" && run.end ? run.end.at + run.approvalSettings.approvalTimeout : Number.POSITIVE_INFINITY);

export const acceptsClicks = (card: Card, at: number): boolean =>
  isOpen(card) && at < (card.request.expiresAt ?? Number.POSITIVE_INFINITY) && !(card.run.halt && !card.run.end);
