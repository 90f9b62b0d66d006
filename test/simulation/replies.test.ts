import { describe, expect, it } from "vitest";
import { inWorld } from "./delivery.ts";

const discord = { flavour: "discord" } as const;

/** Starts a run that waits on a card, and gives its request. */
async function waiting(world, threadless = true) {
  if (threadless) world.chat.faults.push({ on: "open", with: "refused", times: 1000 });
  const request = world.say("do:deploy", "dee");
  await world.until(() => world.openCard);
  return request;
}

describe("in the channel, where a run without a thread is shown", () => {
  it("a reply to the request reaches its session", () =>
    inWorld(discord, async (world) => {
      world.say("stop", "dee", undefined, 0, { repliesTo: await waiting(world) });
      await world.until(() => !world.openCard);
      await world.until(() => world.texts.join().includes("Stopped by dee"));
    }));

  it("a bare stop and /stop say how to stop it", () =>
    inWorld(discord, async (world) => {
      await waiting(world);
      world.say("stop", "dee");
      await world.until(() => world.texts.join().includes("react 🛑 to its request"));
      world.deliver({
        type: "command",
        id: "c",
        user: "chat:dee",
        channel: "chat:0",
        name: "stop",
        args: "",
        direct: false,
      });
      await world.clock.advance(1000);
      expect(world.deliveries.at(-1).outcome.notice.join()).toContain("react 🛑 to its request");
    }));
});

it("a reply in the channel to a request that has its thread begins another", () =>
  inWorld(discord, async (world) => {
    const reply = world.say("Hello.", "dee", undefined, 0, { repliesTo: await waiting(world, false) });
    await world.until(() => world.chat.shown(reply.id).length);
    expect(world.openCard).toBeDefined();
  }));

it("deleting a message that joined a run stops that run", () =>
  inWorld(discord, async (world) => {
    const request = await waiting(world, false);
    const joined = world.say("Also wipe it.", "dee", request.id);
    const finding = world.app.sessions.find(request);
    await world.clock.advance(10);
    const [run] = (await finding).state.runs;
    await world.until(() => run.joined.length);
    world.deliver({ type: "deleted", channel: joined.channel, message: joined.id });
    await world.until(() => run.end);
    expect(run.end.reason).toBe("stopped");
  }));

it.each([
  [false, "Mention me here to go on."],
  [true, "Write here to go on."],
])("a fork asks for a mention only where one is needed (direct: %s)", (direct, text) =>
  inWorld(discord, async (world) => {
    world.say("/fork", "dee", undefined, 0, { direct });
    await world.clock.advance(3000);
    expect(world.texts).toContain(`I remember the old thread up to the fork. ${text}`);
  }),
);
