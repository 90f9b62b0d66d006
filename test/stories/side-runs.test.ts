import { beforeEach, describe, expect, it } from "vitest";
import { cluster } from "../support/cluster.ts";
import { newGate } from "../support/gate.ts";
import type { SeenRequest } from "../support/model.ts";
import { liftSlackPacing } from "../support/pacing.ts";
import { hasRedis } from "../support/redis.ts";
import { callsThenSays, PLATFORMS, story } from "../support/story.ts";
import { until } from "../support/thread.ts";
import { deploy, deployTool, shell, UNTIL_GO, write } from "../support/tools.ts";

beforeEach(liftSlackPacing);

const isSide = ({ prompt }: SeenRequest) => prompt.includes("You are a side run");
const hasResult = ({ messages }: SeenRequest) => messages.at(-1)?.role === "tool";

/** A thread in which ana's deploy waits for approval. `side` scripts every other request. */
async function waitingDeploy(platform, side, { defaults = {}, rest = "", ...options } = {}) {
  const world = await story(platform, {
    ...options,
    config: ({ folder }) => ({ tools: deployTool(folder, {}, rest), defaults }),
  });
  world.model.script((request) =>
    world.model.requests.length === 1 ? { calls: [deploy()] } : (side(request) ?? "Deployed."),
  );
  const thread = world.mention("Deploy the API.");
  await thread.card("Approve");
  return { ...world, thread };
}

describe.each(PLATFORMS)("on %s", (platform) => {
  it("answers a colleague while the card stays open, at their cost, and tells the main run afterwards", async () => {
    const read = { calls: [{ name: "read_file", args: { path: "notes.md" } }] };
    const { bot, chat, model, thread } = await waitingDeploy(
      platform,
      (request) => (isSide(request) ? (hasResult(request) ? "It is v1.4.2." : read) : undefined),
      { files: { "work/notes.md": "v1.4.2" } },
    );
    thread.say("Which version is that?", { user: "dee" });
    expect((await thread.ended()).text).toMatch(/It is v1\.4\.2\..*read-only side run/s);
    const [main, side] = model.requests;
    expect(side.results).toEqual(["No result yet: this call waits for approval."]);
    expect(side.prompt).toMatch(/It waits for approval of: .*deploy.*Which version is that\?$/s);
    expect(side.prompt).toContain(`It needs 1 approval from ${chat.users.ana} or ${chat.users.ben}.`);
    expect([side.system, side.body.tools]).toEqual([main.system, main.body.tools]);

    await thread.click("Approve", "ben");
    await thread.shows("Deployed.");
    const after = model.requests.at(-1);
    expect(after.last).toMatch(/Which version is that\?.*It is v1\.4\.2\./s);
    expect(after.prompt).not.toContain("Which version");
    expect(bot.file("deploys.log")).toBe("api\n");
    expect((await bot.cli("audit", "--json")).stdout).toMatch(/"requester":"dee[^}]*"tool":"read_file"/);
    expect((await bot.cli("cost", "--json")).stdout).toMatch(/dee/i);
  });

  it("withdraws the card when its requester writes, but not for a colleague or a word to one", async () => {
    const { bot, chat, model, thread } = await waitingDeploy(platform, (request) =>
      isSide(request) ? "Noted." : request.last.includes("the web one") ? { calls: [deploy("web")] } : undefined,
    );
    const first = await thread.card("Approve");
    thread.say("Wait, is that right?", { user: "dee" });
    await thread.shows("Noted.");
    thread.say("Ben, can you look at this?", { mention: false });
    thread.say("/status");
    await thread.shows("Mode");
    expect(first.controls).toContain("Approve");

    thread.say("Wait, the web one.", { files: [{ name: "why.txt", content: "The API is fine." }] });
    await thread.shows(/Withdrawn: ana wrote/i);
    await until(() => thread.messages().some((each) => each.id !== first.id && each.controls.includes("Approve")));
    expect(model.requests.at(-1).results[0]).toContain("Not run");
    expect(model.requests.at(-1).last).toMatch(/the web one.*why\.txt/s);
    await thread.click("Approve", "ben");
    await thread.shows("Deployed.");
    expect(bot.file("deploys.log")).toBe("web\n");
    expect(chat.violations).toEqual([]);
  });
});

it("changes nothing in bypass mode, and queues the change as the asker's own run when they want that", async () => {
  const { bot, model, mention } = await story("discord", { config: { defaults: { mode: "bypass" } } });
  const question = { name: "ask_user", args: { question: "Now?" } };
  const later = { name: "follow_up", args: { after: "10m", prompt: "Look again." } };
  model.script((request) => {
    if (model.requests.length === 1) return { calls: [question] };
    if (hasResult(request)) return isSide(request) ? "I cannot do that now." : "Finished.";
    return { calls: isSide(request) ? [write("a.md"), shell("touch b.md"), later, question] : [write("a.md")] };
  });
  const thread = mention("Prepare the release.");
  await thread.card("Answer…");
  thread.say("Write a note.", { user: "dee" });
  await thread.click("Queue it", "dee");
  await thread.shows("Queued behind");
  await until(() => thread.count("not run: a side run only reads") === 3);
  expect([bot.file("a.md"), bot.file("b.md"), thread.count("❓")]).toEqual([undefined, undefined, 1]);

  thread.say("Yes.");
  await thread.ended(3);
  expect(bot.file("a.md")).toBe("hi");
  expect(model.requests.at(-2).prompt).toMatch(
    /queued for you\. Now do what it left undone\.\]\ndee: Write a note\.$/i,
  );
});

