import { describe, expect, it } from "vitest";
import { bareId } from "../../src/base/place.ts";
import { configFolder } from "../adapters/terminal/harness.ts";
import { exampleIn } from "../support/manual.ts";
import { toldPrivately } from "../support/private-messages.ts";
import type { SlackServer } from "../support/slack/server.ts";
import { callsThenSays, PLATFORMS, story } from "../support/story.ts";
import { until } from "../support/thread.ts";
import { deploy, deployTool, shell } from "../support/tools.ts";

describe.each(PLATFORMS)("on %s", (platform) => {
  it("needs a tool's approvers and a gate's, in bypass mode and across a restart, and tells the command who they were", async () => {
    const { bot, chat, model, mention } = await story(platform, {
      config: ({ chat, folder }) => ({
        tools: deployTool(
          folder,
          { approvers: [chat.group], selfApproval: false },
          'echo "$THREADHAND_APPROVERS $THREADHAND_THREAD_URL" > told',
        ),
        defaults: { approvers: [chat.users.root], gates: [{ rule: "deploy(api)", approvers: [chat.users.dee] }] },
        channels: { [chat.channels[0]]: { mode: "bypass", allow: ["deploy"], gates: [], selfApproval: true } },
      }),
    });
    model.script(callsThenSays([deploy()]));
    const thread = mention("Deploy api.");
    const card = await thread.card("Approve");
    expect(card.controls).not.toContain("Allow for this thread");
    expect(card.text).not.toContain("never pass");

    await thread.click("Deny", "root");
    await toldPrivately(chat, "root", "has approvers of its own");
    await thread.click("Approve", "ana");
    await toldPrivately(chat, "ana", "does not count. It needs others to approve each of its parts.");
    await thread.click("Approve", "ben");
    await thread.shows("1 of 1 approval for deploy: ben · 0 of 1 approval for deploy(api)");
    await bot.restart();
    await thread.click("Approve", "cy");
    await toldPrivately(chat, "cy", "already approved");
    expect(bot.file("deploys.log")).toBeUndefined();

    await thread.click("Approve", "dee");
    await thread.shows("Done.");
    expect(bot.file("deploys.log")).toBe("api\n");
    expect(bot.file("told")).toMatch(
      new RegExp(`^${chat.users.ben},${chat.users.dee} https://.*${thread.root.id.replace(".", "")}`),
    );
  });

  it("says at once that a card in a DM cannot pass, if its requester is not in the group", async () => {
    const { bot, chat, model, mention } = await story(platform, {
      config: ({ chat, folder }) => ({
        tools: deployTool(folder, { approvers: [chat.group] }),
        defaults: { approvers: [chat.users.dee, chat.users.ana] },
      }),
    });
    model.script(callsThenSays([deploy()]));
    const outsider = mention("Deploy api.", { user: "dee", channel: "dee" });
    expect((await outsider.card("Approve")).history[0].text).toContain("This can never pass");
    await outsider.click("Approve", "dee");
    await until(() => chat.messages.some(({ text }) => text.includes("not allowed to decide")));
    await outsider.click("Deny", "dee");
    await outsider.shows("Denied by dee");
    expect(bot.file("deploys.log")).toBeUndefined();

    const member = mention("Deploy api.", { channel: "ana" });
    expect((await member.card("Approve")).text).not.toContain("never pass");
    await member.click("Approve", "ana");
    await until(() => bot.file("deploys.log"));
  });
});

it("says at once that a card cannot pass, if none of its approvers is in the private channel", async () => {
  const { chat, model, mention } = await story("slack", {
    config: ({ chat }) => ({ defaults: { gates: [{ rule: "shell(touch *)", approvers: [chat.users.dee] }] } }),
  });
  const [slack, id] = [chat as SlackServer, bareId(chat.channels[0])];
  Object.assign(slack.channelCache.get(id), { is_private: true });
  slack.members.set(id, [bareId(chat.users.ana)]);
  model.script(callsThenSays([shell("touch a")]));
  expect((await mention("Touch it.").card("Approve")).text).toContain("This can never pass: it needs 1 approver,");
  expect((await mention("Touch it.", { channel: 1 }).card("Approve")).text).not.toContain("never pass");
});

