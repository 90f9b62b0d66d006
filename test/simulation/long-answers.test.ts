import { describe, expect, it } from "vitest";
import { inWorld, rows, rowsIn } from "./delivery.ts";

const LONG = rows(600);
const react = (world, message) => world.deliver({ type: "stop", user: "chat:dee", channel: "chat:0", message });
const remove = (world) => world.deliver({ type: "deleted", channel: "chat:0", message: "u0" });

describe.each(["slack", "discord"] as const)("on %s", (flavour) => {
  const long = { flavour, answer: LONG, pageLength: 1000 };

  it("an answer is 20 pages at most, and the rest is one file", () =>
    inWorld(long, async (world) => {
      world.say("do:chat", "dee");
      await world.clock.advance(60_000);
      expect([world.texts.length, world.files.length]).toEqual([21, 1]);
      expect(rowsIn(...world.texts, world.files[0].text)).toEqual(rowsIn(LONG));
      expect(world.texts.at(-1)).toBe("This answer is over 20 messages. The rest is in `answer.md`.");
    }));

  it("🛑 on a page of a finished answer leaves the other pages out, also after a crash", () =>
    inWorld(long, async (world) => {
      world.say("do:chat", "dee");
      await world.until(() => world.texts.length >= 3);
      react(world, world.chat.shown()[1].id);
      await world.clock.advance(300);
      const before = world.texts.length;
      world.kill(300);
      await world.clock.advance(60_000);
      expect(world.texts.length).toBeLessThanOrEqual(before + 1);
      expect(world.texts.filter((text) => text.includes("🛑"))).toEqual([
        "🛑 Stopped by dee. The rest of this answer was left out.",
      ]);
      expect(world.files).toEqual([]);
    }));

  it("a stop during the run posts no backlog", () =>
    inWorld(long, async (world) => {
      world.say("do:restart", "dee");
      await world.until(() => world.effects.length);
      const before = world.texts.length;
      react(world, "u0");
      await world.clock.advance(60_000);
      expect(world.texts.length).toBeLessThanOrEqual(before + 3);
      expect(world.texts.at(-1)).toMatch(/^🛑 Stopped by dee\. The rest.*`restart`/s);
    }));

  it("a stop changes nothing once the whole answer is out", () =>
    inWorld({ ...long, answer: rows(50) }, async (world) => {
      world.say("do:chat", "dee");
      await world.clock.advance(20_000);
      world.say("/stop", "dee", "u0");
      await world.clock.advance(5000);
      expect([rowsIn(...world.texts).length, world.texts.at(-1)]).toEqual([50, "Nothing is running here."]);
    }));

  it("nothing is posted for a request that was deleted", () =>
    inWorld({ flavour }, async (world) => {
      world.say("do:chat", "dee");
      await world.until(() => world.provider.calls.length);
      remove(world);
      await world.clock.advance(20_000);
      expect(world.chat.posted).toEqual([]);
    }));

  it("what is on the screen for a deleted request is settled", () =>
    inWorld({ flavour }, async (world) => {
      world.say("do:deploy", "dee");
      await world.until(() => world.openCard);
      remove(world);
      await world.clock.advance(20_000);
      expect(world.chat.posted.map(({ view }) => view)).toMatchObject([
        { text: expect.stringContaining("the request was deleted"), live: false },
        { footer: "⊘ Withdrawn", card: { controls: [] } },
      ]);
    }));

  it("people learn of a call that a deleted request had started, and nothing else of it", () =>
    inWorld({ flavour }, async (world) => {
      world.chat.faults.push({ on: "post", with: 10_000, times: 1 });
      world.say("do:restart", "dee");
      await world.until(() => world.effects.length);
      remove(world);
      await world.clock.advance(30_000);
      expect(world.texts).toEqual([expect.stringMatching(/^⚠ A request was deleted.*\n\n. `restart` `t1000x0`$/)]);
    }));
});
