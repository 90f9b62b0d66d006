import { describe, expect, it } from "vitest";
import type { SeenRequest } from "../support/model.ts";
import { PLATFORMS, story } from "../support/story.ts";
import { until } from "../support/thread.ts";
import { deploy, deployTool, UNTIL_GO } from "../support/tools.ts";

const call = (name: string, args = {}) => ({ name, args });
const lastCall = ({ body }: SeenRequest) =>
  body.messages.at(-1).role === "tool" &&
  body.messages.findLast(({ tool_calls }) => tool_calls).tool_calls[0].function.name;

function onCall(request: SeenRequest) {
  const { prompt, last } = request;
  const series = [
    {
      name: "5xx",
      points: [
        ["02:00", 1],
        ["02:05", 40],
        ["02:20", 0],
      ],
    },
  ];
  if (prompt.includes("You are a side run")) return "It is replacing the pods of v1.4.2.";
  const after = {
    read_channel: { calls: [deploy()] },
    deploy: { calls: [call("follow_up", { after: "3s", prompt: "Check the error rate." })] },
    follow_up: "Deployed. I will check again.",
    timeline: "Here is the postmortem.",
  }[lastCall(request)];
  if (after) return after;
  if (last.includes("Your follow-up")) return "Errors are at zero.";
  if (last.includes("postmortem"))
    return { calls: [call("timeline"), call("chart", { title: "5xx", kind: "line", series })] };
  if (last.includes("Triage"))
    return { calls: [call("read_channel"), call("search_threads", { query: "checkout rollback" })] };
  return "Noted.";
}

describe.each(PLATFORMS)("on %s", (platform) => {
  it("takes an incident from another bot's alert to its postmortem, with one tap", async () => {
    const { bot, chat, model, mention } = await story(platform, {
      process: true,
      config: ({ chat, folder }) => ({
        tools: deployTool(folder, {}, `echo "pod 1 of 3 replaced"; ${UNTIL_GO}`),
        defaults: { approvers: [chat.users.ben] },
        triggers: { pages: { from: chat.users.otherbot, channel: chat.channels[0], prompt: "Triage this." } },
      }),
    });
    model.script(onCall);
    await mention("Checkout is back. A rollback alone was not enough: flush the cache.").ended();
    chat.say("I shipped v1.4.2", { user: "cy", mention: false });

    const thread = mention("Checkout 5xx above 5%", { user: "otherbot", mention: false });
    await thread.card("Approve");
    expect(model.requests.at(-1).results).toEqual([
      expect.stringMatching(/\d{4}-\d\d-\d\d \d\d:\d\d.*cy.*I shipped v1\.4\.2/s),
      expect.stringContaining("A rollback alone was not enough"),
    ]);
    expect(chat.pings).toEqual(["ben"]);

    await thread.click("Approve", "ben");
    await thread.shows("pod 1 of 3 replaced");
    thread.say("What is it doing?", { user: "dee" });
    await thread.shows("It is replacing the pods");
    bot.write("go", "");
    await thread.shows("I will check again.");
    expect(thread.text()).toMatch(/It is replacing the pods.*I will check again/s);
    expect(model.requests.find(({ last }) => last.includes("What is it doing?")).prompt).toContain("approved by ben");
    await thread.ended(2);
    await bot.restart();
    await thread.shows("Errors are at zero.");

    thread.say("Write the postmortem.");
    await thread.shows("Here is the postmortem.");
    expect(model.requests.at(-1).results.at(-2)).toMatch(/^\d{4}-\d\d-\d\d \d\d:\d\d:\d\d ben .*approved deploy/m);
    expect(model.requests.at(-1).results.at(-2)).toContain("Started read_channel");
    expect(model.requests.at(-1).results.at(-2)).not.toMatch(/(read_channel|search_threads) ended/);
    const chart = await until(() => thread.messages().flatMap(({ files }) => files)[0]);
    expect(chart.content.toString("latin1", 1, 4)).toBe("PNG");
    expect([thread.count("Errors are at zero."), bot.file("deploys.log")]).toEqual([1, "api\n"]);
  });
});
