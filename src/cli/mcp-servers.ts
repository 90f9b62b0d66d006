import { existsSync } from "node:fs";
import { pino } from "pino";
import { McpServers } from "../agent/tools/mcp/servers.ts";
import { createRedactor } from "../base/redact.ts";
import type { Settings } from "../settings/load.ts";
import { openStore, storeFile } from "../store/open.ts";
import type { Store } from "../store/store.ts";

/** Gives `use` these MCP servers as the bot would reach them, with its logins. It creates no store. */
export async function withMcpServers<T>(
  settings: Settings,
  servers: Settings["mcp"],
  use: (mcp: McpServers) => Promise<T>,
): Promise<T> {
  const { configDir, secrets, redis, dataDir } = settings;
  let store: Promise<Store> | undefined;
  const mcp = new McpServers(servers, {
    log: pino({ level: "silent" }),
    redactor: createRedactor(secrets),
    configDir,
    async loginStore() {
      if (redis || existsSync(storeFile(dataDir))) store ??= openStore(settings);
      return store;
    },
  });
  try {
    return await use(mcp);
  } finally {
    await mcp.close();
    await store?.then((open) => open.close()).catch(() => {});
  }
}
