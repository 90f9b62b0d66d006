import { readFileSync } from "node:fs";
import { expect, it } from "vitest";
import { parse } from "yaml";
import { z } from "zod";
import { configSchema, documentedKeys, eachKey } from "../../scripts/config-schema.ts";
import { packagePath } from "../../src/base/paths.ts";
import { loadSettings } from "../../src/settings/load.ts";

const EXAMPLE = packagePath("config/threadhand.example.yaml");
const shipped = JSON.parse(readFileSync(packagePath("config/threadhand.schema.json"), "utf8"));

it("ships a current JSON Schema (if not: npm run schema)", () => {
  expect(shipped).toEqual(configSchema());
});

it("documents exactly the keys that exist in docs/configuration.md", () => {
  const keys = new Set<string>();
  eachKey(configSchema(), (path) => keys.add(path));
  expect([...documentedKeys().keys()].sort()).toEqual([...keys].sort());
});

it("ships an example that loads", async () => {
  const secrets = { ANTHROPIC_API_KEY: "key", DEPLOY_KEY: "key", ALERT_TOKEN: "a-long-enough-token-for-a-hook" };
  const env = { SLACK_BOT_TOKEN: "xoxb-1", SLACK_APP_TOKEN: "xapp-1", ...secrets };
  expect((await loadSettings({ config: EXAMPLE, env })).tools.deploy?.approvals).toBe(2);
});

it("has a JSON Schema that accepts the example and variables, and refuses a misspelt key", () => {
  const editor = z.fromJSONSchema(shipped);
  expect(editor.safeParse(parse(readFileSync(EXAMPLE, "utf8"))).error).toBeUndefined();
  expect(editor.safeParse({ http: { port: `\${PORT}` } }).success).toBe(true);
  expect(editor.safeParse({ defaults: { aprovers: [] } }).success).toBe(false);
});
