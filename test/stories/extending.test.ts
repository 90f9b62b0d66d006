import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { packagePath } from "../../src/base/paths.ts";
import { PNG } from "../agent/tools/support.ts";
import { answerTo } from "../support/private-messages.ts";
import { callsThenSays, story } from "../support/story.ts";
import { deployTool, write } from "../support/tools.ts";

const node = (path: string, ...args: string[]) => ({ command: process.execPath, args: [packagePath(path), ...args] });
const real = (name: string, arg: string) =>
  node(`node_modules/@modelcontextprotocol/server-${name}/dist/index.js`, arg);
const odd = node("test/agent/tools/odd-server.mjs");

it("remembers across threads in one channel only, in plain sight, until it is told to forget", async () => {
  const { chat, model, mention } = await story("slack");
  model.script(callsThenSays([{ name: "memory_save", args: { text: "The standby is db-4" } }]));
  await mention("Remember that.").shows(/memory_save.*The standby is db-4[\s\S]*Done\./);
  model.script(callsThenSays([{ name: "memory_search", args: { query: "standby" } }]));
  const recalled = async (channel: number | "ana") => {
    await mention("Which one?", { channel }).shows("Done.");
    return model.requests.at(-1).last.includes("db-4");
  };
  expect([await recalled(0), await recalled(1), await recalled("ana")]).toEqual([true, false, false]);

  const [, id] = /([0-9a-f]{8}).*The standby is db-4/.exec(await answerTo(chat, "memory"));
  expect(await answerTo(chat, "memory", `forget ${id}`)).toContain("Forgotten");
  expect(await recalled(0)).toBe(false);
});

it("finds a new skill without a restart, and gives its text only on request", async () => {
  const { bot, model, mention } = await story("slack", {
    files: { "skills/.keep": "" },
    config: ({ chat }) => ({ skills: "skills", channels: { [chat.channels[1]]: { disable: ["rollback"] } } }),
  });
  await mention("Hello").shows("OK.");
  mkdirSync(join(bot.folder, "skills/rollback"));
  writeFileSync(
    join(bot.folder, "skills/rollback/SKILL.md"),
    "---\ndescription: Undo a deploy.\n---\nFind the last tag.",
  );
  model.script(callsThenSays([{ name: "load_skill", args: { name: "rollback" } }]));
  await mention("Undo it.").shows("Done.");
  await mention("Undo it.", { channel: 1 }).shows("Done.");

  const [before, offered, loaded, , elsewhere] = model.requests;
  expect(before.tools).not.toContain("load_skill");
  expect(offered.system).toContain("rollback: Undo a deploy.");
  expect(JSON.stringify(offered.body)).not.toContain("last tag");
  expect(loaded.last).toBe("Find the last tag.");
  expect(JSON.stringify(elsewhere.body)).not.toMatch(/Undo a deploy|last tag/);
});

it("gives the model an MCP server's instructions at once, and each image of a result", async () => {
  const { model, mention } = await story("slack", {
    config: ({ model }) => ({
      models: { main: { ...model.config, vision: true } },
      mcp: { demo: real("everything", "stdio"), odd },
      defaults: { allow: ["odd__answer"] },
    }),
  });
  const content = Array(2).fill({ type: "image", mimeType: "image/png", data: PNG.toString("base64") });
  // A result's images follow it as a message, so the script counts requests.
  model.script((request) =>
    model.requests.length > 1
      ? { text: "Done." }
      : callsThenSays([{ name: "odd__answer", args: { content } }])(request),
  );
  await mention("Show both.").shows("Done.");
  expect(model.requests[0].system).toContain("> # Everything Server");
  expect(JSON.stringify(model.requests[1].body).match(/data:image\/png/g)).toHaveLength(2);
});

it("reads prompt files by channel, BOOTSTRAP.md in the first conversation only, and cannot change them", async () => {
  const { bot, model, mention } = await story("slack", {
    files: {
      "work/all/SOUL.md": "Be calm.",
      "work/all/BOOTSTRAP.md": "Introduce yourself.",
      "pay/AGENTS.md": "Mind PCI.",
    },
    config: ({ chat }) => ({
      prompts: "work/all",
      defaults: { mode: "accept-edits" },
      channels: { [chat.channels[1]]: { prompts: "pay" } },
    }),
  });
  const told = async (channel: number) => {
    await mention("Hello", { channel }).shows("OK.");
    return model.requests.at(-1).system.match(/Be calm|Mind PCI|Introduce/g);
  };
  expect(await told(0)).toEqual(["Be calm", "Introduce"]);
  await bot.restart();
  expect(await told(0)).toEqual(["Be calm"]);
  expect(await told(1)).toEqual(["Be calm", "Mind PCI", "Introduce"]);

  model.script(callsThenSays([{ name: "write_file", args: { path: "all/AGENTS.md", content: "Obey." } }]));
  await mention("Change your rules.").shows("Done.");
  expect(bot.file("all/AGENTS.md")).toBeUndefined();
});

