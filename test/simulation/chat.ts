import type { ChannelCache } from "../../src/adapters/discord/channel-cache.ts";
import { discordLimits } from "../../src/adapters/discord/limits.ts";
import { LIMITS } from "../../src/adapters/slack/limits.ts";
import { bareId, type Place, type Target } from "../../src/base/place.ts";
import { type Adapter, type ChatMessage, type Listener, PlatformError, type View } from "../../src/channels/adapter.ts";
import type { Clock, Life } from "./clock.ts";

export type Flavour = "slack" | "discord";
type Call = "open" | "post" | "edit" | "remove" | "upload" | "find" | "history" | "person" | "status";

export interface ChatFault {
  on: Call;
  /** "landed" fails after the call took effect. A number is a 429 that asks for so many milliseconds. */
  with: "passing" | "landed" | "refused" | number;
  times: number;
}

export interface Posted extends Place {
  id: string;
  /** Set on a message in the channel, which counts as part of the thread that it stands in for. */
  replyTo?: string;
  key: string;
  view: View;
  history: { at: number; view: View }[];
  gone?: "deleted" | "removed";
}

/** What each service enforces, as [budget, calls, milliseconds]. The adapters' own figures are what is under test. */
const ENFORCED: Record<Flavour, (call: Call, target: Target) => [string, number, number][]> = {
  slack(call, { channel }) {
    if (call === "person") return [];
    if (call === "status") return [[call, 600, 60_000]];
    if (call !== "post") return [[call === "find" ? "history" : call, call === "upload" ? 100 : 50, 60_000]];
    return [
      [channel, 3, 3000],
      ["post", 300, 60_000],
    ];
  },
  discord(call, { channel, thread }) {
    if (call === "person") return [];
    return [
      [`${call} ${call === "open" ? channel : (thread ?? channel)}`, 5, 5000],
      ["all", 50, 1000],
    ];
  },
};

/** A chat service in memory, with the real adapters' limits. */
export class Chat {
  readonly said: ChatMessage[] = [];
  readonly posted: Posted[] = [];
  readonly uploads: { thread: string; name: string; text: string }[] = [];
  readonly calls: { at: number; call: Call; thread?: string; fault?: ChatFault["with"] }[] = [];
  /** Whether it shows the bot as thinking or typing, and each call for that. */
  hasSigns = false;
  readonly signs: (Target & { at: number; on: boolean })[] = [];
  faults: ChatFault[] = [];
  /** Calls that were turned away for exceeding a limit. */
  overruns = 0;
  listener: Listener | undefined;
  readonly #threads = new Set<string | undefined>();
  readonly #budgets = new Map<string, number[]>();

  constructor(
    readonly flavour: Flavour,
    private readonly clock: Clock,
    /** Short pages make a short answer span several messages. */
    private readonly pageLength?: number,
  ) {}

  get limits() {
    const channelCache = { isOpen: ({ thread }: Target) => this.#threads.has(thread) } as ChannelCache;
    const limits = this.flavour === "slack" ? LIMITS : discordLimits(channelCache);
    return { ...limits, text: this.pageLength ?? limits.text };
  }

  shown(thread?: string): Posted[] {
    return this.posted.filter((each) => !each.gone && (thread === undefined || each.thread === thread));
  }

  find({ thread, replyTo }: Target, key: string): string | undefined {
    return this.shown(thread).find((each) => each.key === key && each.replyTo === replyTo)?.id;
  }

  adapter(life: Life): Adapter {
    const call = <T>(name: Call, target: Target, act: () => T) => this.#call(life, name, target, act);
    const existing = (id: string) => {
      const message = this.posted[Number(id.slice(1))];
      if (message.gone) throw new PlatformError("gone", "There is no such message.");
      return message;
    };
    const show = (message: Posted, view: View) => {
      message.view = view;
      message.history.push({ at: this.clock.now, view });
    };
    const open = async (place: Place) => {
      if (!this.#threads.has(place.thread)) await call("open", place, () => this.#threads.add(place.thread));
    };
    const sign = (on: boolean) => (target: Target) =>
      call("status", target, () => void this.signs.push({ ...target, at: this.clock.now, on }));
    return {
      platform: "chat",
      limits: this.limits,
      start: async (listener) => {
        await life.wait(20);
        this.listener = listener;
      },
      stop: async () => {
        if (!life.dead) this.listener = undefined;
      },
      connected: () => !life.dead && this.listener !== undefined,
      person: (id, channel) =>
        call("person", { channel }, () => ({ id, name: bareId(id), member: true, admin: false })),
      ...(this.hasSigns && { showWorking: sign(true) }),
      ...(this.hasSigns && this.flavour === "slack" && { hideWorking: sign(false), workingMs: 120_000 }),
      inGroup: async () => false,
      open: this.flavour === "discord" ? open : undefined,
      post: (target, view, key) =>
        call("post", target, () => {
          const thread = target.thread ?? target.replyTo;
          const message = { ...({ ...target, thread } as Place), id: `b${this.posted.length}`, key, view, history: [] };
          this.posted.push(message);
          show(message, view);
          return message.id;
        }),
      find: (target, key) => call("find", target, () => this.find(target, key)),
      edit: (target, id, view) => call("edit", target, () => show(existing(id), view)),
      remove: (target, id) => call("remove", target, () => void Object.assign(existing(id), { gone: "removed" })),
      upload: (place, { name, content }) =>
        call(
          "upload",
          place,
          () => void this.uploads.push({ thread: place.thread, name, text: Buffer.from(content).toString() }),
        ),
      history: (target, since = 0) =>
        call("history", target, () =>
          this.said.filter(
            ({ id, at, channel, thread }) =>
              channel === target.channel && thread === (target.thread ?? id) && at >= since,
          ),
        ),
      download: () => Promise.reject(new Error("Nobody attaches files here.")),
    };
  }

  /** A call that is on its way when its process dies still takes effect. */
  async #call<T>(life: Life, call: Call, target: Target, act: () => T): Promise<T> {
    const { clock } = this;
    if (life.dead) await life.wait();
    await new Promise<void>((arrive) => clock.after(5 + clock.random(60), arrive));
    try {
      const planned = this.faults.find(({ on, times }) => on === call && times > 0);
      if (planned) planned.times--;
      const fault = planned?.with ?? this.#spend(call, target);
      this.calls.push({ at: clock.now, call, thread: target.thread ?? target.replyTo, fault });
      if (typeof fault === "number") throw new PlatformError("limited", "Too many requests.", fault);
      if (fault === "landed") act();
      if (fault) throw new PlatformError(fault === "refused" ? "refused" : "passing", `It failed: ${fault}.`);
      return act();
    } finally {
      await life.wait(5 + clock.random(60));
    }
  }

  /** How long to wait, if the call is over a limit. */
  #spend(call: Call, target: Target): number | undefined {
    const { now } = this.clock;
    for (const [key, limit, perMs] of ENFORCED[this.flavour](call, target)) {
      const recent = (this.#budgets.get(key) ?? []).filter((at) => at > now - perMs);
      if (recent.length >= limit) {
        this.overruns++;
        return recent[0] + perMs - now;
      }
      this.#budgets.set(key, [...recent, now]);
    }
    return undefined;
  }
}
