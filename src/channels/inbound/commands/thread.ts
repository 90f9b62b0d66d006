import { pendingMessages } from "../../../agent/context/thread-context.ts";
import type { Ending } from "../../../agent/log/events.ts";
import { settersIn } from "../../../agent/log/follow-ups.ts";
import { isOpen, openOffers, type State } from "../../../agent/log/state.ts";
import { escapeMarkdown, inlineCode } from "../../../base/markdown.ts";
import { bareId } from "../../../base/place.ts";
import { oneLine, plural, showInvisible } from "../../../base/text.ts";
import { formatSpend } from "../../../ledger/spend.ts";
import type { Inbox } from "../../../sessions/inbox.ts";
import type { PacedAdapter } from "../../outbound/paced-adapter.ts";
import { summaryOf } from "../../outbound/views/card.ts";
import { lines } from "../../outbound/views/lines.ts";
import { activityOf, modelLabel } from "../../outbound/views/reply.ts";
import { outputBlockOf } from "../../outbound/views/running.ts";
import type { Policy } from "../../policy.ts";
import type { Admission } from "../admission.ts";
import { type IsPosting, stoppableRun, stopRun } from "../stops.ts";
import type { ThreadOpener } from "../thread-opener.ts";
import { type Command, needsThread } from "./command.ts";

const ENDINGS: Record<Ending, string> = {
  completed: "completed",
  stopped: "was stopped",
  failed: "failed",
  limit: "reached its step limit",
  budget: "ran out of budget",
};

const STOP_FROM_OUTSIDE = "To stop a run that is shown in the channel or in another thread, react 🛑 to its request.";

function describe(state: State, policy: Policy): string {
  const { active, queue, runs, grants, spend } = state;
  const last = runs.findLast(({ end }) => end);
  const waiting = active?.cards.filter(isOpen).flatMap((card) => summaryOf(card) || []) ?? [];
  const answeredBy = runs.map(modelLabel).findLast(Boolean);
  const status = lines([
    active
      ? `**${escapeMarkdown(activityOf(state, active))}** · run ${inlineCode(active.id)} for ${escapeMarkdown(active.requester.name)}`
      : `**Idle.**${last ? ` The last run, ${inlineCode(last.id)}, ${ENDINGS[last.end?.reason ?? "completed"]}.` : ""}`,
    ...waiting,
    ...state.sideRuns.map(
      ({ id, requester }) => `Side run ${inlineCode(id)} is answering ${escapeMarkdown(requester.name)}.`,
    ),
    ...openOffers(state).map(({ request }) => `⏸ Needs a decision: ${escapeMarkdown(oneLine(request.text, 200))}`),
    queue.length > 0 && `${plural(queue.length, "request")} queued.`,
    ...state.followUps.map(
      ({ due, run, prompt }) =>
        `⏰ ${escapeMarkdown(`Follow-up at ${due} for ${run.requester.name}: ${oneLine(prompt, 200)}`)}`,
    ),
    state.followUps.length > 0 &&
      "🛑 here cancels all follow-ups, and on a request or its answer only those of that one.",
    `Mode ${inlineCode(policy.mode)}, model ${inlineCode(state.model ?? active?.route?.model ?? policy.model)}.`,
    answeredBy && `Last answered by ${escapeMarkdown(answeredBy)}.`,
    grants.length > 0 && `Allowed for this thread: ${grants.map((rule) => inlineCode(showInvisible(rule))).join(", ")}`,
    spend.calls > 0 && `Spent here: ${formatSpend(spend)} in ${plural(spend.calls, "call")}.`,
  ]);
  return [status, active && outputBlockOf(active)].filter(Boolean).join("\n\n");
}

interface ThreadCommandDeps {
  inbox: Inbox;
  admission: Admission;
  threadOpener: ThreadOpener;
  isPosting: IsPosting;
  pacedAdapterOf(channel: string): PacedAdapter;
}

/** The commands that act on the thread they are typed in. */
export const threadCommands = ({
  inbox,
  admission,
  threadOpener,
  isPosting,
  pacedAdapterOf,
}: ThreadCommandDeps): Command[] => [
  {
    name: "stop",
    description: "Stop the run in this thread, like reacting 🛑",
    immediate: true,
    bare: true,
    async run({ id, actor, direct, session, overtaken }) {
      if (!session) return `${needsThread("stop")} ${STOP_FROM_OUTSIDE}`;
      // The request that it means may still be on its way into the log.
      if (!(await stoppableRun(session, undefined, isPosting))) await overtaken;
      const run = await stoppableRun(session, undefined, isPosting);
      // With no run under way, it also cancels all that the thread has left for later.
      const setters = run && !run.end ? [] : settersIn(session.state);
      const [first, ...others] = new Set([run ?? [], setters].flat());
      if (!first)
        return `Nothing is running here.${session.state.runs.length || direct ? "" : ` ${STOP_FROM_OUTSIDE}`}`;
      for (const other of others) await stopRun(inbox, session, other, actor);
      await stopRun(inbox, session, first, actor, id);
      return undefined;
    },
  },
  {
    name: "status",
    description: "Show what this thread is doing or waiting for",
    immediate: true,
    run: async ({ session, policy }) => (session ? describe(session.state, policy) : needsThread("status")),
  },
  {
    name: "compact",
    usage: "[focus]",
    options: [{ name: "focus", description: "What the summary must keep" }],
    description: "Summarise this thread to free the model's context",
    run: async ({ session, args }) =>
      session ? { type: "compact", focus: args, forget: false } : needsThread("compact"),
  },
  {
    name: "reset",
    description: "Clear what the model remembers of this thread",
    run: async ({ session }) =>
      session ? { type: "compact", focus: "", forget: true, forgetPending: true } : needsThread("reset"),
  },
  {
    name: "fork",
    description: "Continue from here in a new thread",
    async run({ id, actor, channel, direct, session, access, policy }) {
      if (!session) return needsThread("fork");
      const hasThreads = session.header.direct && pacedAdapterOf(channel).adapter.threadsInDms;
      if (session.place.thread === bareId(channel) && !hasThreads)
        return "This conversation has no threads to fork into.";
      if (session.header.private) return "This thread is private and a fork would not be, so it cannot be forked.";
      await admission.admit(actor);
      const messages = [...session.state.conversation.messages];
      // Calls that have no results yet stay behind, with their cards.
      const last = messages.at(-1);
      if (last?.role === "assistant" && last.parts.some(({ type }) => type === "call")) messages.pop();
      messages.push(...pendingMessages(session.state, actor));
      const { title } = session.header;
      const opening = `${escapeMarkdown(actor.name)} forked “${escapeMarkdown(title)}”.`;
      const fork = await threadOpener.open(channel, `${channel}:${id}`, opening, `Fork of ${title}`);
      const files = policy.isolate === "thread" ? ", but its edits and attachments stay in its own workspace" : "";
      const text = `I remember the old thread up to the fork${files}. ${direct || !access.needsMention ? "Write" : "Mention me"} here to go on.`;
      await inbox.submit(fork, [
        { type: "fork", id: "fork", actor, messages },
        { type: "notice", id: "forked", actor, text },
      ]);
      return "Forked into a new thread in this channel. This one stays as it was.";
    },
  },
];
