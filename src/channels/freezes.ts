import { type Card, isKind, isOpen } from "../agent/log/state.ts";
import { describeFreeze, type FreezeChange, type FreezeLog, freezeAfter } from "../agent/permissions/freeze.ts";
import { formatPerson } from "../audit/people.ts";
import type { AuditRecord } from "../audit/records.ts";
import type { AuditTrail } from "../audit/trail.ts";
import type { Queue } from "../scheduler/scheduler.ts";
import { BOT, type Inbox } from "../sessions/inbox.ts";
import type { SessionIndex } from "../sessions/index/session-index.ts";
import type { Sessions } from "../sessions/sessions.ts";

/** The one key of the queue, and the name of the freezes' log in the audit trail. */
const KEY = "freeze";

const OUTCOMES = { freeze: "frozen", unfreeze: "unfrozen", expiry: "expired" } as const;

type Origin = Omit<FreezeChange, "type" | "at">;

interface FreezeDeps {
  freezeLog: FreezeLog;
  queue: Queue;
  audit: AuditTrail;
  inbox: Inbox;
  timezone: string;
  index: SessionIndex;
  sessions: Sessions;
  /** Whether the channel is on one of this gateway's platforms. The runs of others belong to another process. */
  serves(channel: string): boolean;
}

const recordOf = ({ type, at, by, until, reason }: FreezeChange): AuditRecord => ({
  at,
  // Older releases read the trail too, and would refuse a kind of its own.
  kind: "tool",
  run: "",
  requester: formatPerson(by),
  subject: type === "unfreeze" ? "/unfreeze" : "/freeze",
  args: { until: until && new Date(until).toISOString(), reason },
  by: type === "expiry" ? [] : [formatPerson(by)],
  reason,
  outcome: OUTCOMES[type],
});

const isStopped = (card: Card) => isOpen(card) && isKind(card, "approval") && card.request.freezable;

/**
 * Sets and ends freezes, and sees to what follows: the audit trail, and the warning on open cards. Workers need none of
 * that to refuse a call, since they read the log of freezes themselves.
 */
export class Freezes {
  /** How many changes this process has seen into the audit trail. */
  #audited = 0;

  constructor(private readonly deps: FreezeDeps) {}

  start(): Promise<void> {
    return this.deps.queue.serve(() => this.#followUp());
  }

  stop(): Promise<void> {
    return this.deps.queue.drain();
  }

  current(): Promise<FreezeChange | undefined> {
    return this.deps.freezeLog.current();
  }

  /** It replaces a freeze that holds. */
  set(freeze: Origin): Promise<void> {
    return this.#change({ ...freeze, type: "freeze", at: Date.now() });
  }

  end(origin: Origin): Promise<void> {
    return this.#change({ ...origin, type: "unfreeze", at: Date.now() });
  }

  #change(change: FreezeChange): Promise<void> {
    const { queue, freezeLog } = this.deps;
    return queue.wake(KEY, () => freezeLog.append(() => change));
  }

  /** Every step can be made again, so a crash only delays it. */
  async #followUp(): Promise<void> {
    const { freezeLog, queue, audit, inbox, index, sessions, serves, timezone } = this.deps;
    await freezeLog.append((changes) => {
      const last = changes.at(-1);
      if (last?.type !== "freeze" || freezeAfter(last, Date.now())) return undefined;
      return { ...last, id: `expiry:${last.id}`, type: "expiry", at: last.until ?? last.at };
    });
    const changes = [...(await freezeLog.changes())];
    const last = changes.at(-1);
    if (last?.type === "freeze" && last.until) await queue.wakeAt(KEY, last.until);

    for (const [position, change] of [...changes.entries()].slice(this.#audited)) {
      const place = { channel: change.channel, thread: change.thread };
      await audit.catchUp({ id: KEY, place, auditables: [{ position, record: recordOf(change) }] });
      this.#audited = position + 1;
    }

    const text =
      last?.type === "freeze" ? `❄ Approving runs nothing now. ${describeFreeze(last, timezone)}` : undefined;
    for (const { session: sessionId, channel, cards } of await index.unfinished()) {
      const session = cards.length && serves(channel) ? await sessions.open(sessionId) : undefined;
      if (!session) continue;
      const stale = [...session.state.cards.values()].filter(
        (card) => isStopped(card) && card.warnings?.freeze !== text,
      );
      await inbox.submit(
        session,
        stale.map(({ id }) => ({
          type: "warning",
          id: `freeze:${changes.length}:${id}`,
          actor: BOT,
          request: id,
          topic: "freeze",
          text,
        })),
      );
    }
  }
}
