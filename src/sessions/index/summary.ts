import { z } from "zod";
import type { CardRequest } from "../../agent/log/card-request.ts";
import { Ending, type Entry } from "../../agent/log/events.ts";
import { feedbackOf } from "../../agent/log/feedback.ts";
import { Actor, TRIGGER } from "../../agent/log/inputs.ts";
import { type Card, expiryOf, isOpen, type Run, unfinishedRuns } from "../../agent/log/state.ts";
import { splitDryRun } from "../../agent/tools/dry-run.ts";
import { head, oneLine } from "../../base/text.ts";
import type { Session } from "../session.ts";

const LATEST_RUNS = 20;
const TITLE_LENGTH = 120;

const RunSummary = z.object({
  id: z.string(),
  /** The start of its request. Empty once that message has been deleted. */
  title: z.string().optional(),
  requester: Actor,
  status: z.enum(["queued", "running", "waiting", ...Ending.options]),
  queuedAt: z.number(),
  endedAt: z.number().optional(),
  cost: z.number(),
  /** How many people rated its answer so, if any did. */
  up: z.number().optional(),
  down: z.number().optional(),
});
export type RunSummary = z.infer<typeof RunSummary>;

const OpenCard = z.object({
  id: z.string(),
  kind: z.string(),
  title: z.string(),
  run: z.string(),
  requester: Actor,
  openedAt: z.number(),
  expiresAt: z.number().optional(),
});
export type OpenCard = z.infer<typeof OpenCard>;

/** What a list shows of a session. It stays small however long the thread gets. */
export const Summary = z.object({
  session: z.string(),
  channel: z.string(),
  thread: z.string(),
  /**
   * "channel": whoever reads the channel can read it. "unknown" must be treated as "private": format 1 did not record
   * which threads are private.
   */
  privacy: z.enum(["channel", "private", "direct", "unknown"]),
  /** Empty once the message that it was taken from has been deleted. */
  title: z.string(),
  link: z.string().optional(),
  channelName: z.string().optional(),
  /** The ids of all who wrote or clicked here. */
  people: z.array(z.string()),
  startedAt: z.number(),
  lastAt: z.number(),
  cost: z.number(),
  runCount: z.number(),
  /** The unfinished runs, and the latest others. */
  runs: z.array(RunSummary),
  cards: z.array(OpenCard),
  /** The ids of the inputs whose chat messages were deleted. */
  deleted: z.array(z.string()),
  /** How many entries of the log it covers. */
  length: z.number(),
  text: z.object({
    /** The number of its first document. */
    first: z.number().optional(),
    /** The blocks that hold its documents. */
    blocks: z.array(z.number()),
    /** The positions of the last entries that have text. */
    latest: z.array(z.number()),
    /** The model calls under way that are no turns. */
    otherCalls: z.array(z.string()),
  }),
});
export type Summary = z.infer<typeof Summary>;

/** What only a platform can say of a thread whose header lacks it. */
export type ThreadFacts = { link?: string; private?: false };

/** Its cards that can still be decided. A Retry card of format 1 expires without an entry to say so. */
export const openCardsOf = ({ cards }: Summary): OpenCard[] =>
  cards.filter(({ expiresAt }) => expiresAt === undefined || Date.now() < expiresAt);

export const isUnfinished = (summary: Summary): boolean =>
  summary.runs.some(({ endedAt }) => endedAt === undefined) || openCardsOf(summary).length > 0;

function titleOf(request: CardRequest): string {
  switch (request.kind) {
    case "approval": {
      const { title, language } = request.preview;
      return language === "diff" ? title : `${title}: ${splitDryRun(request.preview).code}`;
    }
    case "question":
      return request.question;
    case "plan":
      return "Approve a plan";
    case "sign-off":
      return `Sign off: ${request.name}`;
    case "budget":
      return "Raise a budget";
    case "offer":
      return `Offer: ${request.options.map(({ label }) => label).join(" or ")}`;
  }
}

