import { join } from "node:path";
import { expect, it, vi } from "vitest";
import { run } from "../../src/cli/policy.ts";
import { scene } from "../agent/permissions/support.ts";

const CONFIG = `
models: { main: { provider: anthropic, model: claude-sonnet-4-5, apiKey: "\${UNSET_KEY}" } }
mcp: { files: { command: never-started } }
tools:
  deploy:
    description: Deploy
    inputs: { service: { enum: [api, web] }, replicas: { type: integer } }
    run: [./deploy.sh, "{{service}}", "{{replicas}}"]
    approvals: 2
defaults: { workspace: ., inspect: [kubectl], allow: ["deploy(web *)", "files__read*", write_file], disable: [web_fetch] }
channels: { "slack:C1": { deny: ["shell(git push *)"] } }
`;

async function explain(call, channel = "slack:C1") {
  const log = vi.spyOn(console, "log").mockImplementation(() => {});
  try {
    await run({ config: join(scene({ "bot.yaml": CONFIG }).root, "bot.yaml"), channel }, call);
    return log.mock.calls.join("\n");
  } finally {
    log.mockRestore();
  }
}

it.each([
  ["shell(kubectl -n shop get pods)", /Verdict: allow.*by the kubectl preset/s],
  ["shell(kubectl get secret)", /Verdict: ask.*"secret" holds secrets/s],
  ["shell(git push)", /Verdict: deny.*Rule: +shell\(git push \*\).*Policy: +slack:C1/s],
  ["shell(ls -l)", /Verdict: allow.*only reads/s],
  ["write_file(.env.local)", /Verdict: ask.*secrets/s],
  ["read_file(bot.yaml)", /Verdict: deny.*bot itself/s],
  ["grep(.)", /Verdict: allow/],
  ["view_image(a.png)", /Verdict: allow/],
  ["memory_save(db-3 is old)", /Verdict: allow.*memory/s],
  ["ask_user", /Verdict: allow/],
  ["deploy(web 3)", /Verdict: allow.*deploy\(web \*\)/s],
  ["deploy(api 3)", /Verdict: ask.*2 approvals/s],
  ["deploy(db 3)", /Verdict: deny.*service/s],
  ["files__read_text", /Verdict: allow/],
  ["files__move", /Verdict: ask/],
  ["web_fetch(https://example.com)", /Verdict: deny.*disables/s],
])("explains %s", async (call, expected) => expect(await explain(call)).toMatch(expected));

it("uses the defaults for any other channel", async () => {
  expect(await explain("shell(git push)", "slack:C2")).toMatch(/Verdict: ask.*Policy: +defaults/s);
});

it("names the fix for a call or channel that it cannot read", async () => {
  await expect(explain("shel(ls)")).rejects.toThrow(/Name one of: .*shell/);
  await expect(explain("git push")).rejects.toThrow("Write it like");
  await expect(explain("shell(ls)", "C1")).rejects.toThrow("slack:C0123");
});