it("answers the requester during a command, and the main run reads the message before its next step", async () => {
  const { bot, model, thread } = await waitingDeploy(
    "slack",
    (request) => (isSide(request) ? "Two of three pods." : undefined),
    { rest: `echo 2 of 3 pods; ${UNTIL_GO}` },
  );
  await thread.click("Approve");
  await thread.shows("2 of 3 pods");
  thread.say("How far is it? Leave the workers alone.");
  await thread.ended();
  expect(model.requests[1].prompt).toMatch(/It has been running deploy.*2 of 3 pods/s);

  bot.write("go", "");
  await thread.shows("Deployed.");
  expect(model.requests[2].prompt).toMatch(/ana: How far is it\? Leave the workers alone\./i);
  expect(model.requests[2].results[0]).toContain("Two of three pods.");
  expect(model.requests).toHaveLength(3);
});

it("stops a side run alone with 🛑, and finishes another after kill -9 and after the main run has ended", async () => {
  const gate = newGate();
  const answer = (request) => (isSide(request) ? { text: ["Looking. ", gate.wait, "All is well."] } : undefined);
  const { bot, chat, model, thread } = await waitingDeploy("discord", answer, { process: true });
  const stopped = thread.say("Never mind this.", { user: "cy" });
  thread.say("Is all well?", { user: "dee" });
  await until(() => model.requests.length === 3);
  chat.react(stopped, "🛑", "cy");
  await thread.shows(/Stopped by cy/i);

  await bot.restart();
  await thread.click("Approve", "ben");
  await thread.shows("Deployed.");
  gate.open();
  await thread.shows("All is well.");
  await thread.ended(3);
  expect([thread.count("All is well."), bot.file("deploys.log")]).toEqual([1, "api\n"]);
  thread.say("Thanks.");
  await thread.ended(4);
  expect(model.requests.at(-1).prompt).toMatch(/Is all well\?.*All is well\./s);
});

it("answers during a runbook's wait, and says how long that lasts", async () => {
  const files = { "runbooks/soak.yaml": "steps: [{ name: Soak, wait: 10m }]" };
  const { model, mention } = await story("slack", { config: { runbooks: "./runbooks" }, files });
  model.script(() => "About ten minutes.");
  const thread = mention("/run soak");
  await thread.shows("Soak");
  thread.say("How long yet?");
  await thread.shows("About ten minutes.");
  expect(model.requests[0].prompt).toMatch(/It waits for another (9m|10m).*- Soak/s);
});

it.skipIf(!hasRedis)(
  "answers during a command on a worker of its own, which learns of the message over Redis",
  async () => {
    const { add, bot, model, mention } = await cluster("discord");
    await Promise.all([add("gateway"), add("worker")]);
    model.script((request) => (isSide(request) ? "Still at it." : callsThenSays([shell(UNTIL_GO)])(request)));
    const thread = mention("Drain the node.");
    await thread.click("Approve");
    await until(() => bot.file("began") !== undefined);
    thread.say("Is it done?", { user: "dee" });
    await thread.shows("Still at it.");
    bot.write("go", "");
    await thread.shows("Done.");
  },
);
