import { readFileSync } from "node:fs";
import { join } from "node:path";
import { pino } from "pino";
import { onTestFinished } from "vitest";
import { McpServers } from "../../../src/agent/tools/mcp/servers.ts";
import { McpSettings } from "../../../src/agent/tools/mcp/settings.ts";
import { packagePath } from "../../../src/base/paths.ts";
import type { Store } from "../../../src/store/store.ts";
import { redactor, tempFolder, toolHarness } from "./support.ts";

export const real = (name: string) => packagePath(`node_modules/@modelcontextprotocol/server-${name}/dist/index.js`);
export const node = (...args: string[]) => ({ command: process.execPath, args });
export const everything = node(real("everything"), "stdio");
export const formServer = node(packagePath("test/agent/tools/form-server.mjs"));
export const odd = node(packagePath("test/agent/tools/odd-server.mjs"));

export function start(config: Record<string, object>, firstStartMs = 60_000, store?: Store) {
  const configDir = tempFolder({ heard: "" });
  const settings = Object.fromEntries(Object.entries(config).map(([name, each]) => [name, McpSettings.parse(each)]));
  const servers = new McpServers(settings, {
    log: pino({ level: "silent" }),
    redactor,
    configDir,
    firstStartMs,
    loginStore: async () => store,
  });
  onTestFinished(() => servers.close());
  const place = toolHarness();
  const tool = async (name: string) => (await servers.tools([])).find((each) => each.name === name);
  const heard = () => readFileSync(join(configDir, "heard"), "utf8").split("\n");
  return {
    ...place,
    servers,
    configDir,
    tool,
    heard,
    starts: () => heard().flatMap((line) => /^start (\d+)/.exec(line)?.[1] ?? []),
    names: async (disabled: string[] = []) => (await servers.tools(disabled)).map(({ name }) => name),
    use: async (name: string, args = {}) => place.call(await tool(name), args),
  };
}
