import { describe, expect, it } from "vitest";
import type { Flavour, Posted } from "./chat.ts";
import { Provider } from "./provider.ts";
import { World } from "./world.ts";

const MINUTE = 60_000;
const FLAVOURS = ["slack", "discord"] as const;

/** The whole bot under a platform's real limits, with a model that streams each answer for `answerMs`. */
function under(flavour: Flavour, answerMs: number, load: (world: World) => Promise<void>): Promise<World> {
  const world = new World({ seed: 1, flavour });
  world.provider = new Provider(answerMs / 500, 500);
  return world.clock.install(async () => {
    world.start();
    await world.clock.advance(300);
    await load(world);
    return world;
  });
}

const firstShowing = (messages: Posted[], shows: (view: Posted["view"]) => unknown) =>
  Math.min(...messages.flatMap(({ history }) => history.filter(({ view }) => shows(view)).map(({ at }) => at)));

/** From the end of each thread's last reply until it stands complete on the screen. */
function finalWaits({ provider, chat }: World): number[] {
  const lastReplies = new Map(provider.calls.map((call) => [call.thread, call]));
  return [...lastReplies.values()].map(
    ({ serial, endedAt = 0 }) =>
      firstShowing(chat.shown(), ({ text, live }) => !live && text.includes(`End${serial}`)) - endedAt,
  );
}

const isOpenCard = ({ view }: Posted) => view.card?.controls.length;
const isAnswer = ({ view }: Posted) => view.footer?.includes("numbered");
const byId = (a: Posted, b: Posted) => Number(a.id.slice(1)) - Number(b.id.slice(1));

describe.each(FLAVOURS)("with the limits of %s", (flavour) => {
  it("keeps no card or answer waiting over 5 s in ten minutes of 90 requests a minute", async () => {
    const clicked = new Map<Posted, number>();
    const world = await under(flavour, 4500, async (world) => {
      for (let tick = 0; tick < 900 + 45; tick++) {
        if (tick < 900) world.say(tick % 6 ? "do:chat" : "do:deploy", "dee", undefined, tick % 10);
        for (const card of world.chat.shown().filter(isOpenCard)) {
          if (clicked.has(card) || world.clock.now - card.history[0].at < 3000) continue;
          clicked.set(card, world.clock.now);
          world.agree(card, "ana");
        }
        await world.clock.advance(Math.floor(MINUTE / 90));
      }
    });

    const askedAt = ({ history: [{ view }] }: Posted) =>
      world.provider.calls.find(({ serial }) => view.code?.text.includes(`t${serial}x`))?.endedAt ?? 0;
    const opening = [...clicked.keys()].map((card) => card.history[0].at - askedAt(card));
    const settling = [...clicked].map(([card, at]) => firstShowing([card], (view) => !view.card?.controls.length) - at);
    expect([finalWaits(world).length, clicked.size]).toEqual([900, 150]);
    expect(Math.max(...opening)).toBeLessThan(5000);
    expect(Math.max(...settling)).toBeLessThan(5000);
    expect(Math.max(...finalWaits(world))).toBeLessThan(5000);
    expect(world.chat.overruns).toBe(0);
    // Each thread is left with one answer, at its end, and the budget was not saved by showing no drafts.
    const lastMessages = new Map(world.chat.shown().map((message) => [message.thread, message]));
    expect(world.chat.shown().filter(isAnswer)).toEqual([...lastMessages.values()].sort(byId));
    expect(world.chat.shown().length).toBeLessThanOrEqual(900 + 2 * 150);
    expect(world.chat.shown().filter(({ view }) => view.stoppable)).toEqual([]);
    expect(world.chat.posted.filter(({ history }) => history[0].view.live).length).toBeGreaterThan(100);
  });

  it("shares redraws evenly among threads", async () => {
    const world = await under(flavour, 3 * MINUTE, async (world) => {
      for (let channel = 0; channel < 10; channel++) world.say("do:essay", "dee", undefined, channel);
      await world.clock.advance(4 * MINUTE);
    });
    const redraws = world.chat.shown().map(({ history }) => history.length);
    expect(redraws).toHaveLength(10);
    expect(Math.min(...redraws)).toBeGreaterThan(4);
    expect(Math.max(...redraws) - Math.min(...redraws)).toBeLessThanOrEqual(Math.max(1, redraws[0] / 20));
    expect(world.chat.overruns).toBe(0);
  });

  it("does not let one channel's crowd hold up another channel", async () => {
    const world = await under(flavour, 1000, async (world) => {
      for (let crowd = 0; crowd < 40; crowd++) world.say("do:chat", "dee");
      await world.clock.advance(2000);
      world.say("do:chat", "ana", undefined, 1);
      await world.clock.advance(2 * MINUTE);
    });
    expect(finalWaits(world).at(-1)).toBeLessThan(1000);
    expect(Math.max(...finalWaits(world))).toBeLessThan(MINUTE);
    expect(world.chat.overruns).toBe(0);
  });

  it("drops redraws and honours a 429 that asks for 20 s, and cards and answers still arrive", async () => {
    const world = await under(flavour, 10_000, async (world) => {
      for (let channel = 0; channel < 10; channel++)
        world.say(channel < 2 ? "do:deploy" : "do:chat", "dee", undefined, channel);
      await world.clock.advance(3000);
      world.chat.faults.push({ on: "edit", with: 20_000, times: 1 });
      await world.clock.advance(9000);
      const cards = world.chat.shown().filter(isOpenCard);
      expect(cards).toHaveLength(2);
      for (const card of cards) world.agree(card, "ana");
      await world.clock.advance(MINUTE);
    });

    const edits = world.chat.calls.filter(({ call }) => call === "edit");
    const limited = edits.filter(({ fault }) => fault);
    const [{ at, thread }] = limited;
    // Slack's budget is the workspace's, Discord's the thread's. A call may have been on its way already.
    const sharing = edits.filter((edit) => flavour === "slack" || edit.thread === thread);
    expect(limited).toHaveLength(1);
    expect(sharing.filter((edit) => edit.at > at + 130 && edit.at < at + 20_000)).toEqual([]);
    expect(edits.length).toBeLessThan(12 * 20);
    expect(Math.max(...finalWaits(world))).toBeLessThan(21_000);
    // Two of the ten replies have a part above their card and a part below it.
    expect(world.chat.shown()).toHaveLength(10 + 2 * 2);
    expect(world.chat.shown().filter(isOpenCard)).toEqual([]);
  });
});
