import { existsSync } from "node:fs";
import { join } from "node:path";
import { pino } from "pino";
import { PLATFORMS } from "../adapters/platforms.ts";
import { openWorkspaces } from "../app/workspaces.ts";
import { AuditTrail } from "../audit/trail.ts";
import { SetupError } from "../base/errors.ts";
import { platformOf } from "../base/place.ts";
import { plural } from "../base/text.ts";
import { Erasure } from "../erasure/erasure.ts";
import { filesQuoting } from "../erasure/files.ts";
import { findThread, nameOf, type Subject } from "../erasure/subject.ts";
import { wakePrefix } from "../scheduler/local/pending.ts";
import { localScheduler } from "../scheduler/local.ts";
import { SessionIndex } from "../sessions/index/session-index.ts";
import { idProblem, PlatformId } from "../settings/ids.ts";
import { loadSettings, type Settings } from "../settings/load.ts";
import { isAnyLockHeld, lockFolder, signalHolder } from "../store/lock.ts";
import { existingStoreFile, openStore, storeFile } from "../store/open.ts";
import { purge } from "../store/purge.ts";
import { operator } from "./operator.ts";
import { sessionsToRead } from "./sessions-to-read.ts";

const LISTED_THREADS = 50;

interface Options {
  config?: string;
  user?: string;
  thread?: string;
  yes?: boolean;
}

/** `threadhand erase` works beside a running bot, or without one. */
export async function run({ config, user, thread, yes = false }: Options): Promise<number> {
  if (!(user ?? thread)?.trim()) throw new SetupError("Say what to erase.", "Add --user ID or --thread ID.");
  const person = user === undefined ? undefined : personOf(user);
  const settings = await loadSettings({ config, role: "reader" });
  const { redis, dataDir } = settings;
  // The wrong folder must not pass for one that holds nothing of the person.
  if (!redis) existingStoreFile(dataDir);
  const log = pino({ level: "silent" });
  const unlock = yes && !redis ? await lockFolder(dataDir, "erase") : undefined;
  const store = await openStore(settings);
  const scheduler = redis
    ? await (await import("../scheduler/redis.ts")).redisScheduler(redis, { log })
    : localScheduler(store, { log });
  const { limiter } = scheduler;
  const containers = scheduler.queue("container");
  const workspaces = await openWorkspaces(
    { settings, onChange: () => () => {} },
    // The upkeep of containers stays the bot's job.
    { store, limiter, log, queue: Object.assign(containers, { serve: async () => {} }) },
  );
  try {
    const sessions = sessionsToRead(store);
    const audit = new AuditTrail(store);
    const subject: Subject = person
      ? { user: person }
      : { place: await findThread(String(thread).trim(), sessions, audit) };
    const erasure = new Erasure(
      {
        store,
        sessions,
        audit,
        dataDir,
        workspaces,
        index: new SessionIndex({ store, sessions, limiter, caughtUp: async () => {} }),
        by: operator(),
        mayBeRunning: async () => Boolean(redis) || isAnyLockHeld(dataDir, "erase"),
        async wake(session, channel) {
          // A sidecar's threads are not the bot's to run.
          if (!PLATFORMS.some(({ name }) => name === platformOf(channel))) return;
          if (redis) return scheduler.queue("run").wake(session);
          await store.set(wakePrefix("run") + session, true);
          await signalHolder(dataDir, "bot");
        },
      },
      subject,
    );
    const report = await erasure.run(yes);
    if (yes) {
      await purge(settings).catch((error) => {
        if (!(error instanceof SetupError)) throw error;
        report.problems.push(error.message);
      });
      for (const folder of ["workspaces", "threads"])
        for await (const path of filesQuoting(join(dataDir, folder), report.phrases))
          report.kept.push(`${path} holds some of the words.`);
    }
    console.log(describe(report, subject, yes, settings));
    return yes && report.problems.length ? 1 : 0;
  } finally {
    await workspaces.remotes?.close();
    await scheduler.close();
    await store.close();
    unlock?.();
  }
}

function personOf(given: string): string {
  const { data: id, error } = PlatformId.safeParse(given);
  const problem = id ? idProblem(id) : error?.issues[0]?.message;
  if (!id || problem) throw new SetupError(`${given} is not a person's id.`, problem ?? "");
  return id;
}

function describe(report: Awaited<ReturnType<Erasure["run"]>>, subject: Subject, done: boolean, settings: Settings) {
  const threads = [...report.threads];
  const total = (key: "messages" | "files") => threads.reduce((sum, [, thread]) => sum + thread[key], 0);
  const counted = (count: number, one: string, many = `${one}s`) =>
    count ? [`${count} ${count === 1 ? one : many}`] : [];
  const section = (heading: string, lines: string[]) =>
    lines.length ? [[heading, ...lines.map((line) => `  ${line}`)].join("\n")] : [];
  const removed = [
    ...(threads.length
      ? [
          `${plural(total("messages"), "message")} in ${plural(threads.length, "thread")}, with answers, quotations, titles and index entries`,
        ]
      : []),
    ...threads
      .slice(0, LISTED_THREADS)
      .map(
        ([id, { header, whole }]) =>
          `  ${id}  ${header.channel}  ${header.thread}  ${whole ? "all of it" : "others' words stay"}`,
      ),
    ...(threads.length > LISTED_THREADS ? [`  and ${threads.length - LISTED_THREADS} more`] : []),
    ...counted(total("files"), "attached file"),
    ...counted(report.memories, "memory", "memories"),
    ...counted(report.schedules, "schedule"),
    ...counted(report.ended, "unfinished run, offer or follow-up", "unfinished runs, offers or follow-ups"),
    ...counted(report.webMessages, "message of the local chat", "messages of the local chat"),
    ...counted(report.otherRecords, "freeze reason or alert summary", "freeze reasons or alert summaries"),
    ...counted(report.auditEntries, "audit entry's arguments and reasons", "audit entries' arguments and reasons"),
  ];
  const oldStore = storeFile(settings.dataDir);
  const name = `${subject.place ? "the thread " : ""}${nameOf(subject)}`;
  return [
    ...(removed.length
      ? section(`${done ? "Erased" : "This would erase"}, of ${name}:`, removed)
      : [`No text of ${name} is stored.`]),
    "Amounts stay in the ledger and decisions in the audit trail, with people's names and ids.",
    ...section("Left for you to look at:", report.kept),
    ...section("It cannot reach:", [
      "the chat platform's own messages and files, which the bot can read again",
      "backups, and snapshots of the disk",
      "what was sent to the models' providers, to MCP servers, to other agents and by tools",
      "the bot's logs, traces and exported reports",
      "commits, and files that have become part of the team's work",
      "retellings in other words, in other people's answers",
      ...(settings.redis ? ["the files of Redis's replicas"] : []),
      ...(settings.redis && existsSync(oldStore) ? [`${oldStore}, the store from before Redis`] : []),
    ]),
    ...section(done ? "NOT FINISHED. Mend this, then run the command again:" : "It would not finish:", report.problems),
    ...(done ? [] : ["Nothing was changed. Add --yes to erase, which cannot be undone."]),
  ].join("\n\n");
}
