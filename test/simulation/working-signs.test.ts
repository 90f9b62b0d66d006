import { expect, it } from "vitest";
import type { Flavour } from "./chat.ts";
import { Provider } from "./provider.ts";
import { World } from "./world.ts";

const CROWD = 100;

/** A hundred people ask at once in ten channels, and each answer takes five seconds. */
function crowd(flavour: Flavour, hasSigns: boolean): Promise<{ world: World; askedAt: number; tookMs: number }> {
  const world = new World({ seed: 1, flavour });
  world.provider = new Provider(10, 500);
  world.chat.hasSigns = hasSigns;
  return world.clock.install(async () => {
    world.start();
    await world.clock.advance(300);
    const askedAt = world.clock.now;
    for (let index = 0; index < CROWD; index++) world.say("do:chat", "dee", undefined, index % 10);
    await world.clock.advance(120_000);
    const ends = world.chat.shown().map(({ history }) => history.at(-1).at - askedAt);
    return { world, askedAt, tookMs: ends.reduce((a, b) => a + b) / ends.length };
  });
}

it.each(["slack", "discord"] as const)("on %s, a crowd sees a sign at once, within the limits", async (flavour) => {
  const [{ world, askedAt, tookMs }, without] = [await crowd(flavour, true), await crowd(flavour, false)];
  const { said, signs, posted, overruns } = world.chat;
  const waits = said.map(({ channel, thread }) => {
    const isHere = (each: { channel: string; thread?: string }) =>
      each.channel === channel && (each.thread ?? thread) === thread;
    return Math.min(signs.find(isHere)?.at ?? Infinity, posted.find(isHere).history[0].at) - askedAt;
  });
  expect(Math.max(...waits)).toBeLessThan(flavour === "slack" ? 500 : 3000);
  expect(overruns).toBe(0);
  expect(world.chat.shown()).toHaveLength(CROWD);
  expect(tookMs - without.tookMs).toBeLessThan(250);
  const lastSigns = said.map(({ thread }) => signs.findLast((sign) => sign.thread === thread));
  if (flavour === "slack") expect(lastSigns.filter((sign) => sign.on)).toEqual([]);
  expect(signs.filter(({ at }) => at > askedAt + 30_000)).toEqual([]);
});
