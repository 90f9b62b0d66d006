import { tmpdir } from "node:os";
import { join } from "node:path";
import { pino } from "pino";
import { z } from "zod";
import { systemPrompt } from "../../src/agent/context/prompts.ts";
import type { Tool } from "../../src/agent/tools/tool.ts";
import { type App, startApp } from "../../src/app/start.ts";
import type { Limiter } from "../../src/base/limiter.ts";
import type { ChatMessage, Choice, Inbound, Notice } from "../../src/channels/adapter.ts";
import { parseSettings, type Settings } from "../../src/settings/load.ts";
import { Chat, type Flavour, type Posted } from "./chat.ts";
import { Clock, Life } from "./clock.ts";
import { Disk } from "./disk.ts";
import { Provider } from "./provider.ts";

// The one file that the bot reads is read now, since real I/O would make the order of events a matter of luck.
await systemPrompt({ folders: [], skills: [], bootstrap: false });

export const APPROVERS = ["ana", "ben", "cy"];
export const APPROVAL_CHANNEL = "chat:approvals";
export const APPROVAL_TIMEOUT_MS = 120_000;
/** The approvals that each tool needs. */
export const NEEDED = {
  look: 0,
  restart: 0,
  drain: 0,
  deploy: 1,
  bulky: 1,
  migrate: 2,
  failing: 2,
  purge: 1,
  rollback: 0,
};
/** Only they may approve `purge`, and never their own. */
export const PURGERS = ["ben", "cy"];
/** While the config is `gated`, these tools need this person. */
export const GATE = { tools: ["purge", "restart"], approver: "ana" };
const UNUSED = ["read_file", "write_file", "edit_file", "grep", "glob", "send_file", "web_fetch", "shell", "todo"];
const ToolInput = z.object({ token: z.string(), padding: z.string().optional() });

export interface Setting {
  seed: number;
  flavour: Flavour;
  slowDisk?: boolean;
  /** One run at a time, and a budget that a run soon reaches. */
  tight?: boolean;
  pageLength?: number;
  /** The platform can notify people, and a card's reminder comes after this time. */
  remindAfter?: string;
  /** There is an approval channel. */
  copies?: boolean;
}

/** What an operator may change across a restart. */
export interface Changeable {
  /** Where the tools act, as a tool's `env` would say. */
  target: string;
  /** Only the approvers may ask. */
  closed: boolean;
  disabled: boolean;
  gated?: boolean;
}

export interface Delivery {
  event: Inbound;
  /** Of the process that it reached. */
  config: Changeable;
  /** The bot's answer, if it lived to give one. */
  outcome?: { notice: Notice | undefined };
  /** The store or a look-up failed meanwhile, so it may have been turned away. */
  troubled: boolean;
}

const known = new Map<string, Settings>();

function settingsFor({ tight, remindAfter, copies }: Setting, { closed, disabled, gated }: Changeable): Settings {
  const key = `${tight} ${remindAfter} ${copies} ${closed} ${disabled} ${gated}`;
  const approvers = APPROVERS.map((name) => `chat:${name}`);
  const config = {
    dataDir: join(tmpdir(), "threadhand-simulation-writes-nothing"),
    models: { main: { provider: "demo" as const } },
    agents: { helper: { description: "Helps", prompt: "You help." } },
    limits: { concurrentRuns: tight ? 1 : 200, runsPerPersonPerMinute: 10_000 },
    defaults: {
      approvers,
      users: closed ? approvers : undefined,
      ...(remindAfter && { remindAfter }),
      approvalChannel: copies ? APPROVAL_CHANNEL : undefined,
      notify: ["chat:oncall"],
      approvalTimeout: `${APPROVAL_TIMEOUT_MS / 1000}s`,
      gates: gated ? GATE.tools.map((rule) => ({ rule, approvers: [`chat:${GATE.approver}`] })) : [],
      allow: ["restart", "rollback", "drain"],
      disable: disabled ? [...UNUSED, "drill"] : UNUSED,
      budget: tight ? { perRun: 0.015 } : { daily: 1000 },
    },
    channels: { "chat:0": {} },
  };
  if (!known.has(key)) known.set(key, parseSettings(config, { env: {}, configDir: tmpdir(), platforms: ["chat"] }));
  return known.get(key) as Settings;
}

