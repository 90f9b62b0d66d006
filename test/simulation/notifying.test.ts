import { describe, expect, it } from "vitest";
import { inWorld } from "./delivery.ts";
import { play, type Schedule } from "./schedule.ts";
import { APPROVAL_CHANNEL, type World } from "./world.ts";

const slack = { flavour: "slack", remindAfter: "30s" } as const;
const ALL = ["chat:ana", "chat:ben", "chat:cy"];

const notifications = ({ chat }: World) =>
  chat.posted
    .filter(({ view }) => view.notify)
    .map(({ view: { text, notify }, channel }) => ({ text, notify, channel }));
const reminders = (world: World) => notifications(world).filter(({ text }) => text.startsWith("Reminder"));

describe("a reminder", () => {
  it("comes once across kills, to those who have yet to approve, and costs nothing until then", () =>
    inWorld(slack, async (world) => {
      world.say("do:migrate", "dee");
      await world.until(() => world.openCard);
      world.agree(world.openCard, "ben");
      await world.clock.advance(5000);
      world.kill(1000);
      await world.clock.advance(5000);
      const calls = world.chat.calls.length;
      await world.clock.advance(15_000);
      expect([world.chat.calls.length, reminders(world)]).toEqual([calls, []]);

      await world.clock.advance(6000);
      world.kill(1000);
      await world.clock.advance(5000);
      world.agree(world.openCard, "ben");
      await world.clock.advance(60_000);
      expect(notifications(world)).toMatchObject([
        { notify: ALL },
        { text: expect.stringContaining("dee still needs an approval"), notify: ["chat:ana", "chat:cy"] },
      ]);
      world.agree(world.openCard, "cy");
      await world.clock.advance(10_000);
      expect(world.texts.join("\n")).not.toContain("needs an approval");
    }));

  it("does not come for a card that was settled, or expired while the bot was down", () =>
    inWorld(slack, async (world) => {
      world.say("do:deploy", "dee");
      await world.until(() => world.openCard);
      world.agree(world.openCard, "ana");
      await world.clock.advance(5000);
      world.say("do:deploy", "dee");
      await world.until(() => world.openCard);
      await world.clock.advance(2000);
      world.kill(130_000);
      await world.clock.advance(150_000);
      expect(world.openCard).toBeUndefined();
      expect(reminders(world)).toEqual([]);
    }));

  it("goes only to a requester who can settle the card alone, whose card calls nobody", () =>
    inWorld(slack, async (world) => {
      world.say("do:deploy", "ana");
      await world.clock.advance(60_000);
      expect(notifications(world)).toMatchObject([{ text: expect.stringMatching(/^Reminder/), notify: ["chat:ana"] }]);
    }));

  it("goes to the approval channel, like the first call, where there is one", () =>
    inWorld({ ...slack, copies: true }, async (world) => {
      world.say("do:deploy", "dee");
      await world.clock.advance(60_000);
      expect(notifications(world)).toMatchObject(Array(2).fill({ channel: APPROVAL_CHANNEL, notify: ALL }));
    }));
});

it("a trigger's card calls the approvers, and nobody is told of its end", () =>
  inWorld({ ...slack, remindAfter: "1h" }, async (world) => {
    const job = { type: "message", text: "do:deploy", files: [] } as const;
    const where = { channel: "chat:0", thread: "alert", title: "An alert" };
    const by = { trigger: { id: "trigger:pages", name: "pages" } };
    void world.app.gateway.startRun({ id: "alert", by, job, where, ownThread: true });
    await world.clock.advance(140_000);
    expect(world.texts.at(-1)).toContain("End");
    expect(notifications(world)).toMatchObject([{ text: expect.stringContaining("pages needs"), notify: ALL }]);
  }));

it.each([
  [110_000, []],
  [119_500, [{ text: expect.stringMatching(/^Your request “do:deploy” is done, after 2m/), notify: ["chat:dee"] }]],
])("a requester is told of the end only if the work took over two minutes (%i ms on a card)", (ms, told) =>
  inWorld({ ...slack, remindAfter: "1h" }, async (world) => {
    world.say("do:deploy", "dee");
    await world.until(() => world.openCard);
    await world.clock.advance(ms - 1000);
    world.agree(world.openCard, "ana");
    await world.clock.advance(20_000);
    expect(notifications(world).slice(1)).toMatchObject(told);
  }),
);