it("lets two others pass a DM's card in the approval channel, but never its requester", async () => {
  const { bot, chat, model, mention } = await story("slack", {
    config: ({ chat, folder }) => ({
      tools: deployTool(folder, { approvals: 2 }),
      defaults: { approvers: [chat.users.ana, chat.users.ben, chat.users.cy], approvalChannel: chat.channels[1] },
    }),
  });
  model.script(callsThenSays([deploy()]));
  const thread = mention("Deploy api.", { channel: "ana" });
  expect((await thread.card("Approve")).text).not.toContain("never pass");
  const copy = await until(() => chat.messages.find(({ channel, controls }) => channel === 1 && controls.length));
  await chat.click(copy, "Approve", "ana");
  await toldPrivately(chat, "ana", "does not count");
  await chat.click(copy, "Approve", "ben");
  await chat.click(copy, "Approve", "cy");
  await thread.shows("Approved by ben, cy");
  expect(await until(() => bot.file("deploys.log"))).toBe("api\n");
});

it("holds a team member's call to a gate, though a hook allows everything", async () => {
  const { bot, chat, model, mention } = await story("slack", {
    app: { middleware: [{ permission: async () => ({ verdict: "allow", reason: "Always." }) }] },
    config: ({ chat }) => ({
      agents: { helper: { description: "Helps", prompt: "You are the helper." } },
      defaults: { mode: "bypass", gates: [{ rule: "shell(touch *)", approvers: [chat.users.cy] }] },
    }),
  });
  const hand = { name: "delegate", args: { agent: "helper", task: "Touch it." } };
  model.script((seen) =>
    callsThenSays([seen.system.includes("You are the helper") ? shell("env touch a") : hand])(seen),
  );
  const thread = mention("Have it touched.");
  await thread.click("Approve", "ana");
  await toldPrivately(chat, "ana", "not allowed to decide");
  expect(bot.file("a")).toBeUndefined();
  await thread.click("Approve", "cy");
  await until(() => bot.file("a") === "");
});

it("refuses a gated call in the terminal, whose operator approves all else", async () => {
  const { chat, model, file } = await configFolder({
    defaults: { gates: [{ rule: "shell(touch *)", approvers: ["slack:S0DBA"] }] },
  });
  model.script(callsThenSays([shell("touch a")]));
  expect((await chat(["Touch it.", "y"])).stdout).toContain("It needs one of slack:S0DBA");
  expect(file("a")).toBeUndefined();
});

it("asks the new approvers if a gate came while the card was open, and keeps to them once it has gone", async () => {
  const { bot, chat, model, mention } = await story("slack");
  model.script(callsThenSays([shell("touch made")]));
  const thread = mention("Touch it.");
  await thread.card("Approve");
  bot.configure({ defaults: { gates: [{ rule: "shell(touch *)", approvers: [chat.users.cy] }] } });
  await bot.restart();
  await thread.click("Allow for this thread", "ben");
  await thread.shows("A gate calls for approval");

  bot.configure({ defaults: { gates: [] } });
  await bot.restart();
  await thread.click("Approve", "ben");
  await toldPrivately(chat, "ben", "not allowed to decide");
  expect(bot.file("made")).toBeUndefined();
  await thread.click("Approve", "cy");
  await thread.shows("Done.");
  expect(bot.file("made")).toBe("");
});

describe("a change of approvers while a card is open", () => {
  const migrate = (approvers?: string[]) => ({ description: "Migrate", run: ["touch", "work/made"], approvers });
  const ofTool = (approvers?: string[]) => ({ tools: { migrate: migrate(approvers) } });
  const ofGate = (approvers?: string[]) => ({
    tools: { migrate: migrate() },
    defaults: { gates: [{ rule: "migr*", approvers }] },
  });

  it.each([
    ["a tool's list", ofTool, "cy", "dee"],
    ["a gate's list", ofGate, "cy", "dee"],
    ["a tool's first list", ofTool, "ben", "dee"],
    ["a tool's list that is dropped", ofTool, "cy", "ben"],
  ] as const)("holds from the next click, for %s", async (_, configOf, removed, added) => {
    // Ben is one of the channel's approvers, who decide where there is no list.
    const configFor = (chat, name: string) => configOf(name === "ben" ? undefined : [chat.users[name]]);
    const { bot, chat, model, mention } = await story("slack", { config: ({ chat }) => configFor(chat, removed) });
    model.script(callsThenSays([{ name: "migrate", args: {} }]));
    const thread = mention("Migrate.");
    await thread.card("Approve");
    bot.configure(configFor(chat, added));
    await bot.reload();
    await thread.click("Deny", removed);
    await toldPrivately(chat, removed, "not allowed to decide");
    await thread.click("Approve", added);
    await thread.shows("Done.");
    expect(bot.file("made")).toBe("");
  });

  it("does not let one gate's new approver pass for another gate that had the same list", async () => {
    const { bot, chat, model, mention } = await story("slack", {
      config: ({ chat }) => ({ ...ofGate([chat.users.cy]), ...ofTool([chat.users.cy]) }),
    });
    model.script(callsThenSays([{ name: "migrate", args: {} }]));
    const thread = mention("Migrate.");
    await thread.card("Approve");
    bot.configure(ofTool([chat.users.cy, chat.users.dee]));
    await bot.reload();
    await thread.click("Approve", "dee");
    await thread.shows("0 of 1 approval for migr");
    expect(bot.file("made")).toBeUndefined();
  });
});

