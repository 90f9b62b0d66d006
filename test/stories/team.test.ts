import { describe, expect, it } from "vitest";
import { PLATFORMS, story } from "../support/story.ts";
import { until } from "../support/thread.ts";

const agents = {
  scribe: { description: "Writes", prompt: "You are the scribe.", tools: ["write_file", "delegate"] },
  reader: { description: "Reads", prompt: "You are the reader.", maxSteps: 2 },
  third: { description: "Helps", prompt: "You are the third." },
};
const hand = (agent, task = "Do your part.") => ({ name: "delegate", args: { agent, task } });
const roleOf = ({ system }) => /You are the (scribe|reader|third)\./.exec(system)?.[1];
const rows = ({ stdout }) =>
  stdout
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line));

describe.each(PLATFORMS)("a team on %s", (platform) => {
  it("holds a member's call for approval across a kill, and gives the leader only the result", async () => {
    const { bot, model, mention } = await story(platform, { config: { agents }, process: true });
    model.script((request) => {
      if (!roleOf(request)) return request.results.length ? "The scribe is done." : { calls: [hand("scribe")] };
      return request.results.length
        ? "Filed it."
        : { text: "Private musing.", calls: [{ name: "write_file", args: { path: "n.md", content: "x" } }] };
    });
    const thread = mention("The codename is marzipan.");
    expect((await thread.card("Approve")).text).toContain("scribe");
    await bot.restart();
    expect(bot.file("n.md")).toBeUndefined();
    await thread.click("Approve", "ben");
    expect((await thread.ended()).text).toContain("$0.0024");

    expect(bot.file("n.md")).toBe("x");
    const [, member, , leader] = model.requests;
    expect(member.tools).toEqual(["write_file", "delegate"]);
    expect(member.prompt).not.toContain("marzipan");
    expect(leader.results).toEqual([expect.stringContaining("Filed it.")]);
    expect(JSON.stringify(leader.messages)).not.toContain("Private musing");
    expect(rows(await bot.cli("cost", "--json")).map(({ purpose }) => purpose)).toEqual([
      "answer",
      "member",
      "member",
      "answer",
    ]);
    expect((await bot.cli("audit", "--json")).stdout).toContain('"member":"scribe"');
  });
});

describe("a team", () => {
  it("runs different members together, and one stop ends them all", async () => {
    const { model, mention } = await story("slack", { config: { agents } });
    model.script((request) =>
      roleOf(request) ? { end: "hang" } : { calls: [hand("scribe"), hand("reader"), hand("reader", "More.")] },
    );
    const thread = mention("Go.");
    await until(() => model.requests.length === 3);
    thread.stop();
    await thread.shows("Stopped by ana");
    await expect.poll(() => model.requests.filter(roleOf).map(({ aborted }) => aborted)).toEqual([true, true]);

    model.script(() => "Still here.");
    thread.say("And now?");
    await thread.shows("Still here.");
    expect(model.requests.at(-1).results).toHaveLength(3);
  });

  it("reports a member that hit its limit as such", async () => {
    const { model, mention } = await story("slack", { config: { agents } });
    model.script((request) => {
      if (roleOf(request)) return { calls: [{ name: "current_time" }] };
      return request.results.length ? "Noted." : { calls: [hand("reader")] };
    });
    await mention("Go.").shows("Noted.");
    expect(model.requests.at(-1).results[0]).toMatch(/did not finish \(limit\).*2 steps/);
  });

  it("bounds the depth, and never widens a member's tools on the way down", async () => {
    const { model, mention } = await story("slack", { config: { agents } });
    const below = { undefined: "scribe", scribe: "reader", reader: "third" };
    model.script((request) =>
      request.results.length ? `${roleOf(request) ?? "leader"} done` : { calls: [hand(below[roleOf(request)])] },
    );
    await mention("Go.").shows("leader done");
    expect(model.requests.find((request) => roleOf(request) === "reader").tools).toEqual(["write_file"]);
    expect(model.requests.map(roleOf)).not.toContain("third");
  });

  it("takes the answer to one member's question while another works", async () => {
    const { model, mention } = await story("discord", { config: { agents } });
    const heard = () => model.requests.some((request) => roleOf(request) && request.last.includes("Oslo"));
    model.script((request) => {
      if (roleOf(request) === "scribe") return { text: [() => until(heard), "Filed."] };
      if (request.results.length) return roleOf(request) ? "Found it." : "Both are done.";
      return {
        calls: roleOf(request)
          ? [{ name: "ask_user", args: { question: "Where?" } }]
          : [hand("scribe"), hand("reader")],
      };
    });
    const thread = mention("Go.");
    await thread.card("Answer…");
    thread.say("Oslo");
    await thread.shows("Both are done.");
    expect(model.requests.at(-1).results.join()).toMatch(/Filed\..*Found it\./s);
  });

  it("puts a member's question in the thread under its name", async () => {
    const { model, mention } = await story("slack", { config: { agents } });
    model.script((request) => {
      if (request.results.length) return `Heard ${request.results[0].includes("Oslo") ? "Oslo" : "nothing"}`;
      return {
        calls: [
          roleOf(request)
            ? { name: "ask_user", args: { question: "Where?", options: ["Oslo", "Lima"] } }
            : hand("reader"),
        ],
      };
    });
    const thread = mention("Go.");
    expect((await thread.card("Oslo")).text).toContain("reader");
    await thread.click("Oslo");
    await thread.shows("Heard Oslo");
  });
});
