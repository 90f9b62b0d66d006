import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { Model } from "../agent/models/model.ts";
import type { AgentSetup } from "../agent/runtime.ts";
import { agentSetups } from "../app/agent-setups.ts";
import { workspaceOf } from "../app/workspaces.ts";
import { createRedactor } from "../base/redact.ts";
import { Ledger } from "../ledger/ledger.ts";
import { Memory } from "../memory/memory.ts";
import { searchThreadsTool } from "../sessions/index/search-tool.ts";
import type { Settings } from "../settings/load.ts";
import { openStore } from "../store/open.ts";
import { withMcpServers } from "./mcp-servers.ts";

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
  try {
    const ledger = new Ledger(store, { timezone: settings.timezone });
    const tools = [...new Memory(store, redactor).tools(), searchThreadsTool(NO_THREADS)];
    return await withMcpServers(settings, servers, (mcp) => {
      const setupOf = agentSetups({ settings, store, ledger, mcp, models, tools });
      return use((channel) => ({ ...setupOf(channel), workspace: workspaceOf(settings, channel) }), scratch);
    });
  } finally {
    await store.close();
    await rm(scratch, { recursive: true, force: true });
  }
}
