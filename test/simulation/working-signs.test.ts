import { expect, it } from "vitest";
import type { Flavour } from "./chat.ts";
import { Provider } from "./provider.ts";
import { World } from "./world.ts";

/** So many people ask at once in ten channels, and each answer takes five seconds. */
function crowd(
  flavour: Flavour,
  size: number,
  hasSigns: boolean,
): Promise<{ world: World; askedAt: number; tookMs: number }> {
  const world = new World({ seed: 1, flavour });
  world.provider = new Provider(10, 500);
  world.chat.hasSigns = hasSigns;
  return world.clock.install(async () => {
    world.start();
    await world.clock.advance(300);
    const askedAt = world.clock.now;
    for (let index = 0; index < size; index++) world.say("do:chat", "dee", undefined, index % 10);
    await world.clock.advance(120_000);
    const ends = world.chat.shown().map(({ history }) => history.at(-1).at - askedAt);
    return { world, askedAt, tookMs: ends.reduce((a, b) => a + b) / ends.length };
  });
}

it.each([
  ["slack", 100],
  ["discord", 50],
  ["discord", 100],
] as const)("on %s, a crowd of %i sees a sign at once, within the limits", async (flavour, size) => {
  const [{ world, askedAt, tookMs }, without] = [await crowd(flavour, size, true), await crowd(flavour, size, false)];
  const { said, signs, posted, overruns } = world.chat;
  const waits = said.map(({ channel, thread }) => {
    const isHere = (each: { channel: string; thread?: string }) =>
      each.channel === channel && (each.thread ?? thread) === thread;
    return Math.min(signs.find(isHere)?.at ?? Infinity, posted.find(isHere).history[0].at) - askedAt;
  });
  expect(Math.max(...waits)).toBeLessThan(flavour === "slack" ? 500 : 2000);
  expect(overruns).toBe(0);
  expect(world.chat.shown()).toHaveLength(size);
  expect(tookMs - without.tookMs).toBeLessThan(250);
  const lastSigns = said.map(({ thread }) => signs.findLast((sign) => sign.thread === thread));
  if (flavour === "slack") expect(lastSigns.filter((sign) => sign.on)).toEqual([]);
  expect(signs.filter(({ at }) => at > askedAt + 30_000)).toEqual([]);
});
