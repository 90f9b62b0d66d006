import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import fc from "fast-check";
import { expect, it, onTestFinished } from "vitest";
import { createRedactor, MARK } from "../../src/base/redact.ts";
import { loadSettings } from "../../src/settings/load.ts";

async function secretsOf(config: object, env = {}) {
  const folder = mkdtempSync(join(tmpdir(), "threadhand-secrets-"));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  writeFileSync(join(folder, "threadhand.yaml"), JSON.stringify(config));
  return (await loadSettings({ config: join(folder, "threadhand.yaml"), env })).secrets;
}
const tool = (settings: object) => ({ tools: { deploy: { description: "Deploy", run: ["true"], ...settings } } });
const variable = (name: string) => `\${${name}}`;
const VALUE = "a-value-of-some-length";

it.each([
  ["a tool's run", tool({ run: ["true", `--dsn=${variable("ANY")}`] })],
  ["a tool's env", tool({ env: { REGION: variable("ANY") } })],
  ["a server's args", { mcp: { docs: { command: "true", args: [variable("ANY")] } } }],
  ["a server's url", { mcp: { docs: { url: `https://example.com/${variable("ANY")}` } } }],
])("takes a variable in %s for a secret, unless plain lists it or it is short", async (_, config) => {
  expect(await secretsOf(config, { ANY: VALUE })).toEqual([VALUE]);
  expect(await secretsOf({ ...config, plain: ["ANY"] }, { ANY: VALUE })).toEqual([]);
  expect(await secretsOf(config, { ANY: "eleven-long" })).toEqual([]);
});

it.each([
  ["WHERE", "eu-central-1"],
  ["WHERE", "europe-west4-b"],
  ["WHO", "123456789012345678"],
  ["WHEN", "America/Los_Angeles"],
  ["KUBECONFIG", "/etc/kubernetes/admin.conf"],
  ["API", "https://api.example.com"],
  ["KUBE_CONTEXT", "production-cluster"],
  ["WHERE", "germanywestcentral"],
  ["WHERE", "northcentralus"],
  ["WHO", "slack:U0123456789"],
  ["ROLE", "arn:aws:iam::123456789012:role/deploy"],
  ["AWS_ACCOUNT_ID", "123456789012"],
  ["GCP_PROJECT_ID", "payments-prod-402117"],
  ["AZURE_TENANT_ID", "0b1f6471-1bf0-4dda-aec3-cb9272f09590"],
  ["DB_HOST", "db.c9akciq32rq1.example.com:5432"],
  ["PATH", "/usr/local/bin:/opt/k8s/bin"],
  ["SERVICE", "payments-gateway"],
])("takes the literal %s=%s for no secret", async (key, value) => {
  const inputs = { service: { enum: ["payments-gateway"] } };
  expect(await secretsOf(tool({ inputs, env: { [key]: value } }))).toEqual([]);
});

it.each([
  ["ANY", "correct-horse-battery"],
  ["HOOK", "https://example.com/hooks/a1b2c3d4e5"],
  ["PASSPHRASE", "northernlights7"],
  ["DB_PW", "beastmasterzed9"],
  ["ANY", "northernlights7"],
  ["ANY", "my-favouritecat"],
  ["ANY", "tiger-northwest7"],
  ["ANY", "482915730264"],
  ["ANY", "C4ZR41LMXV93"],
  ["ANY", "web:Zr41LmXv93Kp"],
  ["ANY", "Correct/Horse_Battery"],
  ["ANY", "/hooks/a1b2c3d4e5f6"],
  ["REDIS_HOST", "app:Zr41LmXv93Kp@cache"],
  ["REDIS_HOST", "app:hunter@cache.internal"],
  ["VAULT_ROLE_ID", "q8Zr41LmXv93KpTw"],
  ["SESSION_ID", "0b1f6471-1bf0-4dda-aec3-cb9272f09590"],
  ["CLIENT_ID", "q8Zr41LmXv93KpTw"],
  ["HOOK_PATH", "/services/T01/B02/q8Zr41LmXv93KpTw"],
  ["APP_ENV", "DB_PASSWORD=hunter22"],
  ["DB_PASS", "123456789012"],
  ["AWS_ACCESS_KEY_ID", "MADEUP0123456789"],
])("takes the literal %s=%s for a secret, unless plain lists its key", async (key, value) => {
  expect(await secretsOf(tool({ env: { [key]: value } }))).toEqual([value]);
  expect(await secretsOf({ ...tool({ env: { [key]: value } }), plain: [key] })).toEqual([]);
});

it("takes a proxy's password for a secret", async () => {
  expect(await secretsOf({}, { HTTPS_PROXY: "bot:s3cret-word@proxy.test:3128" })).toEqual(["s3cret-word"]);
});

it("takes no random key for a name made of words", () => {
  const { text } = createRedactor([]);
  const unit = fc.constantFrom(..."ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_");
  const keys = fc.sample(fc.noBias(fc.string({ unit, minLength: 32, maxLength: 48 })), { seed: 1, numRuns: 20_000 });
  expect(keys.filter((key) => text(`sk-${key}`) !== MARK)).toEqual([]);
});
