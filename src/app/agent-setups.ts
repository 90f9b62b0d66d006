import { z } from "zod";
import { platformNamed } from "../adapters/platforms.ts";
import { hasBootstrap, systemPrompt } from "../agent/context/prompts.ts";
import { isOffline } from "../agent/context/situation.ts";
import { listSkills, skillTool } from "../agent/context/skills.ts";
import type { Model } from "../agent/models/model.ts";
import { peersOf } from "../agent/peers/peers.ts";
import { waitTool } from "../agent/runbooks/wait-tool.ts";
import type { AgentSetup } from "../agent/runtime.ts";
import { isPeer } from "../agent/team.ts";
import { builtInTools } from "../agent/tools/builtin.ts";
import { commandTool } from "../agent/tools/commands.ts";
import { followUpTool } from "../agent/tools/follow-up.ts";
import type { McpServers } from "../agent/tools/mcp/servers.ts";
import { namesScreenshot } from "../agent/tools/media/screenshot.ts";
import { notifyTool } from "../agent/tools/notify.ts";
import { readChatTools } from "../agent/tools/read-chat.ts";
import { switchModelTool } from "../agent/tools/switch-model.ts";
import { timelineTool } from "../agent/tools/timeline.ts";
import type { Tool } from "../agent/tools/tool.ts";
import { LruMap } from "../base/lru-map.ts";
import { VERSION } from "../base/paths.ts";
import { platformOf } from "../base/place.ts";
import type { Limits } from "../channels/adapter.ts";
import { usageTool } from "../channels/inbound/commands/channel.ts";
import { policyOf } from "../channels/policy.ts";
import type { Ledger } from "../ledger/ledger.ts";
import { logOf } from "../sessions/sessions.ts";
import type { Settings } from "../settings/load.ts";
import { Records } from "../store/log.ts";
import type { Store } from "../store/store.ts";
import { switchableModels } from "./models.ts";
import { uploadBytesOf } from "./platforms.ts";

const MB = 2 ** 20;
const CACHED_CHANNELS = 200;

interface AgentSetupDeps {
  settings: Settings;
  store: Store;
  ledger: Ledger;
  mcp: McpServers;
  models: Model[];
  /** For every channel, besides the built-in ones. */
  tools: Tool[];
  /** Those of the channel's adapter, if this process knows them. */
  limitsOf?(channel: string): Pick<Limits, "uploadBytes"> | undefined;
  /** Whether nobody would see a later run in the channel. */
  isScreenless?(channel: string): boolean;
  /** Whether the channel is on an embedding program's platform that can notify people. */
  notifies?(channel: string): boolean;
}

/** The workspace is added for each thread. */
type ChannelSetup = Omit<AgentSetup, "workspace" | "workspaceWatch">;

/** Gives each channel its policy, tools and prompt. */
export function agentSetups({
  settings,
  store,
  ledger,
  mcp,
  models,
  tools,
  limitsOf,
  isScreenless,
  notifies,
}: AgentSetupDeps): (channel: string) => ChannelSetup {
  const known = new LruMap<ChannelSetup>(CACHED_CHANNELS);
  const toolOutputBytes = settings.limits.toolOutputMb * MB;
  const commands = Object.entries(settings.tools).map(([name, tool]) =>
    commandTool(name, tool, { configDir: settings.configDir, maxBytes: toolOutputBytes }),
  );
  const teamTools = [...tools, ...commands].filter(({ ofTeam }) => ofTeam).map(({ name }) => name);
  const timeline = timelineTool((session) => logOf(store, session).read(), teamTools);

  function setupOf(channel: string): ChannelSetup {
    const policy = policyOf(settings, channel);
    const { sandbox, network, shellTimeout } = policy;
    const builtIn = builtInTools({
      vision: models.some(({ vision }) => vision),
      transcribes: policy.transcription !== undefined,
      screenshots: namesScreenshot(policy),
      uploadBytes: limitsOf?.(channel)?.uploadBytes ?? uploadBytesOf(settings, channel),
      shell: { sandbox, network, offline: isOffline(policy), timeoutMs: shellTimeout, maxBytes: toolOutputBytes },
      inspect: policy.inspect,
    });
    const { choices, unpriced } = switchableModels(settings, channel, models);
    const ofThread = [...(isScreenless?.(channel) ? [] : [followUpTool]), switchModelTool(choices, unpriced), waitTool];
    // The terminal and the library have no channel to read, and nobody to notify.
    const listed = policy.notify.filter((id) => platformOf(id) === platformOf(channel));
    const isChat = platformNamed(platformOf(channel)) !== undefined;
    const ofChannel = [
      ...(isChat ? readChatTools : []),
      ...(isChat || notifies?.(channel) ? [notifyTool(listed)] : []),
    ];
    const all = [...builtIn, ...ofChannel, ...ofThread, timeline, usageTool(ledger, policy), ...tools, ...commands];
    // The team's tools come last, and take the place of a built-in one of the same name.
    const fixed = [...new Map(all.map((tool) => [tool.name, tool])).values()];
    const agents = Object.entries(settings.agents).filter(([name]) => !policy.disable.includes(name));
    const skills = () => listSkills(settings.skills, policy.disable);
    const folders = [settings.prompts, policy.prompts].flatMap((folder) => folder ?? []);
    const firstSessions = new Records(store, "first-session", z.object({ session: z.string() }));
    const isFirst = async (session: string) =>
      (await firstSessions.create(channel, { session })) || (await firstSessions.get(channel))?.session === session;

    return {
      policy,
      members: Object.fromEntries(agents.filter(([, agent]) => !isPeer(agent))),
      peers: peersOf(settings.agents, {
        configDir: settings.configDir,
        dataDir: settings.dataDir,
        sandbox,
        remote: policy.remote,
      }),
      models: new Map(models.map((model) => [model.name, model])),
      modelChoices: choices,
      async tools() {
        // A local server tells its real window only once it has been asked.
        const contextWindow = models.find(({ name }) => name === policy.model)?.contextWindow;
        const [offered, remote] = await Promise.all([skills(), mcp.tools(policy.disable, contextWindow)]);
        return [...fixed, ...(offered.length ? [skillTool(offered)] : []), ...remote];
      },
      async systemPrompt(session) {
        const bootstrap = (await hasBootstrap(folders)) && (await isFirst(session));
        const servers = await mcp.instructions(policy.disable);
        return systemPrompt({ folders, skills: await skills(), servers, bootstrap });
      },
      versions: { bot: VERSION, config: settings.version },
      toolOutputBytes,
      concurrentRuns: settings.limits.concurrentRuns,
    };
  }

  return (channel) => {
    const setup = known.get(channel) ?? setupOf(channel);
    known.set(channel, setup);
    return setup;
  };
}