/** The real bot, and all that is around it: a disk, a chat service, a model, tools, people and a supervisor. */
export class World {
  readonly clock: Clock;
  readonly disk: Disk;
  readonly chat: Chat;
  provider = new Provider();
  readonly deliveries: Delivery[] = [];
  /** What the tools did, and who had approved it by then. */
  readonly effects: {
    tool: string;
    token: string;
    call: string;
    approvers: Set<string>;
    at: number;
    config: Changeable;
    cut?: boolean;
    lostLock?: boolean;
  }[] = [];
  /** The tools that tell the policy that they only read. */
  harmless = ["look"];
  /** What `purge` tells the policy of who decides. */
  purgers = { approvers: PURGERS.map((name) => `chat:${name}`), selfApproval: false };
  /** A fault: the bot is not given the gates that the operator set. */
  losesGates = false;
  /** Takes effect at the next start. */
  config: Changeable = { target: "staging", closed: false, disabled: false };
  /** The config of each process, and when that started. */
  readonly configs: (Changeable & { since: number })[] = [];
  #running = this.config;
  #leases = new Set<AbortController>();
  #losesNextLease = false;
  readonly logged: { level: number; msg: string; session?: string; err?: { message: string } }[] = [];
  app: App | undefined;
  starts = 0;
  #life: Life;

  constructor(readonly setting: Setting) {
    this.clock = new Clock(setting.seed);
    this.#life = new Life(this.clock);
    this.disk = new Disk(this.clock, Boolean(setting.slowDisk), (downMs) => this.kill(downMs));
    this.chat = new Chat(setting.flavour, this.clock, setting.pageLength);
  }

