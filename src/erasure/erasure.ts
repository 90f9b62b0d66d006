import { removeAgentHomes } from "../agent/peers/acp/program.ts";
import { eraseLinks } from "../audit/erasures.ts";
import type { AuditTrail } from "../audit/trail.ts";
import { pause } from "../base/async.ts";
import { messageOf } from "../base/errors.ts";
import type { SessionIndex } from "../sessions/index/session-index.ts";
import type { Sessions } from "../sessions/sessions.ts";
import type { Header } from "../store/directory.ts";
import { Records } from "../store/log.ts";
import type { Store } from "../store/store.ts";
import type { Workspace } from "../workspace/workspace.ts";
import { filesOf, removeShare, sortWritten } from "./files.ts";
import type { Phrases } from "./phrases.ts";
import { recordsOf } from "./records.ts";
import { nameOf, type Subject } from "./subject.ts";
import { Findings, survey } from "./survey.ts";
import { type ErasedLog, erasedFrom, readThread, type ThreadLog, wordsIn } from "./thread-log.ts";
import { reindex, rewrite, workIn } from "./threads.ts";
import { WebChat } from "./web-chat.ts";

const ROUND_MS = 500;
/** How long it waits for work that may still write the words, and for a parked run to close its cards. */
const WAIT_MS = { writing: 60_000, stopping: 10_000 };

interface ErasureDeps {
  store: Store;
  sessions: Sessions;
  index: SessionIndex;
  audit: AuditTrail;
  dataDir: string;
  workspaces: {
    of(channel: string, session: string): Workspace;
    remove(channel: string, session: string, discard: boolean): Promise<string | undefined>;
    removeOwn(channel: string): Promise<void>;
  };
  /** Has a runner look at the session. */
  wake(session: string, channel: string): Promise<void>;
  /** False only if no process can be at work on the store. */
  mayBeRunning(): Promise<boolean>;
  /** Who is erasing, as the audit trail writes a person. */
  by: string;
}

/** One erasure of one subject. Use it once. */
export class Erasure {
  readonly #unfinished;
  readonly #webChat;
  /** Their session and input. */
  readonly #ownJobs = new Set<string>();
  readonly #threads = new Map<string, { header: Header; whole: boolean; messages: number; files: number }>();
  readonly #ended = new Set<string>();
  /** What was left on purpose. */
  readonly #kept = new Set<string>();
  /** What should have gone and has not. */
  readonly #problems = new Set<string>();

  constructor(
    private readonly deps: ErasureDeps,
    private readonly subject: Subject,
  ) {
    this.#unfinished = new Records(deps.store, "erasing", Findings);
    this.#webChat = new WebChat(deps.store, deps.sessions, subject);
  }

