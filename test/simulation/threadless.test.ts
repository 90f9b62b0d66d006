import { describe, expect, it } from "vitest";
import { inWorld } from "./delivery.ts";

const discord = { flavour: "discord" } as const;
const places = ({ chat }) => [...new Set(chat.shown().map(({ replyTo }) => replyTo ?? "thread"))];
const reasons = ({ texts }) => texts.filter((text) => text.includes("cannot use a thread"));

describe("without a thread", () => {
  it.each(["refused", "passing", 280_000, 2000] as const)(
    "shows a run in the channel when making one gives %s",
    (fault) =>
      inWorld(discord, async (world) => {
        world.chat.faults.push({ on: "open", with: fault, times: 1000 });
        world.say("do:bulky", "dee");
        await world.clock.advance(12_000);
        expect(world.files).toMatchObject([{ inChannel: true }]);
        const card = world.openCard;
        world.kill(500);
        await world.clock.advance(2000);
        world.agree(card, "ana");
        await world.clock.advance(20_000);

        expect(places(world)).toEqual(["u0"]);
        expect(reasons(world)).toHaveLength(1);
        expect(card.view.footer).toContain("Approved by ana");
        expect(world.texts.join().match(/End\d+/g)).toEqual(["End1000", "End1001"]);
        // While the thread is still being tried, the card overtakes the reply, which then needs no part above it.
        expect(world.chat.shown()).toHaveLength(fault === "refused" || fault === 280_000 ? 4 : 3);
        for (const { id } of world.chat.shown()) expect(world.disk.data.has(`msg:chat:0:${id}`)).toBe(true);
      }),
  );

  it.each(["passing", 2000] as const)("still makes the thread after one %s", (fault) =>
    inWorld(discord, async (world) => {
      world.chat.faults.push({ on: "open", with: fault, times: 1 });
      world.say("do:chat", "dee");
      await world.clock.advance(10_000);
      expect(places(world)).toEqual(["thread"]);
    }),
  );

  it("keeps nobody waiting behind a long limit, and uses threads again after it", () =>
    inWorld(discord, async (world) => {
      world.chat.faults.push({ on: "open", with: 280_000, times: 1 });
      for (const channel of [0, 0, 1]) {
        world.say("do:chat", "dee", undefined, channel);
        await world.clock.advance(6000);
      }
      expect(places(world)).toEqual(["u0", "u1", "thread"]);
      expect(world.texts.join().match(/End\d+/g)).toHaveLength(3);

      await world.clock.advance(300_000);
      world.say("do:chat", "dee", "u0");
      await world.clock.advance(5000);
      expect(world.chat.shown().at(-1)).toMatchObject({
        thread: "u0",
        view: { text: expect.stringContaining("End1003") },
      });
      expect(world.chat.shown().at(-1)).not.toHaveProperty("replyTo");
    }));

  it("finds and removes its messages in the channel", () =>
    inWorld(discord, async (world) => {
      world.chat.faults.push(
        { on: "open", with: "refused", times: 1000 },
        { on: "post", with: "landed", times: 2 },
        { on: "edit", with: "refused", times: 1000 },
      );
      world.say("do:deploy", "dee");
      await world.until(() => world.openCard);
      world.agree(world.openCard, "ana");
      await world.clock.advance(40_000);
      expect(world.chat.posted.some(({ gone }) => gone === "removed")).toBe(true);
      expect([world.chat.shown().length, world.openCard, places(world)]).toEqual([4, undefined, ["u0"]]);
    }));

  it.each(["slack", "discord"] as const)("moves to the channel on %s when the thread takes no posts", (flavour) =>
    inWorld({ flavour }, async (world) => {
      world.refusesThreadPosts = true;
      world.say("do:deploy", "dee");
      await world.until(() => world.openCard);
      world.agree(world.openCard, "ana");
      world.say("do:chat", "dee", "u0");
      await world.clock.advance(20_000);
      expect([places(world), reasons(world).length]).toEqual([["u0"], 1]);
      expect(world.texts.join()).toContain("End1001");
    }),
  );

  it("finishes in the channel when the thread is locked under a draft", () =>
    inWorld(discord, async (world) => {
      world.say("do:chat", "dee");
      await world.until(() => world.texts.length);
      world.isLocked = true;
      await world.clock.advance(20_000);
      const inChannel = world.chat.shown().flatMap(({ replyTo, view }) => (replyTo ? view.text : []));
      expect(inChannel.join()).toContain("End1000");
      expect(reasons(world)).toEqual([expect.stringMatching(/🛑.*use Reply/)]);
    }));

  it("takes an open card along when it finds the thread locked", () =>
    inWorld(discord, async (world) => {
      world.say("do:deploy", "dee");
      await world.clock.advance(10_000);
      world.isLocked = true;
      world.say("/status", "dee", "u0");
      await world.clock.advance(10_000);
      const moved = world.chat.shown().filter(({ replyTo, view }) => replyTo && view.card?.controls.length);
      expect(moved).toHaveLength(1);
      world.agree(moved[0], "ana");
      await world.clock.advance(20_000);
      expect(moved[0].view.footer).toContain("Approved by ana");
      expect(world.chat.shown().some(({ replyTo, view }) => replyTo && view.text.includes("End1001"))).toBe(true);
    }));

  it.each(["refused", 280_000] as const)("gives a refusal in the channel after %s", (fault) =>
    inWorld(discord, async (world) => {
      world.chat.faults.push({ on: "open", with: fault, times: 1000 });
      world.say("x".repeat(1_000_000), "dee");
      await world.clock.advance(3000);
      expect([places(world), world.texts]).toEqual([["u0"], [expect.stringContaining("not accepted")]]);
    }),
  );

  it.each([
    [false, ["thread"]],
    [true, []],
  ])("puts nothing of a private thread in its channel (posts refused: %s)", (refused, wanted) =>
    inWorld(discord, async (world) => {
      world.isPrivate = true;
      world.refusesThreadPosts = refused;
      world.chat.faults.push({ on: "open", with: 280_000, times: 1000 });
      world.say("do:chat", "dee");
      world.say("x".repeat(1_000_000), "dee");
      await world.clock.advance(20_000);
      expect(places(world)).toEqual(wanted);
      expect(world.files.filter(({ inChannel }) => inChannel)).toEqual([]);
    }),
  );
});
