import { expect, it } from "vitest";
import { cluster } from "../support/cluster.ts";
import { hasRedis } from "../support/redis.ts";
import { callsThenSays, PLATFORMS, story } from "../support/story.ts";
import { until } from "../support/thread.ts";
import { deploy, deployTool, shell, UNTIL_GO } from "../support/tools.ts";

const TOKEN = "made-up-token-77c1e9a04b";
/** It ends by itself once its folder is gone, since a killed bot leaves it running. */
const WAIT = "until [ -e go ] || [ ! -e deploys.log ]; do sleep 0.02; done";
const ROLLOUT = `echo "pod 1 of 3 @everyone"; printf "token made-up-tok"; sleep 0.4; echo "en-77c1e9a04b"; ${WAIT}`;
const config = ({ folder }) => ({ tools: deployTool(folder, { env: { TOKEN } }, ROLLOUT) });

it.each(PLATFORMS)("shows a running command's time and last lines on %s, also in /status", async (platform) => {
  const { bot, chat, model, mention } = await story(platform, { config });
  model.script(callsThenSays([deploy()]));
  const thread = mention("Deploy.");
  await thread.click("Approve");
  await thread.shows(/pod 1 of 3.*token \[redacted\].*deploy has run for \d+s/s);
  thread.say("/status");
  await thread.shows(/deploy has run for \d+s.*Mode.*pod 1 of 3.*token \[redacted\]/s);

  bot.write("go", "");
  await thread.ended();
  await until(() => thread.count("pod 1 of 3") === 1);
  expect(JSON.stringify(chat.messages)).not.toContain("made-up");
  expect(chat.pings).not.toContain("everyone");
});

it.runIf(hasRedis)("follows a worker's command, and has its output so far when that worker is killed", async () => {
  const { add, model, mention } = await cluster("slack", { config });
  model.script(callsThenSays([deploy()]));
  const [worker] = await Promise.all([add("worker"), add("gateway")]);
  const thread = mention("Deploy.");
  await thread.click("Approve", "ben");
  await thread.shows("token [redacted]");
  await worker.kill();
  await add("worker");
  await thread.ended();
  expect(model.requests[1].last).toMatch(
    /^Outcome unknown.*<data source="tool">\npod 1 of 3 @everyone\ntoken \[redacted\]\n<\/data>\n\[Approved by ben/s,
  );
});

it.each([
  ["a file that needs approval to read", { files: { "work/.env": "PLAIN=hush\n" } }],
  ["a tool hook could withhold it", { app: { middleware: [{ tool: (_, next) => next() }] } }],
])("shows only the time where the output is of %s", async (_, options) => {
  const { bot, model, mention } = await story("slack", options);
  bot.write("notes", "PLAIN=hush\n");
  model.script(callsThenSays([shell(`cat ${"files" in options ? ".env" : "notes"}; ${UNTIL_GO}`)]));
  const thread = mention("Look.");
  await thread.click("Approve");
  await thread.shows("shell has run for");
  bot.write("go", "");
  await thread.ended();
  expect(model.requests[1].last).toContain("hush");
  expect(JSON.stringify(thread.messages())).not.toContain("hush");
});
