import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { pino } from "pino";
import type { Model } from "../agent/models/model.ts";
import type { AgentSetup } from "../agent/runtime.ts";
import { McpServers } from "../agent/tools/mcp/servers.ts";
import { agentSetups } from "../app/agent-setups.ts";
import { createRedactor } from "../base/redact.ts";
import { Ledger } from "../ledger/ledger.ts";
import { Memory } from "../memory/memory.ts";
import { searchThreadsTool } from "../sessions/index/search-tool.ts";
import type { Settings } from "../settings/load.ts";
import { openStore } from "../store/open.ts";

const NO_THREADS = { async *search() {}, isBuilding: async () => false };

/** Gives `use` the channels' real tools and policies, backed by a temporary store. */
export async function withScratchSetups<T>(
  settings: Settings,
  { models, servers }: { models: Model[]; servers: Settings["mcp"] },
  use: (setupOf: (channel: string) => AgentSetup, scratch: string) => Promise<T>,
): Promise<T> {
  const scratch = await mkdtemp(join(tmpdir(), "threadhand-scratch-"));
  const store = await openStore({ dataDir: scratch });
  const redactor = createRedactor(settings.secrets);
  const mcp = new McpServers(servers, { log: pino({ level: "silent" }), redactor, configDir: settings.configDir });
  try {
    const ledger = new Ledger(store, { timezone: settings.timezone });
    const tools = [...new Memory(store, redactor).tools(), searchThreadsTool(NO_THREADS)];
    return await use(agentSetups({ settings, store, ledger, mcp, models, tools }), scratch);
  } finally {
    await Promise.all([mcp.close(), store.close()]);
    await rm(scratch, { recursive: true, force: true });
  }
}