  /** Finds what there is and, with `confirmed`, erases it. It can be cut short at any point, and run again. */
  async run(confirmed: boolean) {
    const { deps, subject } = this;
    const name = nameOf(subject);
    const earlier = await this.#unfinished.get(name);
    const { findings, phrases, unreadable } = await survey(deps.sessions, subject, {
      threads: {},
      directChannels: [],
      ...earlier,
      said: [...(earlier?.said ?? []), ...(await this.#webChat.said())],
    });
    if (confirmed) {
      await this.#unfinished.set(name, findings);
      await this.#eraseThreads(findings, phrases, earlier !== undefined);
    } else {
      for (const id of Object.keys(findings.threads)) await this.#look(id, findings, phrases);
    }

    const { audit, memories, schedules, others } = await recordsOf(deps.store, subject, findings, phrases);
    const messages = await this.#webChat.erased(findings, phrases, this.#ownJobs);
    if (confirmed) {
      for (const change of [...memories, ...schedules, ...others]) await change();
      for (const message of messages) await this.#webChat.replace(message);
      for (const channel of findings.directChannels) await this.#trying(channel, deps.workspaces.removeOwn(channel));
      // The trail goes last, since it is what says whose the memories were.
      await eraseLinks(deps.store, deps.audit, audit.erased, {
        by: deps.by,
        of: { [subject.place ? "thread" : "user"]: name },
      });
      if (!this.#problems.size) await this.#unfinished.delete(name);
    }
    return {
      phrases,
      threads: this.#threads,
      ended: this.#ended.size,
      memories: memories.length,
      schedules: schedules.length,
      webMessages: messages.length,
      otherRecords: others.length,
      auditEntries: audit.erased.length,
      kept: [...this.#kept],
      problems: [...this.#problems, ...unreadable, ...audit.unreadable],
    };
  }

  /** A thread as it is and as it will be. */
  async #look(id: string, { threads }: Findings, phrases: Phrases) {
    const { whole = false, from = 0 } = threads[id] ?? {};
    const thread = await readThread(this.deps.sessions, id);
    if (!thread) return undefined;
    const { header } = thread;
    const erased = erasedFrom(thread, { user: whole ? undefined : (this.subject.user ?? ""), from, phrases });
    for (const { input } of erased.runs) this.#ownJobs.add(`${id}:${input}`);
    for (const { id } of erased.endings) this.#ended.add(id.slice(id.lastIndexOf(":")));
    const differs = erased.changed.length > 0 || erased.endings.length > 0 || erased.title !== header.title;
    if (differs && !this.#threads.has(id)) {
      const inputs = erased.changed.flatMap(([position]) => thread.entries[position]?.inputs ?? []);
      const messages = inputs.filter((input) => erased.own.has(input) && wordsIn(input).some(Boolean)).length;
      this.#threads.set(id, { header, whole, messages, files: filesOf(id, erased).attached.length });
    }
    return { thread, erased, whole, differs };
  }

  /** A run that is under way may write more, so each thread is gone over until nothing is left and nothing can come. */
  async #eraseThreads(findings: Findings, phrases: Phrases, resumed: boolean): Promise<void> {
    const { deps } = this;
    const rewrittenAt = new Map<string, number>();
    let [due, waitingSince] = [Object.keys(findings.threads), Number.POSITIVE_INFINITY];
    for (let round = 0; due.length; round++) {
      if (round) await pause(ROUND_MS);
      const waited = Date.now() - waitingSince;
      const running = await deps.mayBeRunning();
      const again: string[] = [];
      for (const id of due) {
        // Asked before the log is read, so that whatever this work writes as it ends is in that reading.
        const session = await deps.sessions.read(id);
        const work = running && session ? workIn(session, rewrittenAt.get(id) ?? 0) : undefined;
        const found = await this.#look(id, findings, phrases);
        if (!found) continue;
        const { thread, erased, whole } = found;
        const differs = found.differs || (resumed && !round);
        if (differs) {
          await this.#trying(id, this.#removeFiles(thread, erased, whole));
          await rewrite(deps, thread, erased);
          // A later model call has read the erased log.
          if (!rewrittenAt.has(id)) rewrittenAt.set(id, Date.now());
        }
        if (erased.endings.length || work?.isStopping || (resumed && !round))
          await deps.wake(id, thread.header.channel);
        if (!differs && !work?.mayWrite && !(work?.isStopping && waited < WAIT_MS.stopping)) continue;
        if (waited < WAIT_MS.writing) again.push(id);
        else this.#problems.add(`A run in session ${id} is still at work, or its worker is down.`);
      }
      due = again;
      waitingSince = Math.min(waitingSince, Date.now());
    }
    await reindex(deps, [...rewrittenAt.keys()], (id) => !findings.threads[id]?.whole);
  }

  async #removeFiles({ id, header: { channel } }: ThreadLog, erased: ErasedLog, whole: boolean): Promise<void> {
    const { workspaces, dataDir } = this.deps;
    const [workspace, files] = [workspaces.of(channel, id), filesOf(id, erased)];
    const { own, others } = await sortWritten(workspace, dataDir, files);
    if (own.length) await workspace.remove(own);
    await removeAgentHomes(dataDir, id);
    const goesWithThread = whole && workspace.root.endsWith(id);
    for (const path of goesWithThread ? [] : others) this.#kept.add(`${path} was written or edited by an erased run.`);
    const kept = whole ? await workspaces.remove(channel, id, true) : await removeShare(workspace, id, files);
    if (kept) this.#kept.add(`Session ${id}: ${kept}`);
  }

  /** A workspace that is out of reach holds up nothing else. */
  async #trying(owner: string, removal: Promise<void>): Promise<void> {
    await removal.catch((error) => this.#problems.add(`The files of ${owner} were not removed: ${messageOf(error)}`));
  }
}
