import { jsonLine } from "../adapters/terminal/text.ts";
import { describeFreeze, FreezeLog } from "../agent/permissions/freeze.ts";
import { oneLine, plural, showInvisible } from "../base/text.ts";
import { formatDuration } from "../base/units.ts";
import { dueKeys } from "../scheduler/due.ts";
import { MemoryLimiter } from "../scheduler/local/limiter.ts";
import { SessionIndex } from "../sessions/index/session-index.ts";
import { openCardsOf, type Summary } from "../sessions/index/summary.ts";
import { loadSettings } from "../settings/load.ts";
import { existingStoreFile, openStore } from "../store/open.ts";
import type { Store } from "../store/store.ts";
import { sessionsToRead } from "./sessions-to-read.ts";
import { printRows } from "./table.ts";

const TITLE_LENGTH = 60;
const INCOMPLETE =
  "Older threads are not all indexed yet, so their cards may be missing. The bot indexes them while it runs.";

const isoTime = (time: number | undefined) => (time === undefined ? null : new Date(time).toISOString());

/** A title is somebody's words, so it is given only where the whole channel can read them. */
function placeOf({ channel, channelName, thread, link, privacy }: Summary, title: string | undefined) {
  const isPrivate = privacy !== "channel";
  const where = { channel, channelName: (privacy !== "direct" && channelName) || null, thread, link: link ?? null };
  return { ...where, private: isPrivate, title: (!isPrivate && title) || null };
}

async function readStatus(store: Store, redis: string | undefined) {
  const sessions = sessionsToRead(store);
  const index = new SessionIndex({ store, sessions, limiter: new MemoryLimiter(), caughtUp: async () => {} });
  // The index lists a run only after some seconds, or once a worker has had it. Until then, a wake stands for it.
  const summaries = await index.unfinished(await dueKeys(store, redis, ["run", "index"]));
  const runs = [];
  for (const summary of summaries) {
    const isWorking = summary.runs.some(({ status }) => status === "running");
    const calls = isWorking ? [...((await sessions.open(summary.session))?.state.calls.values() ?? [])] : [];
    const underWay = calls.filter(({ startedAt, result }) => startedAt !== undefined && !result);
    for (const { id, status, requester, queuedAt, endedAt, title } of summary.runs) {
      if (endedAt !== undefined) continue;
      const tools = underWay.filter(({ run }) => run.id === id).map(({ name }) => name);
      const by = { id: requester.id, name: requester.name };
      runs.push({ id, status, tools, requester: by, since: queuedAt, ...placeOf(summary, title) });
    }
  }
  const cards = summaries.flatMap((summary) =>
    openCardsOf(summary).map(({ id, kind, run, requester, openedAt, expiresAt, title }) => ({
      id,
      kind,
      run,
      requester: { id: requester.id, name: requester.name },
      since: openedAt,
      expiresAt: isoTime(expiresAt),
      ...placeOf(summary, title),
    })),
  );
  const oldestFirst = (a: { since: number }, b: { since: number }) => a.since - b.since;
  return {
    freeze: await new FreezeLog(store).current(),
    runs: runs.sort(oldestFirst),
    cards: cards.sort(oldestFirst),
    complete: (await index.build.get("sessions"))?.done === true,
  };
}
type Status = Awaited<ReturnType<typeof readStatus>>;

function asJson({ freeze, runs, cards, complete }: Status): string {
  const dated = <T extends { since: number }>(row: T) => ({ ...row, since: isoTime(row.since) });
  return jsonLine({
    freeze: freeze
      ? {
          by: { id: freeze.by.id, name: freeze.by.name },
          since: isoTime(freeze.at),
          until: isoTime(freeze.until),
          reason: freeze.reason ?? null,
        }
      : null,
    runs: runs.map(dated),
    cards: cards.map(dated),
    complete,
  });
}

async function print({ freeze, runs, cards, complete }: Status, timezone: string): Promise<void> {
  const cellsOf = (row: Status["runs" | "cards"][number]) => ({
    age: formatDuration(Math.max(1000, Date.now() - row.since)),
    channel: row.channelName ? `${row.channel} #${row.channelName}` : row.channel,
    requester: row.requester.name,
    what: row.private ? "(private)" : oneLine(row.title ?? "", TITLE_LENGTH),
    link: row.link,
  });
  console.log(freeze ? showInvisible(describeFreeze(freeze, timezone)) : "No change freeze holds.");
  console.log(`\n${runs.length ? `${plural(runs.length, "unfinished run")}:` : "Nothing is running."}`);
  const runRows = runs.map((run) => ({
    run: run.id,
    status: run.status,
    tools: run.tools.join(", "),
    ...cellsOf(run),
  }));
  await printRows(runRows, "table");
  console.log(`\n${cards.length ? `${plural(cards.length, "open card")}:` : "No card is open."}`);
  await printRows(
    cards.map((card) => ({ card: card.id, kind: card.kind, ...cellsOf(card) })),
    "table",
  );
  if (!complete) console.log(`\n${INCOMPLETE}`);
}

/** `threadhand status` only reads and takes no lock, so it works beside a running bot. */
export async function run(options: { config?: string; json?: boolean }): Promise<void> {
  const settings = await loadSettings({ config: options.config, role: "reader" });
  // The wrong folder must not pass for a bot that has nothing to do.
  if (!settings.redis) existingStoreFile(settings.dataDir);
  const store = await openStore(settings);
  try {
    const status = await readStatus(store, settings.redis);
    if (options.json) console.log(asJson(status));
    else await print(status, settings.timezone);
  } finally {
    await store.close();
  }
}
