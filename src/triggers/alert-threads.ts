import type { Input } from "../agent/log/inputs.ts";
import { KeyedMutex } from "../base/async.ts";
import { randomId } from "../base/ids.ts";
import { escapeMarkdown } from "../base/markdown.ts";
import { grouped, plural } from "../base/text.ts";
import type { Admission } from "../channels/inbound/admission.ts";
import { BOT, type Inbox } from "../sessions/inbox.ts";
import type { Session } from "../sessions/session.ts";
import type { Store } from "../store/store.ts";
import type { Alert, Delivery } from "./alerts.ts";
import { EPISODE_MS, type Episode, episodesIn, keysOf, knownAfter, newAlerts } from "./episodes.ts";
import type { TriggerSettings } from "./settings.ts";
import { type Firing, type TriggerRuns, triggerActor } from "./trigger-runs.ts";

const HOUR_MS = 3_600_000;
const RUNS_AN_HOUR = 4;
const MOST_UPDATES = 1000;
/** Updates pile up until the next run reads them all, so each takes less of the prompt than a run's own payload. */
const INLINE_UPDATE = 1000;
const NAMED = 5;

// Each repeat is counted, but only some are shown, since every edit takes from the platform's rate limit.
const isMilestone = (deliveries: number) => deliveries === 2 || /^10+$/.test(String(deliveries));

const namesOf = (alerts: Alert[]): string =>
  alerts
    .slice(-NAMED)
    .map(({ name }) => name)
    .join(", ") + (alerts.length > NAMED ? ` and ${grouped(alerts.length - NAMED)} more` : "");

/** What the model is told of a change in a group. A whole payload, once clipped, could hide the very alert that is new. */
const changeOf = ({ summary, firing, ended, payload }: Delivery, fresh: Alert[]): string =>
  firing.length
    ? JSON.stringify({
        group: summary,
        firing: firing.length,
        new: fresh.map(({ data }) => data),
        resolved: ended.map(({ name }) => name),
      })
    : payload;

function statusOf({ summary }: Delivery, fresh: Alert[], deliveries: number, updates: number): string {
  if (!updates) return `Still firing: delivered ${grouped(deliveries)} times.`;
  const news = fresh.length ? ` · new: ${namesOf(fresh)}` : "";
  const limit = updates < MOST_UPDATES ? "" : ", which is the limit: later ones are not shown";
  return `Updated: ${summary}${news} · ${plural(updates, "update")}${limit}`;
}

const flagOf = (alerts: Alert[]): string =>
  `⚠ Not looked at: ${namesOf(alerts)}. This group has had its ${RUNS_AN_HOUR} runs for the hour. Ask me here to look now.`;

interface AlertThreadsDeps {
  store: Store;
  inbox: Inbox;
  admission: Admission;
  triggerRuns: TriggerRuns;
  redact(text: string): string;
}

/** Gives each alert or group one thread, and decides which of its deliveries start a run there. */
export class AlertThreads {
  readonly #episodes;
  readonly #mutex = new KeyedMutex();

  constructor(private readonly deps: AlertThreadsDeps) {
    this.#episodes = episodesIn(deps.store);
  }

  /** Safe to repeat after a failure: the episode moves on last, and every input's id follows from it. */
  deliver(name: string, trigger: TriggerSettings, delivery: Delivery) {
    const key = `${name}:${delivery.identity}`;
    return this.#mutex.run(() => this.#deliver(key, name, trigger, delivery), key);
  }

  async #deliver(key: string, name: string, trigger: TriggerSettings, delivery: Delivery) {
    const { inbox, admission, triggerRuns, redact } = this.deps;
    const { resolved, payload, content } = delivery;
    const actor = triggerActor(name);
    const stored = await this.#episodes.get(key);
    let episode = stored && (resolved || Date.now() - stored.at < EPISODE_MS) ? stored : undefined;
    if (!episode && resolved) return { result: "ignored" };
    if (!episode) {
      // A flood must not open threads that get no run. They have a count of their own, since `startRun` counts the run.
      await admission.admit({ ...actor, id: `threads of ${actor.id}` });
      const [summary, known] = [redact(delivery.summary), keysOf(delivery.firing)];
      // Stored before the thread opens, so that a retry after a crash finds the same one.
      episode = { id: randomId(), at: Date.now(), summary, content, known, deliveries: 0 };
      await this.#episodes.set(key, episode);
    }
    const headline = `🔔 ${name}${episode.summary && `: ${episode.summary}`}`;
    const firing = { key: `alert:${episode.id}`, channel: trigger.channel, actor, headline, work: trigger, payload };
    const deliveries = episode.deliveries + 1;

