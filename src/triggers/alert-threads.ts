import type { Actor, Input } from "../agent/log/inputs.ts";
import { isOpen } from "../agent/log/state.ts";
import { KeyedMutex } from "../base/async.ts";
import { randomId } from "../base/ids.ts";
import { escapeMarkdown } from "../base/markdown.ts";
import type { Admission } from "../channels/inbound/admission.ts";
import { BOT, type Inbox } from "../sessions/inbox.ts";
import type { Session } from "../sessions/session.ts";
import type { Store } from "../store/store.ts";
import { batchText, flagText, namesOf, statusText } from "./alert-notices.ts";
import type { Alert, Delivery } from "./alerts.ts";
import { inputsFrom } from "./body-inputs.ts";
import {
  EPISODE_MS,
  type Episode,
  episodesIn,
  hasRunsLeft,
  keysOf,
  knownAfter,
  MOST_UPDATES,
  newAlerts,
  recentRuns,
} from "./episodes.ts";
import type { TriggerSettings } from "./settings.ts";
import { type Firing, type TriggerRuns, triggerActor } from "./trigger-runs.ts";

/** Updates pile up until the next run reads them all, so each takes less of the prompt than a run's own payload. */
const INLINE_UPDATE = 1000;

// Each repeat is counted, but only some are shown, since every edit takes from the platform's rate limit.
const isMilestone = (deliveries: number) => deliveries === 2 || /^10+$/.test(String(deliveries));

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

const runsOf = ({ state }: Session, actor: Actor) => state.runs.filter(({ requester }) => requester.id === actor.id);

