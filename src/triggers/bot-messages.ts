import { z } from "zod";
import { KeyedMutex } from "../base/async.ts";
import { formatTime } from "../base/calendar.ts";
import { escapeMarkdown } from "../base/markdown.ts";
import type { ChatMessage } from "../channels/adapter.ts";
import { requestId } from "../channels/inbound/input-ids.ts";
import { type HandleMessage, STALE_MS } from "../channels/inbound/messages.ts";
import type { ThreadOpener } from "../channels/inbound/thread-opener.ts";
import type { Inbox } from "../sessions/inbox.ts";
import { Records } from "../store/log.ts";
import type { Store } from "../store/store.ts";
import type { TriggerSettings } from "./settings.ts";
import { type TriggerRuns, triggerActor } from "./trigger-runs.ts";

const HOUR_MS = 3_600_000;
const DAY_MS = 24 * HOUR_MS;
const LIMITS = [
  { most: 20, perMs: HOUR_MS, per: "an hour" },
  { most: 100, perMs: DAY_MS, per: "a day" },
];
/** A bot that answers whatever is posted gets nothing to answer for this long, which ends the exchange. */
const SHORTEST_PAUSE_MS = 15 * 60_000;

/** A trigger's runs of the last day, oldest first, and its last pause with the message that caused it. */
const Tally = z.object({
  runs: z.array(z.object({ message: z.string(), at: z.number() })),
  pause: z.object({ message: z.string(), until: z.number(), limit: z.string() }).optional(),
});
type Tally = z.infer<typeof Tally>;

interface BotMessagesDeps {
  settings: { triggers: Record<string, TriggerSettings> };
  timezone: string;
  store: Store;
  inbox: Inbox;
  threadOpener: ThreadOpener;
  triggerRuns: TriggerRuns;
}

/** Starts the runs of the triggers with `from`, each under its bot's message. */
export class BotMessages {
  readonly #tallies: Records<Tally>;
  readonly #mutex = new KeyedMutex();

  constructor(private readonly deps: BotMessagesDeps) {
    this.#tallies = new Records(deps.store, "trigger-tally", Tally);
  }

  /** Only another bot's top-level message counts, and none that replies to this bot, so an answer starts nothing. */
  handlerFor({ id, channel, thread, author, botIds = [], repliesTo }: ChatMessage): HandleMessage | undefined {
    if (author.kind !== "bot" || thread !== id || repliesTo?.author.kind === "self") return undefined;
    const found = Object.entries(this.deps.settings.triggers).find(
      ([, trigger]) => trigger.channel === channel && trigger.from && [author.id, ...botIds].includes(trigger.from),
    );
    return found && ((message) => this.#fire(...found, message));
  }

  async #fire(name: string, work: TriggerSettings, message: ChatMessage): ReturnType<HandleMessage> {
    const { inbox, threadOpener, triggerRuns, timezone } = this.deps;
    const { channel, thread, author, text } = message;
    // An edit does not make an old alert new.
    if (Date.now() - message.at > STALE_MS) return undefined;
    const { runs, pause } = await this.#mutex.run(() => this.#count(name, message), name);
    const admitted = runs.some((run) => run.message === message.id);
    if (!admitted && pause?.message !== message.id) return undefined;

    const id = requestId(message.id);
    const actor = triggerActor(name);
    const session = await threadOpener.sessionAt({ channel, thread }, text || name);
    if (session.state.seen.has(id)) return undefined;
    // Stored apart from the run, so that whoever asks in the thread finds the alert there even if no run starts.
    const payload = `${author.name ?? author.id} (a bot) posted:\n${text}`;
    await inbox.submit(session, [await triggerRuns.payloadRemark(session, id, actor, payload)]);
    if (admitted) {
      await triggerRuns.startIn(session, id, { key: id, channel, actor, headline: text, work, message });
    } else if (pause) {
      const notice = `⚠ The ${name} trigger has reached its limit of ${pause.limit}. It passes over this message, and all others until ${formatTime(pause.until, timezone)}. Mention me under any that I should look at.`;
      await inbox.notify(session, id, escapeMarkdown(notice));
    }
    return { session };
  }

  /** Enters the message as a run or as the start of a pause. A repeat, or one during a pause, changes nothing. */
  async #count(name: string, { id: message, at }: ChatMessage): Promise<Tally> {
    const now = Date.now();
    const tally = (await this.#tallies.get(name)) ?? { runs: [] };
    if (tally.runs.some((run) => run.message === message) || Math.min(at, now) < (tally.pause?.until ?? 0))
      return tally;
    const runs = tally.runs.filter((run) => run.at > now - DAY_MS);
    const [pause] = LIMITS.map(({ most, perMs, per }) => ({
      message,
      until: (runs.at(-most)?.at ?? 0) + perMs,
      limit: `${most} runs ${per}`,
    }))
      .filter(({ until }) => until > now)
      .sort((a, b) => b.until - a.until);
    const changed = pause
      ? { runs, pause: { ...pause, until: Math.max(pause.until, now + SHORTEST_PAUSE_MS) } }
      : { ...tally, runs: [...runs, { message, at: now }] };
    await this.#tallies.set(name, changed);
    return changed;
  }
}
