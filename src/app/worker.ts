import type { Middleware } from "../agent/hooks.ts";
import type { Meter } from "../agent/meter.ts";
import type { Model } from "../agent/models/model.ts";
import type { AgentSetup } from "../agent/runtime.ts";
import { McpServers } from "../agent/tools/mcp/servers.ts";
import type { Tool } from "../agent/tools/tool.ts";
import { type Place, platformOf } from "../base/place.ts";
import type { Limits } from "../channels/adapter.ts";
import { approvalChannelOf, policyOf } from "../channels/policy.ts";
import { outageTolerantLimiter } from "../cluster/outage-tolerant-limiter.ts";
import { searchThreadsTool } from "../sessions/index/search-tool.ts";
import { Runner } from "../sessions/runner.ts";
import { SharedWorkspaces } from "../sessions/shared-workspace.ts";
import { knownApprovers } from "../settings/ids.ts";
import type { Store } from "../store/store.ts";
import { liveSetups } from "./live-setups.ts";
import type { OnStop, Services } from "./services.ts";

/** For a bot that is not the real one, such as an eval's. */
export interface WorkerOverrides {
  /** In place of this bot's own ledger. */
  meterOf?(place: Place): Meter;
  /** Holds the logins to MCP servers, in place of this bot's own store. */
  loginStore?: Store;
  changeSetup?(setup: AgentSetup, session: string): AgentSetup;
}

interface WorkerDeps {
  overrides: WorkerOverrides;
  tools: Tool[];
  middleware: Middleware[];
  /** In place of those that the settings describe. */
  givenModels?: Model[];
  /** Those of the channel's adapter, if this process has it. */
  limitsOf(channel: string): Limits | undefined;
  isScreenless(channel: string): boolean;
  notifies(channel: string): boolean;
  onStop: OnStop;
}

/** The half that calls models and runs tools. It refuses to start with a budget or a sandbox that would not hold. */
export async function createWorker(
  {
    settings,
    live,
    log,
    redactor,
    store,
    scheduler,
    runs,
    syncQueue,
    fetches,
    followUps,
    sessionBus,
    sessions,
    index,
    indexUpdates,
    ledger,
    audit,
    freezeLog,
    memory,
    workspaces,
  }: Services,
  { tools: extraTools, middleware, givenModels, limitsOf, isScreenless, notifies, onStop, overrides }: WorkerDeps,
): Promise<Runner> {
  const mcp = new McpServers(settings.mcp, {
    log,
    redactor,
    configDir: settings.configDir,
    loginStore: async () => overrides.loginStore ?? store,
  });
  onStop(() => mcp.close());
  const tools = [...memory.tools(), searchThreadsTool(index), ...extraTools];

  const setups = await liveSetups(live, {
    store,
    ledger,
    mcp,
    tools,
    givenModels,
    limitsOf,
    isScreenless,
    notifies,
    log,
  });
  async function wakeAtBudgets(): Promise<void> {
    for (const { session, cards } of await index.unfinished())
      if (cards.some(({ kind }) => kind === "budget")) await runs.wake(session);
  }
  live.onChange((next) => () => {
    mcp.reconfigure(next.mcp);
    wakeAtBudgets().catch((err) => log.warn({ err }, "runs that wait at a budget were not told of the new config"));
  });

  const shared = new SharedWorkspaces(store, sessions);
  function workspaceFor(channel: string, session: string): Pick<AgentSetup, "workspace" | "workspaceWatch"> {
    const key = workspaces.sharedKeyOf(channel);
    return {
      workspace: workspaces.of(channel, session),
      workspaceWatch: {
        used: async (run, changes) => (key ? shared.used(key, run, changes) : undefined),
        news: async () => ({
          otherAt: key ? await shared.otherAtWork(key, session) : undefined,
          lostAt: (await workspaces.remotes?.filesOf(channel))?.lostAt,
        }),
      },
    };
  }
  return new Runner({
    indexUpdates,
    sessions,
    sessionBus,
    runs,
    syncQueue,
    fetches,
    followUps,
    audit,
    freezeLog,
    redactor,
    middleware,
    log,
    limiter: outageTolerantLimiter(scheduler.limiter),
    config: setups,
    setupOf(channel, session) {
      const setup = { ...setups().setupOf(channel), ...workspaceFor(channel, session) };
      return overrides.changeSetup?.(setup, session) ?? setup;
    },
    approversOf(channel, direct) {
      const policy = policyOf(settings, channel);
      // Nobody else sees a card in a direct message, unless it is copied.
      return direct && !approvalChannelOf(policy, channel) ? [] : knownApprovers(policy.approvers, platformOf(channel));
    },
    meterOf: (place) =>
      overrides.meterOf?.(place) ?? ledger.meter(place, () => policyOf(settings, place.channel).budget),
  });
}
