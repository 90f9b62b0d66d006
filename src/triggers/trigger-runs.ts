import { type Actor, type Input, TRIGGER } from "../agent/log/inputs.ts";
import type { Job } from "../agent/log/job.ts";
import { SetupError } from "../base/errors.ts";
import { escapeMarkdown } from "../base/markdown.ts";
import { clip } from "../base/text.ts";
import type { ChatMessage } from "../channels/adapter.ts";
import { Refusal } from "../channels/inbound/refusal.ts";
import type { StartRun } from "../channels/inbound/start-run.ts";
import type { ThreadOpener } from "../channels/inbound/thread-opener.ts";
import type { Inbox } from "../sessions/inbox.ts";
import type { Session } from "../sessions/session.ts";
import { attachmentFolder } from "../workspace/files.ts";
import type { Workspace } from "../workspace/workspace.ts";
import type { TriggerSettings } from "./settings.ts";

const INLINE_PAYLOAD = 7000;
const INPUT_ID = "trigger";

type Work = Pick<TriggerSettings, "prompt" | "runbook" | "inputs">;

export interface Firing {
  /** Firings with one key are one thread and one run, however often they are tried. */
  key: string;
  channel: string;
  actor: Actor;
  /** Plain text for the thread's first message. */
  headline: string;
  work: Work;
  /** Reaches the model as data. */
  payload?: string;
  /** It brings a new alert to a thread that has had its first run. */
  newAlert?: boolean;
  /** The other bot's message that it runs under. */
  message?: ChatMessage;
}

interface TriggerRunsDeps {
  inbox: Inbox;
  threadOpener: ThreadOpener;
  startRun: StartRun;
  runbookJob(channel: string, name: string, inputs: Record<string, string>): Promise<Job>;
  workspaceOf(channel: string, session: string): Workspace;
  redact(text: string): string;
}

export const triggerActor = (name: string): Actor => ({ id: TRIGGER + name, name: `the ${name} trigger` });

/** Turns a firing of a trigger or a schedule into a thread and a run. */
export class TriggerRuns {
  constructor(private readonly deps: TriggerRunsDeps) {}

  threadFor({ key, channel, headline }: Firing): Promise<Session> {
    const title = this.deps.redact(headline);
    return this.deps.threadOpener.open(channel, key, escapeMarkdown(clip(title, 500)), title);
  }

  /** Opens the firing's thread and starts its run. `started` is false if an earlier try had done so. */
  async fire(firing: Firing): Promise<{ session: Session; started: boolean }> {
    const session = await this.threadFor(firing);
    if (session.state.seen.has(INPUT_ID)) return { session, started: false };
    await this.startIn(session, INPUT_ID, firing);
    return { session, started: true };
  }

  /** Queues the firing's work in its thread, once for each `id`. */
  async startIn(session: Session, id: string, firing: Firing): Promise<void> {
    const { inbox, startRun } = this.deps;
    const { actor, payload, newAlert, message } = firing;
    const job = await this.#jobOf(session, firing);
    const by = actor.id.startsWith(TRIGGER) ? { trigger: actor } : { person: actor.id };
    const before = async () => (payload === undefined ? [] : [await this.payloadRemark(session, id, actor, payload)]);
    await startRun({ id, by, job, where: session, ownThread: true, newAlert, message, before }).catch(async (error) => {
      if (error instanceof Refusal && !error.passing)
        await inbox.notify(session, "refused", `⚠ Not started for ${escapeMarkdown(actor.name)}. ${error.message}`);
      throw error;
    });
  }

  /** A payload too long for the prompt is also saved whole, where the model can search it. */
  async payloadRemark(
    session: Session,
    id: string,
    actor: Actor,
    payload: string,
    inline = INLINE_PAYLOAD,
  ): Promise<Input> {
    const text = this.deps.redact(payload);
    const bytes = Buffer.from(text);
    const save = () =>
      this.deps
        .workspaceOf(session.place.channel, session.id)
        .save(attachmentFolder(session.id), "payload.json", bytes, {
          mediaType: "application/json",
          maxBytes: bytes.length,
        });
    const files = text.length > inline ? [await save()] : [];
    return { type: "remark", id: `payload:${id}`, actor, text: clip(text, inline), files, person: false };
  }

  async #jobOf(session: Session, { channel, work }: Firing): Promise<Job> {
    const { inbox, runbookJob } = this.deps;
    if (!work.runbook) return { type: "message", text: work.prompt ?? "", files: [] };
    try {
      return await runbookJob(channel, work.runbook, work.inputs ?? {});
    } catch (error) {
      // A broken runbook must not hide the alert from the people who would act on it.
      if (error instanceof SetupError)
        await inbox.notify(session, "unstarted", `⚠ The runbook could not start. ${escapeMarkdown(error.message)}`);
      throw error;
    }
  }
}
