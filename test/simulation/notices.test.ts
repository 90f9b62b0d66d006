import { describe, expect, it } from "vitest";
import { screensIn } from "../../src/channels/outbound/screen.ts";
import { BOT } from "../../src/sessions/inbox.ts";
import { inWorld } from "./delivery.ts";

/** Stores update number `n` of the notice in thread u0. */
function update({ app }, n: number, last = false) {
  const input = { type: "notice", id: `n${n}`, actor: BOT, text: `Update ${n}`, topic: "alert", last };
  void app.gateway.threadOpener
    .sessionAt({ channel: "chat:0", thread: "u0" }, "Alert")
    .then((session) => app.inbox.submit(session, [input]));
}

const notices = ({ chat }) => chat.shown().filter(({ view }) => view.text.startsWith("Update"));

describe.each(["slack", "discord"] as const)("a notice with a topic, on %s", (flavour) => {
  it("is one message with few edits, and holds up no card", () =>
    inWorld({ flavour }, async (world) => {
      world.say("do:deploy", "dee");
      for (let n = 1; n <= 40; n++) {
        update(world, n);
        await world.clock.advance(200);
      }
      const card = world.chat.shown().find(({ view }) => view.card);
      expect(card.history[0].at - world.provider.calls[0].endedAt).toBeLessThan(1500);
      await world.clock.advance(4000);
      expect(notices(world).map(({ view }) => view.text)).toEqual(["Update 40"]);
      expect(notices(world)[0].history.length).toBeLessThan(6);
    }));

  it("gets its last text through a crash, and the next one is a new message", () =>
    inWorld({ flavour }, async (world) => {
      update(world, 1);
      await world.clock.advance(1000);
      update(world, 2, true);
      await world.clock.advance(500);
      expect(notices(world).map(({ view }) => view.text)).toEqual(["Update 1"]);
      world.kill(1000);
      await world.clock.advance(10_000);
      update(world, 3, true);
      await world.clock.advance(2000);
      expect(notices(world).map(({ view }) => view.text)).toEqual(["Update 2", "Update 3"]);
      const [key] = [...world.disk.data.keys()].filter((each) => each.startsWith("screen:"));
      const screen = screensIn(world.disk.open()).get(key.slice("screen:".length));
      await world.clock.advance(100);
      expect(await screen).toMatchObject({ from: 2, marks: {} });
    }));

  it.each(["refused", "passing"] as const)("is posted anew when its edits are %s", (fault) =>
    inWorld({ flavour }, async (world) => {
      world.chat.faults.push({ on: "edit", with: fault, times: 100 });
      update(world, 1);
      await world.clock.advance(1000);
      update(world, 2);
      await world.clock.advance(30_000);
      expect(notices(world).map(({ view }) => view.text)).toEqual(["Update 2"]);
    }),
  );
});
