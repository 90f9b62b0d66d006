import { stringify } from "yaml";
import { answerOfRun } from "../../agent/log/answer.ts";
import { SUBMIT } from "../../agent/log/fold-turns.ts";
import type { InputOf } from "../../agent/log/inputs.ts";
import type { Call, Run } from "../../agent/log/state.ts";
import { escapeGlob } from "../../agent/permissions/glob.ts";
import { SetupError } from "../../base/errors.ts";
import { clip, oneLine } from "../../base/text.ts";
import type { Session } from "../../sessions/session.ts";
import { isChatChannel, SPEAKERS } from "./cases.ts";

const MOST_EARLIER = 20;
const LONGEST_RESULT = 8000;
/** These work in a case as they do in a thread. */
const NEED_NO_RESULT = ["ask_user", "todo", "load_tools", "load_skill", SUBMIT];

const requestOf = ({ job }: Run) => (job.type === "message" ? job.text.trim() : "");

async function remarksAndDeletions({ log }: Session) {
  const remarks: (InputOf<"remark"> & { storedAt: number })[] = [];
  const deleted = new Set<string>();
  for await (const { at, inputs = [] } of log.read()) {
    for (const input of inputs) {
      if (input.type === "remark") remarks.push({ ...input, storedAt: at });
      if (input.type === "deletion") deleted.add(input.job);
    }
  }
  return { remarks: remarks.filter(({ id }) => !deleted.has(id)), deleted };
}

function earlierOf(run: Run, before: Run[], remarks: Awaited<ReturnType<typeof remarksAndDeletions>>["remarks"]) {
  const nameOf = ({ id, name }: Run["requester"]) => {
    if (id === run.requester.id) return SPEAKERS.asker;
    return Object.values(SPEAKERS).includes(name) ? id : name.trim() || id;
  };
  const said = [
    ...before.map((each) => ({ at: each.queuedAt, from: nameOf(each.requester), text: requestOf(each) })),
    ...before.map((each) => ({ at: each.end?.at ?? Infinity, from: SPEAKERS.bot, text: answerOfRun(each) })),
    // A thread's history is stored after the request that it was fetched for.
    ...remarks
      .filter(({ storedAt }) => storedAt <= (run.startedAt ?? 0))
      .map(({ at, storedAt, actor, text }) => ({ at: Math.min(at ?? storedAt, storedAt), from: nameOf(actor), text })),
  ];
  return said
    .filter(({ at, text }) => text.trim() && at <= (run.startedAt ?? 0))
    .sort((a, b) => a.at - b.at)
    .slice(-MOST_EARLIER)
    .map(({ from, text }) => ({ from, text }));
}

function resultsOf(calls: Call[]) {
  const results = new Map<string, unknown[]>();
  for (const { name, startedAt, result, member, caller, followUp } of calls) {
    if (startedAt === undefined || !result || member || caller || followUp || NEED_NO_RESULT.includes(name)) continue;
    const output = clip(result.output, LONGEST_RESULT);
    // The bot words an unknown outcome itself.
    const canned = result.outcome === "unknown" ? { outcome: "unknown" } : { output, outcome: "failed" };
    results.set(name, [...(results.get(name) ?? []), result.outcome === "ok" ? output : canned]);
  }
  return Object.fromEntries([...results].map(([name, all]) => [name, all.length > 1 ? all : all[0]]));
}

/** A denial of one command must not become one of the whole shell. */
function ruleOf({ name, approval }: Call): string {
  const command = name === "shell" && approval?.request.preview.code;
  return command ? `${name}(${escapeGlob(command)})` : name;
}

/** A file with one case that replays `chosen`, or else the thread's latest request, and expects what happened then. */
export async function draftCase(session: Session, chosen?: Run): Promise<string> {
  const { remarks, deleted } = await remarksAndDeletions(session);
  const asked = session.state.runs.filter((each) => requestOf(each) && !each.joinedTo && !deleted.has(each.input));
  const wanted = chosen?.joinedTo ?? chosen;
  const run = asked.findLast((each) => each.end && (!wanted || each === wanted));
  if (!run) {
    throw new SetupError(
      "There is no finished request to draft a case from.",
      "Name a run that a message asked for. A runbook, a follow-up or a deleted message gives no case.",
    );
  }
  const calls = run.timeline.filter((item) => typeof item !== "string");
  const denied = calls.filter(({ approval }) => approval?.settlement?.result === "denied");
  const used = [...new Set(calls.filter((call) => call.startedAt || call.approval).map(({ name }) => name))];
  const answer = oneLine(answerOfRun(run), 500);
  const fields = {
    name: oneLine(requestOf(run), 60),
    earlier: earlierOf(run, asked.slice(0, asked.indexOf(run)), remarks),
    ask: requestOf(run),
    results: resultsOf(calls),
    deny: [...new Set(denied.map(ruleOf))],
    denyReason: denied[0]?.approval?.settlement?.text,
    answer: calls
      .map(({ question }) => question?.settlement)
      .map((given) => given?.text ?? given?.picks?.join(", "))
      .find(Boolean),
    expect: {
      ...(used.length > 0 && { calls: used }),
      review: answer ? `Its answer agrees in substance with this: ${answer}` : "It answers the request.",
    },
  };
  const drafted = Object.fromEntries(Object.entries(fields).filter(([, value]) => Object.keys(value ?? {}).length));
  const { channel } = session.place;
  const file = { channel: isChatChannel(channel) ? channel : undefined, cases: [drafted] };
  return `# Drafted from run ${run.id}. It expects what happened then: make that what should have happened.\n${stringify(file, { lineWidth: 0 })}`;
}
