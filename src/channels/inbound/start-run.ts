import type { Actor, Input, ToFetch } from "../../agent/log/inputs.ts";
import type { Job } from "../../agent/log/job.ts";
import { type CardOf, unfinishedRuns } from "../../agent/log/state.ts";
import { runbookNameOf } from "../../agent/runbooks/progress.ts";
import { escapeMarkdown } from "../../base/markdown.ts";
import type { Target } from "../../base/place.ts";
import { oneLine } from "../../base/text.ts";
import type { Inbox } from "../../sessions/inbox.ts";
import { Session } from "../../sessions/session.ts";
import type { Sessions } from "../../sessions/sessions.ts";
import type { ChatMessage } from "../adapter.ts";
import type { PacedAdapter } from "../outbound/paced-adapter.ts";
import type { Access } from "./access.ts";
import type { Admission } from "./admission.ts";
import type { Fetcher } from "./fetcher.ts";
import { isHistoryUnread, titleRemarks } from "./history.ts";
import { Refusal } from "./refusal.ts";
import type { ThreadOpener } from "./thread-opener.ts";

interface RunRequest {
  /** The same on every delivery of one request. */
  id: string;
  /** A person's rights are checked as they are now. A trigger or a program has the operator's rights. */
  by: { person: string } | { trigger: Actor } | { program: Actor };
  job: Job;
  /** Its session, or where to make one once the request is accepted. With no thread, `opening` starts one. */
  where: Session | (Target & { title: string; opening?: string; direct?: boolean });
  /** The chat message that asks, whose files and context are fetched. */
  message?: ChatMessage;
  /** In place of that, the message that the request is about. It is quoted to the model, with its files. */
  about?: ChatMessage;
  /** The bot opened the thread for this request, so 🛑 on the thread's first message stops the run. */
  ownThread?: boolean;
  /** An alert that is new to its thread. Like a chat message, it need not wait for a run that waits itself. */
  newAlert?: boolean;
  /** It was said in a voice call. It need not wait either, but it settles no card. */
  aloud?: boolean;
  /** Called once the request has passed its checks. What it gives is stored with the job, just before it. */
  before?(session: Session): Input[] | Promise<Input[]>;
  /** The Retry card on which the job was chosen. The run keeps the requester of the one that failed. */
  offer?: { card: CardOf<"offer">; choices: number[] };
}

/**
 * Resolves when the job is stored, and throws a Refusal if it is turned away. The promise `fetched` resolves later,
 * when its files are saved.
 */
export type StartRun = (request: RunRequest) => Promise<{ session: Session; fetched?: Promise<void> }>;

interface RunStarterDeps {
  sessions: Sessions;
  inbox: Inbox;
  admission: Admission;
  threadOpener: ThreadOpener;
  fetcher: Fetcher;
  pacedAdapterOf(channel: string): PacedAdapter;
  accessTo(channel: string): Access;
}

/** The one way to start a run: mentions, commands, Retry, triggers and programs all get these checks. */
export const runStarter =
  ({ sessions, inbox, admission, threadOpener, fetcher, pacedAdapterOf, accessTo }: RunStarterDeps): StartRun =>
  async (request) => {
    const { id, by, job, where, message, about, offer, aloud } = request;
    const existing = where instanceof Session ? where : undefined;
    const { channel, thread } = where instanceof Session ? where.place : where;
    const direct = Boolean(message?.direct ?? (where instanceof Session ? where.header : where).direct);
    const pacedAdapter = pacedAdapterOf(channel);
    const access = accessTo(channel);
    // Begun here, so that it runs beside the look-up of the person.
    const description = existing ? undefined : threadOpener.describe(channel);

    const actor = "person" in by ? await access.asker(by.person, direct) : "trigger" in by ? by.trigger : by.program;
    const subject = subjectOf(job);
    admission.checkLength(subject.text ?? "");
    const runbook = offer ? runbookNameOf(offer.card.run) : subject.runbook;
    if (runbook !== undefined && access.policy.disable.includes(runbook))
      throw new Refusal(`The runbook ${escapeMarkdown(oneLine(runbook, 60))} is disabled in this channel.`);
    await admission.admit("program" in by ? undefined : actor, existing);

    const session =
      where instanceof Session
        ? where
        : thread === undefined
          ? await threadOpener.open(channel, `${channel}:${id}`, where.opening ?? "", where.title)
          : await threadOpener.sessionAt({ channel, thread }, where.title, direct, description);
    if (offer) {
      const { card, choices } = offer;
      const { requester } = card.run;
      await inbox.submit(session, [{ type: "answer", id, actor, request: card.id, choices, requester }]);
      return { session };
    }

    const requestMessage =
      message?.id ?? (request.ownThread || thread === undefined ? session.place.thread : undefined);
    // A message that belongs to a run keeps it, so that 🛑 there still stops that one.
    const unowned = about && !(await sessions.ownerOf(channel, about.id)) ? about.id : undefined;
    const toFetch = toFetchFor(about ? { repliesTo: about } : message, isHistoryUnread(session, requestMessage));
    const before = (await request.before?.(session)) ?? [];
    const interjects = job.type === "message" && !job.plan && (message || about || request.newAlert || aloud);
    // Another run may begin, and even open a card, before the job is stored.
    const inputs = (): Input[] => {
      const whileBusy = interjects && unfinishedRuns(session.state).length ? true : undefined;
      const at = message?.editedAt ?? message?.at;
      return [...titleRemarks(message), ...before, { type: "job", id, actor, job, at, toFetch, whileBusy, aloud }];
    };
    const store = async () => {
      const owned = Promise.all(
        [requestMessage, unowned].map(
          (each) => each && sessions.setOwner(channel, each, { session: session.id, job: id }),
        ),
      );
      await Promise.all([owned, inbox.submit(session, inputs, owned)]);
    };
    const fetching = toFetch ? await fetcher.storeThenFetch(session, id, toFetch, store) : await store();
    // The acknowledgement tells the person that the request is stored, so it must not come earlier.
    const heard = message ?? about;
    if (heard) pacedAdapter.acknowledge(heard, heard.id);
    return { session, fetched: fetching?.done };
  };

/** What the checks need to know of a job: the text that is limited, and the name that `disable` may hold. */
function subjectOf(job: Job): { text?: string; runbook?: string } {
  switch (job.type) {
    case "message":
      return { text: job.text };
    case "runbook":
      return job.menu ? {} : { runbook: job.runbooks[0]?.name };
    case "follow-up":
    case "compact":
      return {};
  }
}

function toFetchFor(message: Partial<ChatMessage> | undefined, history: boolean): ToFetch | undefined {
  const { id, at = Date.now(), files = [], repliesTo } = message ?? {};
  return history || files.length || repliesTo ? { message: id, at, history, files, repliesTo } : undefined;
}