  start(): void {
    this.clock.dropBotTimers();
    const life = new Life(this.clock);
    this.#life = life;
    this.starts++;
    this.configs.push({ ...this.config, since: this.clock.now });
    this.#running = this.config;
    this.#leases = new Set();
    startApp(settingsFor(this.setting, this.losesGates ? { ...this.config, gated: false } : this.config), {
      log: pino({ level: "warn" }, { write: (line) => life.dead || this.logged.push(JSON.parse(line)) }),
      sidecar: "simulation",
      store: this.disk.open(life),
      adapters: [{ ...this.chat.adapter(life), notifies: this.setting.remindAfter !== undefined }],
      models: [this.provider.model(life)],
      tools: Object.keys(NEEDED).map((name) => this.#tool(name, life)),
    }).then(
      (app) => {
        if (life.dead) return;
        this.app = app;
        this.#lease(app.scheduler.limiter);
      },
      (error) => {
        this.logged.push({ level: 60, msg: "did not start", err: error });
        if (!life.dead) this.kill(1000);
      },
    );
  }

  /** `kill -9`. The supervisor starts another after `downMs`. */
  kill(downMs: number): void {
    if (this.#life.dead) return;
    this.#life.dead = true;
    this.app = this.chat.listener = undefined;
    this.clock.dropBotTimers();
    this.clock.after(downMs, () => this.start());
  }

  /** SIGTERM. */
  terminate(graceMs: number, downMs: number): void {
    const { app } = this;
    const life = this.#life;
    this.app = undefined;
    void app?.stop(graceMs).then(() => life.dead || this.kill(downMs));
  }

  /** The locks that are held lapse, as in a Redis outage. */
  loseLeases(): void {
    // A schedule seldom hits the short time for which a lock is held, so the fault waits for the next one.
    this.#losesNextLease = !this.#leases.size;
    if (this.#losesNextLease) return;
    for (const lease of this.#leases) lease.abort();
    for (const effect of this.effects) if (effect.tool === "deploy" && effect.cut === undefined) effect.lostLock = true;
  }

  /** The in-process limiter never loses a lock, so its locks get leases that can be lost. */
  #lease(limiter: Limiter): void {
    const leases = this.#leases;
    for (const method of ["tryAcquire", "acquire"] as const) {
      const acquire = limiter[method].bind(limiter);
      limiter[method] = async (key, limit, signal?) => {
        const permit = await acquire(key, limit, signal);
        if (!permit || !key.startsWith("lock:")) return permit;
        const lease = new AbortController();
        leases.add(lease);
        return { ...permit, lost: lease.signal, release: () => permit.release().finally(() => leases.delete(lease)) };
      };
    }
  }

  say(text: string, user: string, thread?: string, channel = 0, more: Partial<ChatMessage> = {}): ChatMessage {
    const { said } = this.chat;
    const id = `u${said.length}`;
    const author = { id: `chat:${user}`, kind: "person" as const };
    const where = { channel: `chat:${channel}`, thread: thread ?? id, direct: false };
    const message = { ...where, id, at: this.clock.now, author, text, files: [], mentioned: true, ...more };
    said.push(message);
    this.deliver({ type: "message", ...message });
    return message;
  }

  click({ channel, view }: Posted, user: string, choice: Choice): void {
    const id = `c${this.deliveries.length}`;
    const request = view.card?.request ?? "";
    this.deliver({ type: "click", id, user: `chat:${user}`, channel, request, ...choice });
  }

  /** Says yes to a card, whatever kind it is. */
  agree(card: Posted, user: string): void {
    const asks = card.history[0].view.card?.controls[0]?.type === "options";
    this.click(card, user, asks ? { action: "answer", choices: [0] } : { action: "approve" });
  }

  deliver(event: Inbound): void {
    const delivery: Delivery = { event, config: this.#running, troubled: false };
    const troubles = () =>
      this.disk.faults + this.chat.calls.filter((each) => each.call === "person" && each.fault).length;
    const [life, before] = [this.#life, troubles()];
    this.deliveries.push(delivery);
    void this.chat.listener?.receive(event).then((notice) => {
      if (!life.dead) Object.assign(delivery, { outcome: { notice }, troubled: troubles() > before });
    });
  }

  /** Only a card that showed this call on this target, itself or in its file, can have approved it. */
  #approversOf(call: string, target: string): Set<string> {
    const showsIt = (text = "") => text.startsWith(`${call} on ${target}:`);
    const files = this.chat.uploads.filter(({ text }) => showsIt(text));
    const cards = this.chat.posted.filter(
      ({ history: [{ view }] }) => showsIt(view.code?.text) || files.some(({ name }) => view.text.includes(name)),
    );
    const requests = cards.map(({ view }) => view.card?.request);
    const clicks = this.deliveries.flatMap(({ event }) => (event.type === "click" ? event : []));
    const approvals = clicks.filter(({ request, action }) => requests.includes(request) && action === "approve");
    return new Set(approvals.map(({ user }) => user.split(":")[1]).filter((name) => APPROVERS.includes(name)));
  }

  #tool(name: string, life: Life): Tool<z.infer<typeof ToolInput>> {
    const { target } = this.#running;
    return {
      name,
      settings: { target },
      preview: (input, { call }) => ({
        title: name,
        code: `${call} on ${target}: ${JSON.stringify(input)}`,
        language: "",
      }),
      description: name,
      input: ToolInput,
      parameters: { type: "object" },
      approvals: NEEDED[name] || undefined,
      ...(name === "purge" && this.purgers),
      duringFreeze: name === "rollback",
      effect: ({ token }) => ({ acts: [{ kind: this.harmless.includes(name) ? "read" : "run", subject: token }] }),
      lock: () => (name === "deploy" ? "production" : undefined),
      run: async ({ token }, { call, signal }) => {
        await life.wait();
        const effect: World["effects"][number] = {
          tool: name,
          token,
          call,
          approvers: this.#approversOf(call, target),
          at: this.clock.now,
          config: this.#running,
        };
        this.effects.push(effect);
        if (name === "deploy" && this.#losesNextLease) this.loseLeases();
        await life.wait(this.clock.random(1500) + (name === "drain" ? 6000 : 0), signal);
        // SIGTERM may end a call, so only what happens to a running bot counts.
        effect.cut = signal.aborted && this.app !== undefined;
        return { output: `Did ${token}.`, failed: signal.aborted || name === "failing" };
      },
    };
  }
}