it("a reply that was on screen before its card stays there, and goes on below", () =>
  inWorld(slack, async (world) => {
    world.say("do:ask", "ana");
    for (const asks of ["Which one?", "deploy"]) {
      await world.until(() => world.openCard?.view.text.includes(asks));
      await world.clock.advance(3000);
      world.agree(world.openCard, "ana");
    }
    await world.clock.advance(20_000);
    const shown = world.chat.shown().map(({ view }) => view);
    expect(shown).toMatchObject([
      { text: expect.stringMatching(/^Start1000.*End1000$/) },
      { text: "❓ Which one?", footer: "✓ Answered by ana: this" },
      { text: expect.stringMatching(/^✓ `ask_user`\s+Start1001.*End1001$/) },
      { text: expect.stringMatching(/^\*\*deploy\*\* `[^\n]+`$/), footer: "✓ Approved by ana" },
      {
        text: expect.stringMatching(/^✓ `deploy`.*\s+Start1002.*End1002$/),
        footer: expect.stringContaining("numbered"),
      },
    ]);
    expect(shown.filter(({ footer, code }) => footer || code)).toHaveLength(3);
  }));

it("a deleted card is posted again also if the bot is killed just after hearing of it", () =>
  inWorld({ ...slack, remindAfter: "1h" }, async (world) => {
    world.say("do:deploy", "dee");
    await world.until(() => world.openCard);
    await world.clock.advance(5000);
    const card = world.openCard;
    card.gone = "deleted";
    world.chat.faults.push({ on: "post", with: 10_000, times: 1 });
    world.deliver({ type: "deleted", channel: card.channel, message: card.id });
    await world.clock.advance(1000);
    world.kill(1000);
    await world.until(() => world.openCard);
    await world.clock.advance(5000);
    expect(notifications(world)).toHaveLength(1);
  }));

it("a crash after any write leaves one page, one call, one reminder and one settled copy", async () => {
  const steps: Schedule["steps"] = [
    { do: "say", text: "do:page", user: "dee" },
    { do: "nothing", afterMs: 25_000 },
  ];
  const schedule: Schedule = { seed: 1, flavour: "discord", remindAfter: "3s", copies: true, steps };
  const { writes } = (await play(schedule)).disk;
  for (let skip = 0; skip < writes; skip++) {
    const world = await play(schedule, ({ disk }) => disk.crashes.push({ skip, landed: true, downMs: 200 }));
    const sent = notifications(world).map(({ text }) => text.split(" ")[0]);
    expect(sent, `after write ${skip}`).toEqual(["Page", "dee", "Reminder:"]);
    const copies = world.chat.shown().filter(({ channel, view }) => channel === APPROVAL_CHANNEL && view.card);
    expect(copies).toMatchObject([{ view: { footer: expect.stringContaining("Approved by") } }]);
  }
}, 120_000);

describe("the simulation fails", () => {
  const landed = { do: "fail chat", fault: { on: "post", with: "landed", times: 4 } } as const;
  const steps = [landed, { do: "say", text: "do:deploy", user: "dee" }, { do: "nothing", afterMs: 20_000 }] as const;
  const schedule: Schedule = { seed: 1, ...slack, copies: true, steps: [...steps] };

  it.each([
    ["notification doubled", ({ notify }) => notify],
    ["copy doubled", ({ text }) => text.includes("From dee")],
  ])("with “%s” on a platform that cannot find such a post", async (error, isHidden) => {
    await play(schedule);
    const hide = ({ chat }: World) => {
      const find = chat.find.bind(chat);
      chat.find = (target, key) =>
        chat.posted.some((each) => each.key === key && isHidden(each.view)) ? undefined : find(target, key);
    };
    await expect(play(schedule, hide)).rejects.toThrow(error);
  });
});
