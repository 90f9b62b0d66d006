import type { Entry, Event } from "../agent/log/events.ts";
import { fold } from "../agent/log/fold.ts";
import type { Input } from "../agent/log/inputs.ts";
import { emptyState, type Run, runOf, type State } from "../agent/log/state.ts";
import { textOf } from "../agent/messages.ts";
import { formatDollars } from "../base/money.ts";
import { oneLine } from "../base/text.ts";
import type { Session } from "../sessions/session.ts";
import { loadSettings } from "../settings/load.ts";
import { openStore } from "../store/open.ts";
import { findSession, sessionsToRead } from "./sessions-to-read.ts";
import { formatOf, printRows } from "./table.ts";

const DETAIL_LENGTH = 160;

/** `threadhand trace` only reads and takes no lock, so it works beside a running bot. */
export async function run(options: { config?: string; json?: boolean; csv?: boolean }, given: string): Promise<void> {
  const format = formatOf(options);
  const settings = await loadSettings({ config: options.config, role: "reader" });
  const store = await openStore(settings);
  try {
    const id = given.trim();
    const { session, run } = await findSession(sessionsToRead(store), id);
    // A message that joined a run is answered by that run.
    const shown = run && [run.id, run.joinedTo?.id];
    const steps = [];
    for await (const step of timelineOf(session)) if (!shown || shown.includes(step.run ?? "")) steps.push(step);

    const { channel, thread } = session.place;
    const start = steps[0]?.at ?? 0;
    if (format === "table") console.log(`Session ${session.id}: thread ${thread} in ${channel}\n`);
    const rows = steps.map(({ at, run, writer, data, detail }) => {
      const head = { at: new Date(at).toISOString(), ms: at - start, run: run ?? null, type: data.type };
      if (format === "table") return { ...head, detail };
      const row = { ...head, detail, session: session.id, channel, thread, writer };
      return format === "json" ? { ...row, data } : row;
    });
    await printRows(rows, format);
  } finally {
    await store.close();
  }
}

/** Each input and event with its run, which only the fold can tell. */
async function* timelineOf(session: Session) {
  const state = emptyState(session.id);
  for await (const { at, writer, inputs = [], events = [] } of session.log.read()) {
    for (const data of [...inputs, ...events]) {
      const part: Partial<Entry> = "actor" in data ? { inputs: [data] } : { events: [data] };
      const before = "actor" in data ? undefined : runOf(state, data);
      fold(state, { at, writer, ...part });
      const run = "actor" in data ? runOfInput(state, data) : (before ?? runOf(state, data));
      const detail = "actor" in data ? `${data.actor.name}: ${describeInput(data)}` : describeEvent(state, data);
      yield { at, writer, run: run?.id, data, detail: oneLine(detail, DETAIL_LENGTH) };
    }
  }
}

function runOfInput({ runs, cards, active }: State, input: Input): Run | undefined {
  const askedBy = (job: string | undefined) => runs.findLast((run) => run.input === job);
  if ("request" in input) return cards.get(input.request)?.run;
  if (input.type === "job") return askedBy(input.id) ?? active;
  if (input.type === "stop") return askedBy(input.job) ?? active;
  return undefined;
}

function describeInput(input: Input): string {
  if (input.type === "job") return input.job.type === "message" ? input.job.text : input.job.type;
  if (input.type === "vote") return `${input.approve ? "approves" : "denies"} ${input.request} ${input.reason ?? ""}`;
  return fieldsOf({ ...input, id: undefined, actor: undefined });
}

function describeEvent({ calls }: State, event: Event): string {
  switch (event.type) {
    case "run.started":
      return `${event.side ? "side run, " : ""}versions ${fieldsOf(event.versions)}`;
    case "model.started":
      return `${event.modelId} (${event.purpose})`;
    case "model.finished": {
      const { charge, failure, parts } = event;
      const cost = charge && (charge.cost === null ? "unpriced" : formatDollars(charge.cost));
      const called = parts.flatMap((part) => (part.type === "call" ? `calls ${part.name}` : []));
      return [cost, failure?.message, ...called, textOf(parts)].filter(Boolean).join(" · ");
    }
    case "tool.started":
      return `${calls.get(event.call)?.name} ${JSON.stringify(calls.get(event.call)?.args)}`;
    case "tool.finished":
      return `${calls.get(event.call)?.name} ${event.outcome}: ${event.output}`;
    case "request.opened":
      return fieldsOf({ ...event.request, expiresAt: undefined, fingerprint: undefined });
    default:
      return fieldsOf({ ...event, sideRun: undefined });
  }
}

/** The plain fields of a record, as `name=value`. */
const fieldsOf = (record: object): string =>
  Object.entries(record)
    .filter(([name, value]) => name !== "type" && !["object", "undefined"].includes(typeof value))
    .map(([name, value]) => `${name}=${value}`)
    .join(" ");
