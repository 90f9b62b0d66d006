import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, it, onTestFinished } from "vitest";
import { loadSettings } from "../../src/settings/load.ts";

function load(api: object, role?: "worker") {
  const folder = mkdtempSync(join(tmpdir(), "threadhand-api-"));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  writeFileSync(join(folder, "threadhand.yaml"), JSON.stringify({ api }));
  return loadSettings({ config: join(folder, "threadhand.yaml"), env: {}, role });
}
const token = (token: string, channel = "web:general") => ({ token, channels: [channel] });
const signIn = { issuer: "https://id.example.com", clientId: "bot", clientSecret: "the-client-secret" };

it("takes tokens and the client secret for secrets, and lets a worker do without them", async () => {
  const { secrets } = await load({ tokens: { ci: token("the-ci-token") }, signIn });
  expect(secrets.sort()).toEqual(["the-ci-token", "the-client-secret"]);
  const unset = `\${UNSET}`;
  const api = { tokens: { a: token(unset), b: token(unset) }, signIn: { ...signIn, issuer: unset } };
  expect((await load(api, "worker")).secrets).toEqual(["the-client-secret"]);
  await expect(load(api)).rejects.toThrow("UNSET");
});

it.each([
  [{ tokens: { a: token("same"), b: token("same") } }, "api.tokens.b: a has the same token"],
  [{ tokens: { a: token("one", "web:genral") } }, 'Did you mean "web:general"'],
  [{ tokens: { a: token("one", "slack:C0123") } }, '"slack" is not configured'],
  [{ a2a: { channel: "slack:C0123" } }, 'api.a2a.channel: "slack" is not configured'],
  [{ people: { "oncall@example.com": "U" } }, "An id starts with its platform"],
  [{ signIn: { ...signIn, issuer: "http://id.example.com" } }, "Use https"],
  [{ signIn: { ...signIn, issuer: "id.example.com" } }, "Write an address such as https://id.example.com"],
  [{ signIn: { ...signIn, sessionLength: "90d" } }, "Write 30d or less"],
  [{ url: "https://example.com/bot" }, "cannot be served under a path"],
])("names the mistake in %j", (api, mistake) => expect(load(api)).rejects.toThrow(mistake));
