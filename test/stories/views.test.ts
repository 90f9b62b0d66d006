import { expect, it } from "vitest";
import { liftSlackPacing } from "../support/pacing.ts";
import { callsThenSays, story } from "../support/story.ts";
import { write } from "../support/tools.ts";

const RELEASE = {
  description: "Release {{service}}",
  inputs: { service: { description: "Which service" } },
  steps: [
    { name: "Announce {{service}}", do: "Draft it.", signOff: true },
    { name: "Ship", do: "Ship it.", verify: { run: "false" }, attempts: 1 },
  ],
};

function world(config = {}) {
  liftSlackPacing();
  const files = { "runbooks/release.yaml": JSON.stringify(RELEASE) };
  return story("slack", { files, config: { runbooks: "./runbooks", ...config } });
}

it("shows each short input of a call", async () => {
  const inputs = { service: { enum: ["checkout"] }, version: { description: "Which version" } };
  const deploy = { description: "Deploy", inputs, run: ["echo", "{{service}}", "{{version}}"] };
  const { model, mention } = await world({ tools: { deploy }, defaults: { allow: ["deploy", "write_file"] } });
  const call = { name: "deploy", args: { service: "checkout", version: "1.4.2" } };
  model.script(callsThenSays([call, write("a.txt", "two\nlines")]));
  const { text } = await mention("Go.").shows("Done.");
  expect(text).toContain("✓ `deploy` `checkout` `1.4.2`");
  expect(text).toMatch(/✓ `write_file` `a.txt`\s+Done/);
});

it("shows no placeholder for an input that was never given", async () => {
  const thread = (await world()).mention("/run release");
  await thread.card("Answer…");
  thread.stop();
  const { text } = await thread.shows("Stopped by ana");
  expect(text).toContain("Announce (service not given)");
  expect(text).not.toContain("{{");
});

it("marks a failed step, keeps a sign-off after Retry, and says who dismissed a Retry card", async () => {
  const { chat, mention } = await world();
  const thread = mention("/run release service=api");
  await thread.click("Sign off", "ben");
  await thread.click("Retry");
  await expect.poll(() => [thread.count("✗ 2. Ship · failed"), thread.count("signed off by ben")]).toEqual([2, 2]);
  await thread.shows("Answered by ana: Retry");
  chat.react(await thread.card("Retry"), "🛑", "ben");
  await thread.shows("⊘ Dismissed by ben");
});

it("gives all of a denial's long reason", async () => {
  const { model, mention } = await world();
  model.script(callsThenSays([write("a.txt")]));
  const thread = mention("Write it.");
  const reason = `${"Not during the freeze. ".repeat(30)}Ask again on Monday.`;
  await thread.click("Deny with a reason…", "ben", reason);
  await thread.shows(`Denied by ben: ${reason}`);
});

it("says that a card can never get enough approvers", async () => {
  const { model, mention } = await world({ defaults: { approvals: 2 } });
  model.script(callsThenSays([write("a.txt")]));
  expect((await mention("Write it.").card("Approve")).text).toContain("This can never pass: it needs 2 approvers");
});
