import { describe, expect, it } from "vitest";
import { inWorld, rows, rowsIn } from "./delivery.ts";

const LONG = rows(200);
const isWorking = ({ chat }) => chat.shown().some(({ view }) => view.live || view.footer?.includes("Working"));
const delivered = ({ texts, files }) => rowsIn(...texts, ...files.map(({ text }) => text));

describe.each(["slack", "discord"] as const)("what %s refuses", (flavour) => {
  const long = { flavour, answer: LONG };

  it("is split smaller", () =>
    inWorld(long, async (world) => {
      world.refuses = ({ text }) => text.length > 1500;
      world.say("do:chat", "dee");
      await world.clock.advance(60_000);
      expect([rowsIn(...world.texts), world.files, isWorking(world)]).toEqual([rowsIn(LONG), [], false]);
    }));

  it("is attached from the refused page on, with nothing doubled by a crash at any moment", async () => {
    for (let crashAt = 1300; crashAt < 9000; crashAt += 350) {
      await inWorld(long, async (world) => {
        world.refuses = ({ text }) => text.includes("Row150 ");
        world.say("do:chat", "dee");
        await world.clock.advance(crashAt);
        // An upload that is under way cannot be looked for afterwards.
        if (world.chat.uploads.length) await world.until(() => world.texts.join().includes("answer.md"));
        world.kill(300);
        await world.clock.advance(90_000);
        expect([delivered(world), isWorking(world)]).toEqual([rowsIn(LONG), false]);
        expect(world.texts.at(-1)).toMatch(/refused the rest of this answer.*answer\.md.*said no/);
      });
    }
  });

  it("ends in one line if it cannot be attached either, which names the calls that were made", () =>
    inWorld({ flavour, answer: "Unsayable" }, async (world) => {
      world.refuses = ({ text }) => text.includes("Unsayable");
      world.chat.faults.push({ on: "upload", with: "passing", times: 1000 });
      world.say("do:restart", "dee");
      await world.clock.advance(90_000);
      expect(world.texts).toEqual([expect.stringMatching(/^⚠ Delivery failed.*✓ `restart`/s)]);
      expect(isWorking(world)).toBe(false);
    }));

  it("leaves no draft behind if not even that line is taken", () =>
    inWorld({ flavour }, async (world) => {
      world.say("do:chat", "dee");
      await world.until(() => isWorking(world));
      world.refuses = () => true;
      await world.clock.advance(30_000);
      expect([world.texts, world.files.length]).toEqual([[], 1]);
      expect(world.logged.map(({ msg }) => msg)).toContain("a message could not be delivered");
    }));

  it("shows a refused draft's state without its text", () =>
    inWorld({ flavour, answer: "Unsayable" }, async (world) => {
      world.refuses = ({ text }) => text.includes("Unsayable");
      world.say("do:deploy", "dee");
      await world.clock.advance(10_000);
      expect(world.chat.shown().map(({ view }) => view.footer)).toContain("Waiting for approval");
      expect(isWorking(world)).toBe(false);
    }));

  it("attaches a notice", () =>
    inWorld({ flavour }, async (world) => {
      world.refuses = ({ text }) => text.includes("/status");
      world.say("help", "dee");
      await world.clock.advance(20_000);
      expect(world.files).toMatchObject([{ name: "message.md", text: expect.stringContaining("/status") }]);
      expect(world.texts.at(-1)).toContain("message.md");
    }));

  it.each([
    ["in smaller pages", ({ text }) => text.length > 1500],
    ["partly as a file", ({ text }) => text.includes("Row150 ")],
  ])("gives all of a long plan %s before its buttons", (_, refuses) =>
    inWorld(long, async (world) => {
      world.refuses = refuses;
      world.say("/plan do:chat", "dee");
      await world.until(() => world.openCard);
      const first = world.texts.findIndex((text) => text.includes("Carry out this plan"));
      const files = world.files.map(({ text }) => text);
      expect(rowsIn(...world.texts.slice(first), ...files)).toEqual(rowsIn(LONG));
    }),
  );

  it("shows no buttons for a plan whose text cannot be delivered", () =>
    inWorld(long, async (world) => {
      world.refuses = ({ text }) => text.includes("Row150 ");
      world.chat.faults.push({ on: "upload", with: "refused", times: 1000 });
      world.say("/plan do:chat", "dee");
      await world.clock.advance(120_000);
      expect(world.chat.posted.filter(({ view }) => view.card)).toEqual([]);
      expect(world.texts.at(-1)).toMatch(/the plan was not approved.*refused/);
    }));

  it("gives an approval's code as a file", () =>
    inWorld({ flavour }, async (world) => {
      world.refuses = ({ code }) => code?.text.includes("xxx");
      world.say("do:bulky", "dee");
      await world.until(() => world.openCard);
      expect(world.files).toMatchObject([{ text: expect.stringContaining("x".repeat(8100)) }]);
      expect(world.openCard.view.text).toContain(world.files[0].name);
    }));
});

describe.each(["slack", "discord"] as const)("a text that %s keeps failing on", (flavour) => {
  const unsayable = ({ text }) => text.includes("Unsayable");

  it("is attached, and holds back nothing after it", () =>
    inWorld({ flavour, answer: "Unsayable" }, async (world) => {
      world.failsOn = unsayable;
      world.say("do:chat", "dee");
      await world.clock.advance(10_000);
      world.say("help", "dee", "u0");
      await world.clock.advance(50_000);
      expect(world.files).toMatchObject([{ text: "Unsayable" }]);
      expect(world.texts).toEqual([expect.stringContaining("answer.md"), expect.stringContaining("/status")]);
    }));

  it("keeps the pages before it as messages, with nothing left over by a crash", async () => {
    for (let crashAt = 20_000; crashAt < 45_000; crashAt += 6000) {
      await inWorld({ flavour, answer: LONG }, async (world) => {
        world.failsOn = ({ text }) => text.includes("Row150 ");
        world.say("do:chat", "dee");
        await world.clock.advance(crashAt);
        if (world.chat.uploads.length) await world.until(() => world.texts.join().includes("answer.md"));
        world.kill(300);
        await world.clock.advance(240_000);
        expect([delivered(world), isWorking(world), world.files.length]).toEqual([rowsIn(LONG), false, 1]);
        expect(world.texts.join()).toContain("Row100 ");
        expect(world.texts.join()).not.toContain("did not get through");
      });
    }
  });

  it("arrives as a normal message after an outage, also if look-ups and uploads worked all along", async () => {
    for (let outageMs = 30_000; outageMs < 300_000; outageMs += 37_000) {
      await inWorld({ flavour, answer: "Unsayable" }, async (world) => {
        world.failsOn = () => true;
        world.say("do:chat", "dee");
        await world.clock.advance(outageMs);
        world.failsOn = () => false;
        await world.clock.advance(30_000);
        expect([world.texts, world.files]).toEqual([["Unsayable"], []]);
      });
    }
  });
});
