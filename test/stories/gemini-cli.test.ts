import { expect, it } from "vitest";
import { GEMINI_FILES, GEMINI_KEY, geminiCalls, startGemini } from "../support/gemini.ts";
import { has, hasGemini } from "../support/programs.ts";
import { callsThenSays, story } from "../support/story.ts";

/** gemini-cli takes seconds to start on an idle machine. */
const SLOW = { timeout: 180_000 };
const FIX = "sed -i s/-/+/ sum.js && echo fixed > proof";
const files = { ...GEMINI_FILES, "work/sum.js": "module.exports = (a, b) => a - b;\n", "work/keep.txt": "keep" };
const delegate = (task: string) => callsThenSays([{ name: "delegate", args: { agent: "coder", task } }]);
const rowsOf = ({ stdout }: { stdout: string }) => JSON.parse(`[${stdout.trim().replaceAll("\n", ",")}]`);

it.skipIf(!hasGemini).each([
  ["slack", (await has("bubblewrap")) ? "bubblewrap" : "none"],
  ["discord", "none"],
] as const)("on %s with the sandbox %s, gemini-cli's commands wait on cards", SLOW, async (platform, sandbox) => {
  const gemini = await startGemini([
    [{ text: "Clearing up first." }, geminiCalls("run_shell_command", { command: "rm keep.txt" })],
    [geminiCalls("run_shell_command", { command: FIX })],
    [geminiCalls("write_file", { file_path: "NOTES.md", content: "The sign was wrong.\n" })],
    [{ text: "The sum adds again." }],
  ]);
  const { bot, chat, model, mention } = await story(platform, {
    files,
    config: { defaults: { sandbox }, agents: { coder: { description: "Writes code", acp: gemini.acp } } },
  });
  model.script(delegate("Fix the sum."));
  const thread = mention("The sum is wrong.");
  if (sandbox === "none") {
    expect((await thread.card("Approve")).text).toMatch(/Start coder with no sandbox.*Fix the sum\./s);
    expect(gemini.requests).toEqual([]);
    await thread.click("Approve");
  }
  const cardWith = (wanted: string) =>
    expect.poll(async () => (await thread.card("Approve")).text, { timeout: 60_000 }).toContain(wanted);

  await cardWith("rm keep.txt");
  await thread.shows("Clearing up first.");
  await thread.click("Deny", "ben");
  await cardWith(FIX);
  expect(bot.file("proof")).toBeUndefined();
  await thread.click("Approve", "ben");
  await cardWith("+The sign was wrong.");
  await thread.click("Approve");
  await thread.ended();

  expect(["keep.txt", "proof", "sum.js", "NOTES.md"].map(bot.file)).toEqual([
    "keep",
    "fixed\n",
    "module.exports = (a, b) => a + b;\n",
    "The sign was wrong.\n",
  ]);
  expect(model.requests.at(-1).results[0]).toMatch(/The sum adds again\..*rm keep\.txt: Denied by ben/s);
  const calls = async () => rowsOf(await bot.cli("audit", "--json")).filter(({ kind }) => kind === "tool");
  const by = [`ben (${chat.users.ben})`];
  await expect.poll(calls).toMatchObject([
    { tool: "shell", member: "coder", outcome: "denied", by, args: { command: "rm keep.txt" } },
    { tool: "shell", member: "coder", outcome: "ok", by, args: { command: FIX } },
    { tool: "write_file", member: "coder", outcome: "ok" },
    { tool: "delegate", outcome: "ok" },
  ]);
  expect(rowsOf(await bot.cli("cost", "--json")).filter(({ model }) => model === "coder")).toMatchObject([
    { input: 4000, output: 400, usd: 0.008, estimated: true },
  ]);
  expect(bot.log() + thread.text()).not.toContain(GEMINI_KEY);
});

it.skipIf(!hasGemini)(
  "has an unknown outcome after a kill, and gemini-cli then resumes its session",
  SLOW,
  async () => {
    const gemini = await startGemini([[geminiCalls("run_shell_command", { command: FIX })], [{ text: "I remember." }]]);
    const { bot, model, mention } = await story("slack", {
      process: true,
      files,
      config: {
        defaults: { allow: ["delegate(coder)"] },
        agents: { coder: { description: "Writes code", acp: gemini.acp } },
      },
    });
    model.script(delegate("Fix the sum."));
    const thread = mention("The sum is wrong.");
    await thread.card("Approve");

    await bot.restart();
    await thread.shows("its outcome is unknown");
    await thread.ended();
    await expect.poll(thread.controls).toEqual([]);
    model.script(delegate("Where were you?"));
    thread.say("Ask it where it was.");
    await thread.ended(2);

    expect(model.requests.at(-1).results).toEqual([
      expect.stringContaining("Outcome unknown"),
      expect.stringContaining("I remember."),
    ]);
    expect(gemini.requests[1]).toMatch(/Fix the sum\..*Where were you\?/);
    expect(bot.file("proof")).toBeUndefined();
  },
);