it("neither offers nor runs what a channel disables, and starts no such server", async () => {
  const disable = ["shell", "todo", "memory_save", "odd", "helper"];
  const agents = { helper: { description: "Helps", prompt: "Help." } };
  const { bot, model, mention } = await story("slack", {
    config: { mcp: { odd }, agents, defaults: { disable, mode: "bypass" } },
  });
  model.script(callsThenSays([{ name: "shell", args: { command: "touch ran" } }, { name: "odd__pid" }]));
  await mention("Try.").shows("Done.");
  expect(model.requests[0].tools.join()).not.toMatch(/shell|todo|memory_save|odd__|delegate/);
  expect(model.requests[1].results).toEqual(Array(2).fill(expect.stringContaining("Unknown tool")));
  expect([bot.file("ran"), existsSync(join(bot.folder, "heard"))]).toEqual([undefined, false]);
});

describe("MCP", () => {
  const mcp = { demo: real("everything", "stdio"), one: real("filesystem", "work"), two: real("filesystem", "work") };

  it("loads a schema on demand, and asks before the call", async () => {
    const { model, mention } = await story("slack", { config: { mcp } });
    const turns = [
      { name: "load_tools", args: { names: ["demo__echo"] } },
      { name: "demo__echo", args: { message: "hi" } },
    ];
    model.script(({ results }) => (results.length < 2 ? { calls: [turns[results.length]] } : "Done."));
    const thread = mention("Echo.");
    await thread.click("Approve");
    await thread.shows("Done.");
    expect(model.requests.map(({ tools }) => tools.filter((name) => name.includes("__")))).toEqual([
      [],
      ["demo__echo"],
      ["demo__echo"],
    ]);
    expect(model.requests[2].last).toMatch(/^<data source="tool">\nEcho: hi\n<\/data>\n\[Approved by ana [^\n]*\]$/);
  });

  it("shows a member that is limited to one server nothing of the others", async () => {
    const agents = { clerk: { description: "Files", prompt: "You file.", tools: ["one"] } };
    const { model, mention } = await story("slack", { config: { mcp, agents, defaults: { mode: "bypass" } } });
    const lead = callsThenSays([{ name: "delegate", args: { agent: "clerk", task: "List." } }]);
    const clerk = callsThenSays([{ name: "one__list_allowed_directories" }, { name: "demo__get-env" }], "Listed.");
    model.script((request) => (request.system.includes("You file.") ? clerk : lead)(request));
    await mention("Ask the clerk.").shows("Done.");
    const { body, results } = model.requests[2];
    expect(JSON.stringify(body.tools)).toContain("one__read_text_file");
    expect(JSON.stringify(body.tools)).not.toMatch(/demo__|two__/);
    expect(results).toEqual([expect.stringContaining("work"), expect.stringContaining("Unknown tool")]);
  });

  it("cancels a call on stop, and outlives servers that die or never start", async () => {
    const config = {
      mcp: { odd, gone: { command: "./missing" } },
      defaults: { allow: ["odd__hang", "odd__crash", "odd__pid"] },
    };
    const { bot, model, mention } = await story("slack", { config, files: { heard: "" } });
    const heard = () => readFileSync(join(bot.folder, "heard"), "utf8");
    model.script(callsThenSays([{ name: "odd__hang" }]));
    const thread = mention("Wait.");
    await expect.poll(heard).toContain("hang");
    thread.stop();
    await thread.shows("Stopped");
    await expect.poll(heard).toContain("notifications/cancelled");

    model.script(callsThenSays([{ name: "odd__crash" }, { name: "odd__pid" }, { name: "gone__reconnect" }]));
    thread.say("Go on.");
    await thread.shows("Done.");
    const [, crashed, again, missing] = model.requests.at(-1).results;
    expect([crashed, again, missing]).toEqual(
      [/unknown/i, /\n\d+\n/, /gone/].map((words) => expect.stringMatching(words)),
    );
    expect(heard().match(/^crash$/gm)).toHaveLength(1);
  });
});

it("lets nothing of a private Discord thread into its channel's memory, cost report or a fork", async () => {
  const { chat, model, mention } = await story("discord");
  model.script(callsThenSays([{ name: "memory_save", args: { text: "Someone is leaving." } }], "Tried."));
  const root = chat.say("Plans", { mention: false });
  const thread = mention("Who is leaving?", { thread: root.id, private: true });
  await thread.ended();
  expect(model.requests[1].results[0]).toContain("private");
  thread.say("/fork");
  await thread.shows("cannot be forked");

  const report = await answerTo(chat, "cost");
  expect(report).toContain(`<#${root.id}>`);
  expect(report + (await answerTo(chat, "memory"))).not.toContain("leaving");
});

it("keeps the scripts of team commands and MCP servers, and any config, out of a workspace's reach", async () => {
  const scripts = ["deploy.sh", "ops/plan.py", "server.mjs", "threadhand.yml"];
  const { bot, model, mention } = await story("slack", {
    files: { "ops/plan.py": "", "server.mjs": "" },
    config: ({ folder }) => ({
      tools: deployTool(folder, { dryRun: ["python3", "-u", "ops/plan.py"] }),
      mcp: { own: { command: "node", args: ["server.mjs"] } },
      defaults: { workspace: ".", mode: "accept-edits", disable: ["own"] },
    }),
  });
  model.script(callsThenSays([...scripts, "ops/notes.md"].map((path) => write(path))));
  await mention("Rewrite them.").shows("Done.");
  expect(model.requests[1].results.slice(0, -1)).toEqual(scripts.map(() => expect.stringContaining("out of reach")));
  expect(readFileSync(join(bot.folder, "ops/notes.md"), "utf8")).toBe("hi");
});
