import { oneLine } from "../../base/text.ts";
import { followUpMessage } from "../log/follow-ups.ts";
import { type Call, type Frame, namesOf, planCardOf, ROOT, type Run, type State } from "../log/state.ts";
import type { Message } from "../messages.ts";
import { tokensIn } from "../models/estimate.ts";
import { requestOf } from "./thread-context.ts";
import { excerpt } from "./transcript.ts";

const MOST_DECISIONS = 20;

/** What must outlast a compaction whatever the summariser writes, in about `tokens`. `kept` stays in the history. */
export function factsOf(state: State, run: Run, frame: Frame, kept: readonly Message[], tokens: number): string {
  const work = excerpt(workOf(state, run, frame, kept).join("\n"), tokens * 0.6);
  const decisions = decisionsOf(state, frame).slice(-MOST_DECISIONS);
  while (decisions.length && tokensIn([...decisions, work].join("\n")) > tokens) decisions.shift();
  return [...(decisions.length ? ["Recorded decisions:", ...decisions] : []), work].join("\n").trim();
}

function decisionsOf({ calls, runs }: State, { conversation }: Frame): string[] {
  const reset = runs.findLastIndex(
    ({ job, end }) => job.type === "compact" && job.forget && end?.reason === "completed",
  );
  const remembered = new Set(runs.slice(reset + 1));
  const describe = ({ name, args, approval, result }: Call) => {
    const { result: verdict, by = [] } = approval?.settlement ?? {};
    if (!by.length) return [];
    return `${name} ${oneLine(JSON.stringify(args ?? {}), 80)}: ${verdict} by ${namesOf(by)}, outcome ${result?.outcome}`;
  };
  return [...calls.values()]
    .filter(({ frame, run }) => frame.conversation === conversation && remembered.has(run))
    .flatMap(describe);
}

function workOf(state: State, run: Run, frame: Frame, kept: readonly Message[]): string[] {
  const job = frame.id === ROOT && run.job.type === "message" ? run.job : undefined;
  const brief = frame.id === ROOT && run.followUp ? followUpMessage(run, state.timezone) : frame.brief;
  const request = job ? requestOf(state, run, job.text, job.files) : brief;
  if (!request || kept.some((message) => message.role === "user" && message.text.startsWith(request))) return [];
  const open = job ? run.todos.filter(({ status }) => status !== "done") : [];
  return [
    "You are still working on this:",
    request,
    ...(job?.plan ? [planOf(run)] : []),
    ...open.map(({ text }) => `Still to do: ${oneLine(text, 120)}`),
  ];
}

function planOf(run: Run): string {
  const card = planCardOf(run);
  if (!card?.settlement) return "[Only read-only tools work for now. Answer with a plan alone, as numbered steps.]";
  return `[${namesOf(card.settlement.by)} approved this plan. Carry it out.]\n${card.request.text}`;
}