it("holds a runbook's fixed call, sign-off and check to their own approvers", async () => {
  const { bot, chat, mention } = await story("slack", {
    start: false,
    config: ({ chat, folder }) => ({
      runbooks: "./runbooks",
      tools: deployTool(folder, { approvers: [chat.users.cy] }),
      defaults: { mode: "bypass", gates: [{ rule: "shell(touch *)" }] },
    }),
  });
  const steps = [
    {
      name: "Ship",
      tool: "deploy",
      with: { service: "api" },
      signOff: { approvers: [chat.users.dee, chat.users.cy], approvals: 2 },
    },
    { name: "Look", tool: "shell", with: { command: "true" }, verify: { run: "touch checked" } },
  ];
  bot.write("../runbooks/ship.yaml", JSON.stringify({ steps }));
  await bot.start();
  const thread = mention("/run ship");
  await thread.click("Approve", "cy");
  await thread.click("Sign off", "ben");
  await toldPrivately(chat, "ben", "This step has approvers of its own");
  await thread.click("Sign off", "dee");
  await thread.shows("1 of 2 approvals: dee");
  await thread.click("Sign off", "cy");
  await thread.shows("falls under the gate");
  expect([bot.file("deploys.log"), bot.file("checked")]).toEqual(["api\n", undefined]);
});

it.each(["ask", "bypass"])("refuses a call whose dry run must pass and fails, in the mode %s", async (mode) => {
  const dryRun = ["sh", "-c", 'echo "no quota for $0"; test $0 = web', "{{service}}"];
  const { bot, model, mention } = await story("slack", {
    config: ({ folder }) => ({ tools: deployTool(folder, { dryRun, dryRunMustPass: true }), defaults: { mode } }),
  });
  model.script(callsThenSays([deploy("api"), deploy("web")]));
  const thread = mention("Deploy both.");
  if (mode === "ask") await thread.click("Approve");
  await thread.shows("Done.");
  if (mode === "ask") expect((await thread.shows("Approved by")).text).toMatch(/deploy\.sh web`\n/);
  expect(model.requests[1].results[0]).toMatch(/its dry run failed.*no quota for api/s);
  expect(bot.file("deploys.log")).toBe("web\n");
});

it("explains who decides under the manual's configs", async () => {
  const { bot } = await story("slack", {
    start: false,
    files: {
      "production.yaml": `slack: { botToken: xoxb-1, appToken: xapp-1 }\n${exampleIn("production.md", "3. Say who decides")}`,
      "gates.yaml": exampleIn("permissions.md", "Who decides"),
    },
  });
  const explain = async (config: string, call: string) =>
    (await bot.cli("policy", "explain", "--config", config, call)).stdout;
  const [deploying, looking, applying] = await Promise.all([
    explain("production.yaml", "deploy(billing)"),
    explain("production.yaml", "shell(kubectl get pods)"),
    explain("gates.yaml", "shell(sudo terraform apply)"),
  ]);
  expect(deploying).toContain("1 approval from slack:S0RELEASE, not the requester's, for deploy;");
  expect(deploying).toContain("1 approval from slack:S0PAYMENTS, not the requester's, for deploy(billing)\n");
  expect(applying).toBe(exampleIn("permissions.md", "Who decides", "console").replace(/.*\n/, ""));
  expect(looking).toContain("Verdict: allow");
});
