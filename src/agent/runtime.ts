import type { Logger } from "pino";
import type { Wakeup } from "../base/async.ts";
import type { Limiter } from "../base/limiter.ts";
import type { Redactor } from "../base/redact.ts";
import type { Header } from "../store/directory.ts";
import type { RemoteSettings } from "../workspace/settings.ts";
import type { Workspace } from "../workspace/workspace.ts";
import type { Middleware, RunInfo } from "./hooks.ts";
import type { ApprovalSettings, Event } from "./log/events.ts";
import type { Frame, Run, State } from "./log/state.ts";
import type { Meter } from "./meter.ts";
import type { Model } from "./models/model.ts";
import type { Peer } from "./peers/peer.ts";
import type { Freeze } from "./permissions/freeze.ts";
import type { PermissionSettings } from "./permissions/settings.ts";
import type { MemberSettings } from "./team.ts";
import type { AnyTool } from "./tools/toolbox.ts";

/** This runner may write no more: another has taken the session over, or the process is going down. */
export class Superseded extends Error {
  override name = "Superseded";
}

/** One runner's access to a session's log. Its calls wait out a store fault, and reject only with Superseded. */
export interface Journal {
  readonly state: State;
  /** The previous runner was in another process, or threw. A run that it did not park then counts as crashed. */
  readonly inherited: boolean;
  /** Notified when there may be something new to read. */
  readonly wakeup: Wakeup;
  sync(): Promise<void>;
  /** Appends the events as one entry. If an input gets there first, `decide` is asked again. False if there were none. */
  commit(decide: () => Event[]): Promise<boolean>;
}

/** What one channel gives its agents. */
export interface AgentSetup {
  policy: PermissionSettings &
    ApprovalSettings & {
      model: string;
      approvers?: string[];
      maxSteps: number;
      shellTimeout: number;
      inspect: string[];
      sandbox: string;
      network: boolean;
      remote?: RemoteSettings;
      disable: string[];
      router?: { model: string; among: string[] };
      transcription?: string;
    };
  workspace: Workspace;
  workspaceWatch?: {
    /** Lets other threads know that a run works in the workspace. */
    used(run: string, changes: boolean): Promise<void>;
    /** When another thread was last at work there, and when its files were lost with their container. */
    news(): Promise<{ otherAt?: number; lostAt?: number }>;
  };
  members: Record<string, MemberSettings>;
  /** With those that are disabled, whose tasks may have to be cancelled. */
  peers: Record<string, Peer>;
  models: ReadonlyMap<string, Model>;
  /** The names of those that `/model` may pick. */
  modelChoices: string[];
  tools(): Promise<AnyTool[]>;
  systemPrompt(session: string): Promise<string>;
  /** The versions of the bot and of its config, which each run records. */
  versions: Record<string, string>;
  toolOutputBytes: number;
  concurrentRuns: number;
}

/** Everything that the loop uses for one session. */
export interface Runtime {
  channel: string;
  /** What the gateway recorded of the thread when the bot joined it. */
  header: Header;
  /** As it was when the task began. */
  setup: AgentSetup;
  /** The ids of all who could approve in this thread, where that is known without asking the platform. */
  approvers?: string[];
  /** Those two as the config has them now. They stay the same objects until it changes. */
  configured(): Pick<Runtime, "setup" | "approvers">;
  /** The change freeze that holds now. It waits out a store fault. */
  freeze(): Promise<Freeze | undefined>;
  journal: Journal;
  meter: Meter;
  limiter: Limiter;
  redactor: Redactor;
  middleware: readonly Middleware[];
  log: Logger;
  /** Shows more of an answer that is being written. */
  draft(call: string, offset: number, text: string): void;
  /** Aborts when the process begins to stop. Nothing new starts, and work under way may finish. */
  shutdownStarted: AbortSignal;
  /** Aborts when the grace period is over. Work under way must end. */
  shutdownDeadline: AbortSignal;
}

/** A task's view of the runtime. */
export interface TaskContext extends Runtime {
  run: Run;
  /** Ends work under way. It aborts when the run is stopped, or at the shutdown deadline. */
  workSignal: AbortSignal;
  /** Ends a wait for work that has not begun. It aborts with `workSignal`, and as soon as shutdown starts. */
  waitSignal: AbortSignal;
  /** Notified when a task has ended, or the run's driver has committed all that was due. */
  moved: Wakeup;
}

export const infoOf = ({ channel, journal }: Runtime, run: Run, frame?: Frame): RunInfo & { member?: string } => ({
  run: run.id,
  session: journal.state.session,
  channel,
  requester: run.requester,
  member: frame?.role.member,
});

export const otherApproversOf = ({ approvers }: Pick<Runtime, "approvers">, run: Run): number | undefined =>
  approvers?.filter((id) => id !== run.requester.id).length;

export const underCurrentConfig = <T extends Runtime>(runtime: T): T => ({ ...runtime, ...runtime.configured() });

/**
 * Commits what a task is about to do. False if the run was stopped, or shutdown started, in the meantime. It is false too
 * if the config has changed: the task then ends, and is started again under the new one.
 */
export function commitIntent(context: TaskContext, events: () => Event[]): Promise<boolean> {
  const { journal, run, waitSignal, setup, configured } = context;
  return journal.commit(() =>
    run.halt || run.deleted || waitSignal.aborted || setup !== configured().setup ? [] : events(),
  );
}

export const commit = ({ journal }: Runtime, ...events: Event[]): Promise<boolean> => journal.commit(() => events);

export function modelNamed({ models }: AgentSetup, name: string): Model {
  const model = models.get(name);
  if (!model) throw new Error(`There is no model "${name}". Add it under models: in the config.`);
  return model;
}

/** The model that `/model` picked for the run's thread, as long as the channel may still use it. */
export const threadModelOf = ({ modelChoices }: AgentSetup, { threadModel }: Run): string | undefined =>
  modelChoices.find((name) => name === threadModel);

/** A frame's own model, else its leader's, else the thread's, else the router's pick, else the channel's. */
export function modelOf(setup: AgentSetup, run: Run, frame: Frame): Model {
  const own = frame.role.model ?? (frame.role.member && setup.members[frame.role.member]?.model);
  if (own) return modelNamed(setup, own);
  if (frame.caller) return modelOf(setup, run, frame.caller.frame);
  return setup.models.get(threadModelOf(setup, run) ?? run.route?.model ?? "") ?? modelNamed(setup, setup.policy.model);
}
