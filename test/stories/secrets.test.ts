import { expect, it } from "vitest";
import { audited } from "../support/audit.ts";
import { callsThenSays, story } from "../support/story.ts";
import { shell, write } from "../support/tools.ts";

const TOKEN = ["ghp", "madeUp0123456789madeUp0123456789abcd"].join("_");
const bypass = { defaults: { mode: "bypass" } };

it.each([
  ["a file that it read back", write("sync.yaml", "token: [redacted]\nretries: 5\n")],
  ["a token in a new file", write("new.yaml", `token: ${TOKEN}`)],
  ["a command", shell("echo [redacted] > new.yaml")],
  ["a search, where it would match every line", { name: "grep", args: { pattern: TOKEN } }],
  ["a command that only reads", shell("grep -c '[redacted]' sync.yaml")],
])("refuses to put the mark in %s, and says what to do instead", async (_, call) => {
  const { bot, model, mention } = await story("slack", {
    config: bypass,
    files: { "work/sync.yaml": `token: ${TOKEN}\n` },
  });
  const turns = [{ calls: [{ name: "read_file", args: { path: "sync.yaml" } }] }, { calls: [call] }];
  model.script(({ results }) => turns[results.length] ?? "Done.");
  await mention("Go.").shows("Done.");
  expect(model.requests[2].results[1]).toContain("edit_file");
  expect([bot.file("sync.yaml"), bot.file("new.yaml")]).toEqual([`token: ${TOKEN}\n`, undefined]);
});

it("writes and runs text that only resembles a token", async () => {
  const { bot, model, mention } = await story("slack", { config: bypass });
  const css = ".sk-loading-spinner-container {}\nSLACK=xoxb-your-bot-token\nBearer YOUR_ACCESS_TOKEN_GOES_HERE\n";
  model.script(callsThenSays([write("a.css", css), shell("touch sk-1482-fix-login-redirect-v2")]));
  await mention("Go.").shows("Done.");
  expect([bot.file("a.css"), bot.file("sk-1482-fix-login-redirect-v2")]).toEqual([css, ""]);
});

it("keeps the id of who approved, even where a tool's secret is that id", async () => {
  const { bot, chat, model, mention } = await story("discord", {
    config: ({ chat }) => ({
      tools: { page: { description: "Page", run: ["true"], env: { ONCALL_KEY: chat.users.cy.split(":")[1] } } },
      defaults: { approvers: [chat.group] },
    }),
  });
  model.script(callsThenSays([{ name: "page" }]));
  await mention("Go.").click("Approve", "cy");
  expect((await audited(bot, 2))[1].by).toEqual([`cy (${chat.users.cy})`]);
});