/** For a sender that lists no alerts, the group stands for one, so that it can be flagged and get its run later. */
const withAlerts = (delivery: Delivery, name: string): Delivery =>
  delivery.firing.length
    ? delivery
    : {
        ...delivery,
        firing: [{ key: "group", name: delivery.summary || name, startsAt: Number.NaN, data: delivery.payload }],
      };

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

  /** Safe to repeat after a failure: the episode is saved last, and every input's id is derived from it. */
  deliver(name: string, trigger: TriggerSettings, delivery: Delivery) {
    const key = `${name}:${delivery.identity}`;
    return this.#mutex.run(() => this.#deliver(key, name, trigger, delivery), key);
  }

  async #deliver(key: string, name: string, trigger: TriggerSettings, sent: Delivery) {
    const { resolved, payload, content } = sent;
    const actor = triggerActor(name);
    const stored = await this.#episodes.get(key);
    const current =
      stored && !stored.resolved && (resolved || Date.now() - stored.at < EPISODE_MS) ? stored : undefined;
    if (!current && resolved) return { result: "ignored" };
    const episode = current ?? (await this.#begin(key, actor, sent, stored));
    const headline = `🔔 ${name}${episode.summary && `: ${episode.summary}`}`;
    const work = { ...trigger, inputs: inputsFrom(trigger.inputs, payload) };
    const firing = { key: `alert:${episode.id}`, channel: trigger.channel, actor, headline, work, payload };
    const deliveries = episode.deliveries + 1;

    // An alert that is over starts no run, even if none of its deliveries did.
    if (resolved) {
      const session = await this.deps.triggerRuns.threadFor(firing);
      await this.#sayResolved(session, episode, actor, payload);
      const runs = recentRuns(episode, runsOf(session, actor));
      await this.#episodes.set(key, { ...episode, deliveries, runs, resolved, content: "", known: [], flagged: [] });
      return { result: "resolved", ...session.place };
    }
    const delivery = episode.reopened ? withAlerts(sent, name) : sent;
    const { session, started } = await this.deps.triggerRuns.fire(firing);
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

  /** A group that fires again gets a new thread, unless it flaps so fast that the thread would get no run. */
  async #begin(key: string, actor: Actor, { summary, content, firing }: Delivery, last?: Episode): Promise<Episode> {
    const { admission, redact } = this.deps;
    const at = Date.now();
    if (last && !hasRunsLeft(last)) return { ...last, at, resolved: false, reopened: true };
    // A flood must not open threads that get no run. They have a count of their own, since `startRun` counts the run.
    await admission.admit({ ...actor, id: `threads of ${actor.id}` });
    const [known, runs] = [keysOf(firing), recentRuns(last)];
    const episode = { id: randomId(), at, summary: redact(summary), content, known, runs, deliveries: 0 };
    // It is stored before the thread opens, so that a retry after a crash finds the same thread.
    await this.#episodes.set(key, episode);
    return episode;
  }

  /** A reopened episode may resolve many times, so there each end is only one more update. */
  async #sayResolved(session: Session, episode: Episode, actor: Actor, payload: string): Promise<void> {
    const { inbox, triggerRuns } = this.deps;
    const { reopened, updates = 0 } = episode;
    if (reopened && updates > MOST_UPDATES) return;
    const id = `${episode.deliveries + 1}:resolved`;
    const remark = await triggerRuns.payloadRemark(session, id, actor, payload, reopened ? INLINE_UPDATE : undefined);
    const said = reopened ? { topic: "reopened", text: "✓ Fired again, and resolved." } : { text: "✓ Resolved." };
    await inbox.submit(session, [remark, { type: "notice", id: `repeat:${id}`, actor: BOT, ...said }]);
  }

  /** A delivery to a thread that has had its first run. */
  async #repeat(session: Session, firing: Firing, episode: Episode, delivery: Delivery) {
    const { inbox, triggerRuns, redact } = this.deps;
    const { state } = session;
    const deliveries = episode.deliveries + 1;
    // A crash can make two deliveries share a number, so the id also has the content.
    const id = `${deliveries}:${delivery.content}`;
    const fresh = newAlerts(episode, delivery);
    const changed = delivery.content !== episode.content;
    const updates = (episode.updates ?? 0) + Number(changed);
    const recorded = updates <= MOST_UPDATES;
    if (changed && recorded) {
      const change = changeOf(delivery, fresh);
      await inbox.submit(session, [await triggerRuns.payloadRemark(session, id, firing.actor, change, INLINE_UPDATE)]);
    }

    const wasFlagged = episode.flagged ?? [];
    const unseenKeys = new Set([...wasFlagged, ...keysOf(fresh)]);
    const unseen = delivery.firing.filter(({ key }) => unseenKeys.has(key));
    // This is checked after the remark is in the log, since a run that has not begun by then will read it.
    const queued = recorded && state.queue.some(({ requester }) => requester.id === firing.actor.id);
    const followUp = () => this.#followUp(session, episode, id, { ...firing, payload: changeOf(delivery, unseen) });
    const result = !unseen.length ? "repeat" : queued ? "queued" : await followUp();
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
    if (recorded && (changed || isMilestone(deliveries)))
      say(episode.reopened ? "reopened" : "alert", statusText(delivery, fresh, deliveries, updates));
    let { batch } = episode;
    if (result === "started" || result === "queued") {
      const earlier = (result === "queued" && batch) || { id, names: [] };
      batch = { id: earlier.id, names: [...new Set([...earlier.names, ...namesOf(unseen)])] };
      // A prompt gets a side run, but a runbook has to wait.
      const behindCard = firing.work.runbook !== undefined && (state.active?.cards.some(isOpen) ?? false);
      say(`new:${batch.id}`, batchText(batch.names, behindCard));
    }
    if (flagged.length && (!wasFlagged.length || (changed && recorded))) say("unseen", flagText(flagged));
    if (wasFlagged.length && !flagged.length)
      say("unseen", "The alerts that were flagged here got a run, or are no longer sent.", true);
    await inbox.submit(session, notices);
    return { result, updates, batch, flagged: keysOf(flagged) };
  }

  async #followUp(session: Session, episode: Episode, id: string, firing: Firing) {
    const input = `trigger:${id}`;
    if (session.state.seen.has(input)) return "started";
    if (!hasRunsLeft(episode, runsOf(session, firing.actor))) return "flagged";
    await this.deps.triggerRuns.startIn(session, input, { ...firing, newAlert: true });
    return "started";
  }
}
