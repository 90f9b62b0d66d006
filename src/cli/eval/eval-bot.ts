import { join } from "node:path";
import type { Logger } from "pino";
import { DirectAdapter } from "../../adapters/direct/adapter.ts";
import { DirectThread } from "../../adapters/direct/thread.ts";
import { configuredPlatforms, PLATFORMS } from "../../adapters/platforms.ts";
import type { Middleware } from "../../agent/hooks.ts";
import type { Input } from "../../agent/log/inputs.ts";
import type { JobOf } from "../../agent/log/job.ts";
import type { Card, Run } from "../../agent/log/state.ts";
import type { Message } from "../../agent/messages.ts";
import type { AgentSetup } from "../../agent/runtime.ts";
import { type App, startApp } from "../../app/start.ts";
import { workspaceOf } from "../../app/workspaces.ts";
import { randomId } from "../../base/ids.ts";
import { platformOf } from "../../base/place.ts";
import { formatDuration } from "../../base/units.ts";
import { policyOf } from "../../channels/policy.ts";
import type { Ledger } from "../../ledger/ledger.ts";
import { BOT } from "../../sessions/inbox.ts";
import type { Settings } from "../../settings/load.ts";
import type { Store } from "../../store/store.ts";
import type { Workspace } from "../../workspace/workspace.ts";
import type { Attempt } from "./matching.ts";

/** The channel under which the ledger counts an eval's spend, and whose budgets hold for it. */
const LEDGER_CHANNEL = "eval:local";
const STOP_TIMEOUT_MS = 5000;

export interface EvalOptions {
  /** The channel whose model, prompts and rules are tried. Without it, the defaults are. */
  channel?: string;
  /** The real bot's. */
  ledger: Ledger;
  /** The real bot's, since an MCP server may list its tools only to a login. */
  loginStore?: Store;
  /** A temporary folder. */
  folder: string;
  timeoutMs: number;
  log: Logger;
  signal: AbortSignal;
}

interface Request extends Pick<JobOf<"message">, "text" | "output"> {
  /** What the model is to remember of the thread. */
  earlier?: Message[];
  /** The tools that it gives must do nothing. */
  setUp(setup: AgentSetup): AgentSetup;
  workspace?: Workspace;
  /** The inputs that settle a card. A card that gets none is closed, as if nobody could be asked. */
  decide?(card: Card): Input[];
}

/** Keeps all that the model and the rules go by, and drops every way to the real bot's data, workspaces and people. */
function confined(settings: Settings, channel: string, folder: string): Settings {
  return {
    ...settings,
    ...Object.fromEntries(PLATFORMS.map(({ name }) => [name, undefined])),
    ...{ redis: undefined, api: undefined, runbooks: undefined, triggers: {}, channels: {} },
    dataDir: join(folder, "data"),
    defaults: {
      ...policyOf(settings, channel),
      ...{ remote: undefined, isolate: undefined, approvalChannel: undefined, approvers: undefined },
      // No command runs, so this machine need not have the sandbox.
      sandbox: "none",
      workspace: join(folder, "unused"),
      budget: policyOf(settings, LEDGER_CHANNEL).budget,
    },
  };
}

/** A whole bot in a temporary folder. It shares only its ledger and its MCP logins with the real one. */
export class EvalBot {
  readonly adapter: DirectAdapter;
  /** Each call that the rules have judged, by its id. */
  readonly attempts = new Map<string, Attempt>();
  /** The names of all tools that a case has had. */
  readonly toolNames = new Set<string>();
  readonly #settings: Settings;
  readonly #sandbox: string;
  readonly #requests = new Map<string, Request>();
  #app: App | undefined;

  constructor(
    settings: Settings,
    private readonly options: EvalOptions,
  ) {
    const { channel = `${configuredPlatforms(settings)[0]?.platform.name ?? "web"}:eval`, folder } = options;
    this.adapter = new DirectAdapter(platformOf(channel), "asker", true, channel);
    this.#settings = confined(settings, channel, folder);
    this.#sandbox = policyOf(settings, channel).sandbox;
  }

  async start(): Promise<void> {
    const { ledger, loginStore, log } = this.options;
    const watch: Middleware = {
      permission: ({ call, tool, args, effect }, next) => {
        this.attempts.set(call, { name: tool, args, effect });
        return next();
      },
    };
    const { budget = {} } = this.#settings.defaults;
    this.#app = await startApp(this.#settings, {
      log,
      sidecar: "eval",
      adapters: [this.adapter],
      middleware: [watch],
      loginStore,
      meterOf: ({ thread }) => ledger.meter({ channel: LEDGER_CHANNEL, thread }, budget),
      changeSetup: (setup, session) => this.#setUp(setup, session),
    });
  }

  async stop(): Promise<void> {
    await this.#app?.stop(0);
  }

  /** A new, empty folder. */
  newWorkspace(): Workspace {
    return workspaceOf(this.#settings, this.adapter.channel, join(this.options.folder, "work", randomId()));
  }

  /** Drives one run in a new thread to its end. `problem` says why it did not complete. */
  async ask(request: Request): Promise<{ run: Run; problem?: string }> {
    const { text, output, earlier = [], decide } = request;
    const { timeoutMs, signal } = this.options;
    const app = this.#app;
    if (!app) throw new Error("The bot is not running.");
    const session = await app.sessions.ensure({ channel: this.adapter.channel, thread: randomId() }, "Eval");
    this.#requests.set(session.id, request);
    if (earlier.length) await app.inbox.submit(session, [{ type: "fork", id: "fork", actor: BOT, messages: earlier }]);
    const thread = await DirectThread.open(app, this.adapter, session.place.thread);
    const late = AbortSignal.timeout(timeoutMs);
    const over = AbortSignal.any([signal, late]);
    try {
      await thread.say(text, { output });
      for (let card = await thread.untilIdleOrCard(over); card; card = await thread.untilIdleOrCard(over)) {
        await app.inbox.submit(session, decide?.(card) ?? []);
        if (!card.settlement) await thread.giveUp(card, "Nobody can decide it in an eval.");
      }
      const isCutShort = thread.busy;
      if (isCutShort) {
        await thread.stop();
        await thread.untilIdleOrCard(AbortSignal.timeout(STOP_TIMEOUT_MS));
      }
      const [run] = thread.state.runs;
      if (!run) throw new Error("The run did not start.");
      if (isCutShort)
        return { run, problem: late.aborted ? `It took over ${formatDuration(timeoutMs)}.` : "Interrupted." };
      return { run, problem: run.end?.reason === "completed" ? undefined : run.end?.detail || run.end?.reason };
    } finally {
      thread.close();
    }
  }

  #setUp(setup: AgentSetup, session: string): AgentSetup {
    const request = this.#requests.get(session);
    if (!request) throw new Error("This thread belongs to no case.");
    return request.setUp({
      ...setup,
      policy: { ...setup.policy, sandbox: this.#sandbox },
      workspace: request.workspace ?? setup.workspace,
      workspaceWatch: undefined,
      // A channel's first thread would get the bootstrap prompt.
      systemPrompt: (id) => setup.systemPrompt("first").then(() => setup.systemPrompt(id)),
      tools: async () => {
        const tools = await setup.tools();
        for (const { name } of tools) this.toolNames.add(name);
        return tools;
      },
    });
  }
}