export const summariseCard = (card: Card): OpenCard => ({
  id: card.id,
  kind: card.request.kind,
  title: oneLine(titleOf(card.request), TITLE_LENGTH),
  run: card.run.id,
  requester: card.run.requester,
  openedAt: card.openedAt,
  expiresAt: Number.isFinite(expiryOf(card)) ? expiryOf(card) : undefined,
});

export const runStatusOf = ({ end, startedAt, parked }: Run): RunSummary["status"] =>
  end?.reason ?? (startedAt === undefined ? "queued" : parked ? "waiting" : "running");

export function askedFor({ job, followUp }: Run): string {
  switch (job.type) {
    case "message":
      return job.text;
    case "follow-up":
      return `Follow-up: ${followUp?.prompt ?? ""}`;
    case "compact":
      return "/compact";
    case "runbook":
      return job.menu ? "/run" : `/run ${job.runbooks[0]?.name}`;
  }
}

/** `deleted` is as in a summary. */
export function summariseRun(run: Run, deleted: string[] = []): RunSummary {
  const { id, input, requester, queuedAt, end, spend } = run;
  const title = deleted.includes(input) ? "" : oneLine(head(askedFor(run), 10 * TITLE_LENGTH), TITLE_LENGTH);
  const count = (rating: string) => feedbackOf(run).filter((each) => each.rating === rating).length || undefined;
  const ratings = { up: count("up"), down: count("down") };
  return { id, title, requester, status: runStatusOf(run), queuedAt, endedAt: end?.at, cost: spend.cost, ...ratings };
}

/** The part of a summary that the session's state gives. The rest stays as in `earlier`. */
export function summarise({ id, header, state, length }: Session, earlier?: Summary, facts?: ThreadFacts): Summary {
  const isPrivate = header.private ?? facts?.private;
  // A trigger's thread grows from a message in the channel.
  const isPublic = isPrivate === false || state.runs[0]?.requester.id.startsWith(TRIGGER);
  const latest = state.runs.slice(-LATEST_RUNS).filter(({ joinedTo }) => !joinedTo);
  return {
    session: id,
    channel: header.channel,
    thread: header.thread,
    privacy: header.direct ? "direct" : isPrivate ? "private" : isPublic ? "channel" : (earlier?.privacy ?? "unknown"),
    title: earlier?.title === "" ? "" : header.title,
    link: header.link ?? facts?.link ?? earlier?.link,
    channelName: header.channelName,
    people: [...new Set([...(earlier?.people ?? []), ...state.people])],
    startedAt: header.at,
    lastAt: state.lastAt,
    cost: state.spend.cost,
    runCount: state.runs.length,
    runs: [...unfinishedRuns(state).filter((run) => !latest.includes(run)), ...latest].map((run) =>
      summariseRun(run, earlier?.deleted),
    ),
    cards: [...state.cards.values()].filter(isOpen).map(summariseCard),
    deleted: earlier?.deleted ?? [],
    length,
    text: earlier?.text ?? { blocks: [], latest: [], otherCalls: [] },
  };
}

/** Adds to a summary what an entry says and the state does not keep. */
export function noteInputs(summary: Summary, { inputs = [] }: Entry, { state }: Session): void {
  for (const input of inputs) {
    if (!summary.people.includes(input.actor.id)) summary.people.push(input.actor.id);
    // A thread has the id of the channel's message that it grows from. A private thread grows from none.
    if (summary.privacy === "unknown" && input.id.endsWith(`:${summary.thread}`)) summary.privacy = "channel";
    if (input.type !== "deletion") continue;
    summary.deleted.push(input.job);
    if (input.job === state.runs[0]?.input) summary.title = "";
    const asked = state.runs.find((run) => run.input === input.job);
    for (const run of summary.runs) if (run.id === asked?.id) run.title = "";
  }
}
