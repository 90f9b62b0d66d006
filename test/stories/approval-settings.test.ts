import { describe, expect, it } from "vitest";
import { callsThenSays, story } from "../support/story.ts";
import { until } from "../support/thread.ts";
import { deploy, deployTool, shell } from "../support/tools.ts";

describe("an approval", () => {
  const env = (TARGET: string) => ({ tools: { deploy: { env: { TARGET } } } });
  const staging = ({ folder }) => ({
    tools: deployTool(folder, { env: { TARGET: "staging" } }, 'echo "$TARGET" >> targets.log'),
  });

  it.each([
    ["env", deploy(), env("production")],
    ["argv", deploy(), { tools: { deploy: { run: ["./deploy.sh", "web"] } } }],
    ["workspace", shell("touch made"), { defaults: { workspace: "./work/other" } }],
    ["network", shell("touch made"), { defaults: { network: true } }],
  ])("asks again after a change of %s", async (_, call, change) => {
    const { bot, model, mention } = await story("slack", { config: staging });
    model.script(callsThenSays([call]));
    const thread = mention("Go.");
    await thread.card("Approve");
    bot.configure(change);
    await bot.restart();
    await thread.click("Approve");
    await thread.shows("It asks again");
    expect(["deploys.log", "made", "other/made"].flatMap((path) => bot.file(path) ?? [])).toEqual([]);
    await thread.click("Approve");
    await thread.shows("Done.");
    expect(["deploys.log", "made", "other/made"].flatMap((path) => bot.file(path) ?? [])).toHaveLength(1);
  });

  it("for the whole thread ends with the settings that it was given under", async () => {
    const { bot, model, mention } = await story("slack", { config: staging });
    model.script(callsThenSays([deploy()]));
    const thread = mention("Go.");
    await thread.click("Allow for this thread");
    await thread.shows("Done.");
    bot.configure(env("production"));
    await bot.restart();
    thread.say("Again.");
    await thread.card("Approve");
    expect(bot.file("targets.log")).toBe("staging\n");
  });
});

it("opens 20 cards for one turn, and refuses the calls beyond them", async () => {
  const { bot, chat, model, mention } = await story("slack");
  model.script(callsThenSays(Array.from({ length: 22 }, (_, n) => shell(`touch file${n}`))));
  const thread = mention("Ask away.");
  await thread.shows("file0");
  const session = await bot.app?.sessions.find({ channel: chat.channels[0], thread: thread.root.id });
  const results = () => [...(session?.state.calls.values() ?? [])].flatMap(({ result }) => result?.output ?? []);
  await until(() => session?.state.active?.parked);
  expect(session?.state.cards.size).toBe(20);
  expect(results()).toEqual([expect.stringContaining("20 cards"), expect.stringContaining("20 cards")]);
});
