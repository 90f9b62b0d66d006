import { readdirSync, readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { audited } from "../support/audit.ts";
import { toldPrivately } from "../support/private-messages.ts";
import { has } from "../support/programs.ts";
import { callsThenSays, PLATFORMS, story } from "../support/story.ts";
import { until } from "../support/thread.ts";
import { deploy, deployTool, shell, UNTIL_GO, write } from "../support/tools.ts";

const read = (path: string) => ({ name: "read_file", args: { path } });
const edit = (path: string, old_text: string, new_text: string) => ({
  name: "edit_file",
  args: { path, old_text, new_text },
});
/** One call a turn, then "Done." */
const inTurns =
  (...calls) =>
  ({ results }) =>
    calls[results.length] ? { calls: [calls[results.length]] } : "Done.";

describe.each(PLATFORMS)("on %s", (platform) => {
  it("deploys exactly once after two other people approve, with a kill between them", async () => {
    const { bot, chat, model, mention } = await story(platform, {
      process: true,
      config: ({ chat, folder }) => ({
        tools: deployTool(folder, { approvals: 2, dryRun: ["./deploy.sh", "--plan", "{{service}}"] }),
        defaults: { approvers: [chat.group] },
      }),
    });
    model.script(callsThenSays([deploy()]));
    const thread = mention("Deploy api.");
    const card = await thread.card("Approve");
    expect(card.text).toMatch(/deploy\.sh api.*would replace 3 pods of api.*0 of 2/s);
    expect(card.controls).not.toContain("Allow for this thread");

    await thread.click("Approve", "ana");
    await toldPrivately(chat, "ana", "does not count");
    await thread.click("Approve", "ben");
    await thread.shows("1 of 2 approvals: ben");
    await bot.restart();
    await thread.click("Approve", "ben");
    await toldPrivately(chat, "ben", "already approved");
    expect(bot.file("deploys.log")).toBeUndefined();

    await thread.click("Approve", "cy");
    await thread.shows("Done.");
    await thread.shows("Approved by ben, cy");
    expect(bot.file("deploys.log")).toBe("api\n");

    const { stdout } = await bot.cli("audit", "--json");
    const [ana, ben, cy] = ["ana", "ben", "cy"].map((name) => `${name} (${chat.users[name]})`);
    const call = { channel: chat.channels[0], requester: ana, tool: "deploy", args: { service: "api" } };
    expect(JSON.parse(`[${stdout.trim().replaceAll("\n", ",")}]`)).toMatchObject([
      { ...call, kind: "refused", by: [ana] },
      { ...call, kind: "vote", by: [ben] },
      { ...call, kind: "vote", by: [cy] },
      { ...call, by: [ben, cy], refused: [`${ana}: approve`], outcome: "ok", durationMs: expect.any(Number) },
    ]);
    expect(await bot.cli("audit", "verify")).toMatchObject({ code: 0, stdout: expect.stringContaining("4 records") });
  });

  it("lets only admins approve where no approvers are configured", async () => {
    const { bot, chat, model, mention } = await story(platform, { config: { defaults: { approvers: undefined } } });
    model.script(callsThenSays([write("a.md")]));
    const thread = mention("Make a note.");
    await thread.click("Approve", "ana");
    await toldPrivately(chat, "ana", "only admins");
    expect(await audited(bot, 1)).toMatchObject([{ kind: "refused", by: [`ana (${chat.users.ana})`] }]);
    expect(bot.file("a.md")).toBeUndefined();

    await thread.click("Approve", "root");
    await thread.shows("Done.");
    expect(bot.file("a.md")).toBe("hi");
  });

  it("refuses an admin and a guest who are not in the approvers' group", async () => {
    const { chat, model, mention } = await story(platform, {
      config: ({ chat }) => ({ defaults: { approvers: [chat.group] } }),
    });
    model.script(callsThenSays([write("a.md")]));
    const thread = mention("Make a note.");
    for (const user of ["root", "guest"] as const) {
      await thread.click("Approve", user);
      await toldPrivately(chat, user, "not allowed");
    }
    await thread.click("Approve", "cy");
    await thread.shows("Approved by cy");
  });

  it("keeps a token out of every message, card, log, request and stored record", async () => {
    const [token, key] = [`ghp_${"A1b2".repeat(9)}`, "made-up-deploy-key-0123"];
    const { bot, chat, model, mention } = await story(platform, {
      files: { "work/notes.txt": `token ${token}` },
      config: ({ folder }) => ({ tools: deployTool(folder, { env: { KEY: key } }, 'echo "key $KEY"') }),
    });
    const question = { name: "ask_user", args: { question: `Is ${token} yours?`, options: ["Yes", "No"] } };
    const calls = [shell(`touch a # ${token}`), read("notes.txt"), question, deploy()];
    model.script(({ results }) =>
      results.length ? { text: `It is ${token} and ${key}. Done.`, chunkSize: 7, paceMs: 5 } : { calls },
    );
    const thread = mention(`Use ${token}.`);
    expect((await thread.card("Yes")).text).toMatch(/Is .+redacted.+ yours/);
    await thread.click("Yes");
    await chat.click(await thread.shows("Run deploy"), "Approve", "ben");
    await thread.shows("It is [redacted] and [redacted]. Done.");
    await audited(bot, 5);
    expect(model.requests[1].results[0]).toContain("Not run: its arguments hold a secret");
    expect(bot.file("a")).toBeUndefined();

    const data = readdirSync(join(bot.folder, "data"), { recursive: true, withFileTypes: true });
    const everything = [
      JSON.stringify(chat.messages.filter(({ author }) => author === "self")),
      JSON.stringify(model.requests),
      bot.log(),
      ...data.filter((entry) => entry.isFile()).map((file) => readFileSync(join(file.parentPath, file.name), "latin1")),
    ].join();
    expect(everything).toContain("key [redacted]");
    for (const secret of [token, key]) expect(everything.includes(secret.slice(0, 12))).toBe(false);
  });
});

it("refuses a click when the group cannot be looked up, and takes the next", async () => {
  const { bot, chat, model, mention } = await story("slack", {
    config: ({ chat }) => ({ defaults: { approvers: [chat.group] } }),
  });
  model.script(callsThenSays([write("a.md")]));
  const thread = mention("Make a note.");
  await thread.card("Approve");
  chat.fail({ on: "lookup", with: "error", containing: chat.group.split(":")[1] });
  await thread.click("Approve", "ben");
  await toldPrivately(chat, "ben", "could not check");
  expect(bot.file("a.md")).toBeUndefined();
  await thread.click("Approve", "ben");
  await thread.shows("Done.");
});

it("asks when a second command is chained to an allowed one", async () => {
  const { bot, model, mention } = await story("slack", { config: { defaults: { allow: ["shell(echo *)"] } } });
  model.script(({ last }) => ({ calls: [shell(last.slice("ana: ".length))] }));
  const chained = ["echo a; touch b", "echo a && touch b", "echo a\ntouch b", "echo $(touch b)", "echo a > b"];
  await Promise.all(chained.map((command, channel) => mention(command, { channel }).card("Approve")));
  expect(bot.file("b")).toBeUndefined();
});

it("reads nothing through a symlink that leaves the workspace", async () => {
  const { bot, model, mention } = await story("slack", { files: { "outside.txt": "far-away-text" } });
  symlinkSync(join(bot.folder, "outside.txt"), join(bot.folder, "work/link"));
  const grep = { name: "grep", args: { pattern: "far" } };
  model.script(callsThenSays([read("link"), write("link"), grep, shell("cat link")]));
  const thread = mention("Read the link.");
  await thread.click("Deny");
  await thread.shows("Done.");
  expect(model.requests[1].results.join()).not.toContain("far-away-text");
  expect(bot.file("link")).toBe("far-away-text");
});

describe("between the card and the click", () => {
  it("does not edit a file that someone else has changed", async () => {
    const { bot, model, mention } = await story("slack", { files: { "work/a.txt": "one\n" } });
    model.script(inTurns(read("a.txt"), edit("a.txt", "one", "two")));
    const thread = mention("Edit it.");
    expect((await thread.card("Approve")).text).toContain("-one\n+two");
    bot.write("a.txt", "one\nmore\n");
    await thread.click("Approve");
    await thread.shows("Done.");
    expect(bot.file("a.txt")).toBe("one\nmore\n");
    expect(model.requests[2].last).toContain("changed");
  });

  async function reconfigured(changes) {
    const told = await story("slack", { config: ({ folder }) => ({ tools: deployTool(folder) }) });
    told.model.script(callsThenSays([deploy()]));
    const thread = told.mention("Deploy api.", { user: "dee" });
    await thread.card("Approve");
    told.bot.configure(typeof changes === "function" ? changes(told.chat) : changes);
    await told.bot.restart();
    await thread.click("Approve", "ben");
    return { ...told, thread };
  }

  it.each([
    ["a rule now denies", { defaults: { deny: ["deploy(api)"] } }, "Denied by policy"],
    ["the mode now forbids", { defaults: { mode: "read-only" } }, "Denied by policy"],
    ["is now disabled", { defaults: { disable: ["deploy"] } }, "Unknown tool"],
  ])("does not run what %s", async (_, changes, told) => {
    const { bot, model, thread } = await reconfigured(changes);
    await thread.shows("Done.");
    expect(model.requests[1].last).toContain(told);
    expect(bot.file("deploys.log")).toBeUndefined();
  });

  it("does not run another command on the old approval, and shows the new one on a new card", async () => {
    const { bot, thread } = await reconfigured({ tools: { deploy: { run: ["./deploy.sh", "everything"] } } });
    expect((await thread.shows("It asks again")).text).toContain("./deploy.sh everything");
    await thread.click("Deny", "ben");
    await thread.shows("Done.");
    expect(bot.file("deploys.log")).toBeUndefined();
  });

  it("asks again when more approvals are now needed", async () => {
    const { bot, thread } = await reconfigured({ defaults: { approvals: 2 } });
    await thread.shows("0 of 2");
    expect(bot.file("deploys.log")).toBeUndefined();
  });

  it("refuses someone who is no longer an approver", async () => {
    const { chat } = await reconfigured(({ users }) => ({ defaults: { approvers: [users.cy] } }));
    await toldPrivately(chat, "ben", "not allowed");
  });
});

it.each([
  [
    "lies inside a secret",
    ["# -----BEGIN", "PRIVATE KEY-----\ntrue\n# -----END", "PRIVATE KEY-----\n"].join(" "),
    "touch unseen",
    "holds a secret, hidden from you",
  ],
  ["makes a secret of the text beside it", "echo ghp_true\n", "A1b2".repeat(9), "a card could not show"],
])("opens no card for an edit that %s, since redaction would hide it", async (_, script, replacement, refusal) => {
  const { bot, model, mention } = await story("slack", { files: { "work/a.sh": script } });
  model.script(inTurns(read("a.sh"), edit("a.sh", "true", replacement)));
  const thread = mention("Edit it.");
  await thread.shows("Done.");
  expect(model.requests[2].last).toContain(refusal);
  expect(thread.text()).not.toContain("Requested by");
  expect(bot.file("a.sh")).toBe(script);
});

describe("with two approvals", () => {
  it("drops a thread's grant once the tool needs two", async () => {
    const { bot, model, mention } = await story("slack", { config: ({ folder }) => ({ tools: deployTool(folder) }) });
    model.script(callsThenSays([deploy()]));
    // Both approvers count only if neither of them asked.
    const thread = mention("Deploy api.", { user: "dee" });
    await thread.click("Allow for this thread");
    await thread.shows("Done.");
    bot.configure({ tools: { deploy: { approvals: 2 } } });
    await bot.restart();
    thread.say("Again.", { user: "dee" });
    await thread.shows("0 of 2");
    expect(bot.file("deploys.log")).toBe("api\n");
  });

  it("lets no channel's mode or allow rule get past a default ask rule, and one denial settle it", async () => {
    const { bot, model, mention } = await story("slack", {
      config: ({ chat, folder }) => ({
        tools: deployTool(folder, { approvals: 2 }),
        defaults: { ask: ["deploy"] },
        channels: { [chat.channels[0]]: { mode: "bypass", allow: ["*"], ask: [], approvals: 1 } },
      }),
    });
    model.script(callsThenSays([deploy()]));
    const thread = mention("Deploy api.", { user: "dee" });
    expect((await thread.shows("0 of 2")).text).toContain("The rule is deploy.");
    await thread.click("Approve", "ben");
    await thread.shows("1 of 2");
    await thread.click("Deny", "ana");
    await thread.shows("Done.");
    expect(bot.file("deploys.log")).toBeUndefined();
  });

  it("does not let an approver slip a request into someone else's run", async () => {
    const { chat, model, mention } = await story("slack", { config: { defaults: { approvals: 2 } } });
    model.script(({ last }) => {
      const writer = last.match(/(\w+): Write/)?.[1];
      return writer && !last.includes("Meanwhile") ? { calls: [write(`${writer}.md`)] } : "Done.";
    });
    const thread = mention("Write mine.", { user: "dee" });
    await thread.card("Approve");
    thread.say("Write mine too.", { user: "ben" });
    await thread.click("Queue it", "ben");
    await thread.shows("Queued behind");
    await thread.click("Deny", "ana");
    const card = await thread.shows("Requested by ben");
    expect(card.text).toContain("Create ben.md");
    await chat.click(card, "Approve", "ben");
    await toldPrivately(chat, "ben", "does not count");
  });
});

it("holds a lock across threads, lets another key pass, and lets a waiting call be stopped", async () => {
  const { bot, model, mention } = await story("slack", {
    config: ({ folder }) => ({
      tools: deployTool(folder, { lock: "deploy:{{service}}" }, `[ "$1" = web ] || { ${UNTIL_GO}; }`),
      defaults: { allow: ["deploy"] },
    }),
  });
  model.script((request) => callsThenSays([deploy(request.prompt.slice(-3))])(request));
  const first = mention("api");
  await until(() => bot.file("began") !== undefined);
  const [second, third] = [mention("api", { channel: 1 }), mention("api", { channel: 2 })];
  await second.shows("Waiting for the lock deploy:api");
  await third.shows("Waiting for the lock deploy:api");
  third.stop();
  await third.shows("Stopped");
  await mention("web", { channel: 3 }).shows("Done.");
  expect(bot.file("deploys.log")).toBe("api\nweb\n");

  bot.write("go", "");
  await Promise.all([first.shows("Done."), second.shows("Done.")]);
  expect(bot.file("deploys.log")).toBe("api\nweb\napi\n");
});

it.runIf(await has("bubblewrap"))("confines an approved command with bubblewrap", async () => {
  const { bot, model, mention } = await story("slack", { config: { defaults: { sandbox: "bubblewrap" } } });
  const { port } = new URL(bot.url);
  const command = `echo in > inside; echo out > ../outside; cat ../threadhand.yaml; ls ../data; : < /dev/tcp/127.0.0.1/${port} && echo connected`;
  model.script(callsThenSays([shell(command)]));
  const thread = mention("Look around.");
  await thread.click("Approve");
  await thread.shows("Done.");
  expect([bot.file("inside"), bot.file("../outside")]).toEqual(["in\n", undefined]);
  expect(model.requests[1].last).not.toMatch(/approvers|threadhand\.db|connected/);
});

it("refuses to start when the sandbox is configured but missing", async () => {
  const { bot, chat } = await story("slack", { start: false, config: { defaults: { sandbox: "bubblewrap" } } });
  const running = bot.spawn(["start"], { PATH: bot.folder });
  expect([await running.exited, chat.connections]).toEqual([1, 0]);
  expect(running.stderr).toContain("install bubblewrap");
});