    // An alert that is over starts no run, even if none of its deliveries did.
    if (resolved) {
      const session = await triggerRuns.threadFor(firing);
      const remark = await triggerRuns.payloadRemark(session, `${deliveries}:resolved`, actor, payload);
      await inbox.submit(session, [remark]);
      await inbox.notify(session, `repeat:${deliveries}:resolved`, "✓ Resolved.");
      await this.#episodes.delete(key);
      return { result: "resolved", ...session.place };
    }
    const { session, started } = await triggerRuns.fire(firing);
    const { result, ...changes } = started
      ? { result: "started" }
      : await this.#repeat(session, firing, episode, delivery);
    await this.#episodes.set(key, {
      ...episode,
      ...changes,
      content,
      deliveries,
      known: knownAfter(episode, delivery),
    });
    return { result, ...session.place };
  }

  /** A delivery to a thread that has had its first run. */
  async #repeat(session: Session, firing: Firing, episode: Episode, delivery: Delivery) {
    const { inbox, triggerRuns, redact } = this.deps;
    const deliveries = episode.deliveries + 1;
    // A crash can make two deliveries share a number.
    const id = `${deliveries}:${delivery.content}`;
    const fresh = newAlerts(episode, delivery);
    const isNews = delivery.content !== episode.content;
    const updates = (episode.updates ?? 0) + Number(isNews);
    const recorded = updates <= MOST_UPDATES;
    if (isNews && recorded) {
      const change = changeOf(delivery, fresh);
      const remark = await triggerRuns.payloadRemark(session, id, firing.actor, change, INLINE_UPDATE);
      await inbox.submit(session, [remark]);
    }

    const before = episode.flagged ?? [];
    const unseenKeys = new Set([...before, ...keysOf(fresh)]);
    const unseen = delivery.firing.filter(({ key }) => unseenKeys.has(key));
    // Looked up after the remark is in the log: a run that has not begun by then will read it.
    const queued = recorded && session.state.queue.some(({ requester }) => requester.id === firing.actor.id);
    const result = unseen.length
      ? queued
        ? "queued"
        : await this.#followUp(session, firing, id, changeOf(delivery, unseen))
      : "repeat";
    const flagged = result === "flagged" ? unseen : [];

    const notices: Input[] = [];
    const say = (topic: string, text: string, last?: boolean) =>
      notices.push({
        type: "notice",
        id: `${topic}:${id}`,
        actor: BOT,
        topic,
        last,
        text: escapeMarkdown(redact(text)),
      });
    if (recorded && (isNews || isMilestone(deliveries))) say("alert", statusOf(delivery, fresh, deliveries, updates));
    if (flagged.length && (!before.length || (isNews && recorded))) say("unseen", flagOf(flagged));
    if (before.length && !flagged.length)
      say("unseen", "The alerts that were flagged here got a run, or are no longer sent.", true);
    await inbox.submit(session, notices);
    return { result, updates, flagged: keysOf(flagged) };
  }

  async #followUp(session: Session, firing: Firing, id: string, payload: string) {
    const { actor } = firing;
    const { runs, seen } = session.state;
    const followUp = `trigger:${id}`;
    const recent = runs.filter(
      ({ requester, queuedAt }) => requester.id === actor.id && Date.now() - queuedAt < HOUR_MS,
    );
    if (seen.has(followUp)) return "started";
    if (recent.length >= RUNS_AN_HOUR) return "flagged";
    await this.deps.triggerRuns.startIn(session, followUp, { ...firing, payload });
    return "started";
  }
}
