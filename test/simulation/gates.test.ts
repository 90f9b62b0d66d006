import { describe, expect, it, vi } from "vitest";
import { play, type Schedule } from "./schedule.ts";
import type { World } from "./world.ts";

vi.setConfig({ testTimeout: 600_000 });

const of = (...steps: Schedule["steps"]): Schedule => ({ seed: 1, flavour: "discord", pageLength: 700, steps });
const toolsOf = ({ effects }: World) => effects.map(({ tool }) => tool);

/** A gate comes while a card is open, and then a freeze while two are. Only the rollback runs before that ends. */
const story = of(
  { do: "say", text: "do:purge", user: "ben" },
  { do: "reconfigure", change: { gated: true }, afterMs: 3000 },
  { do: "say", text: "do:deploy", user: "dee", afterMs: 1000 },
  { do: "freeze", args: "20s a drill", user: "ana", afterMs: 3000 },
  { do: "agree", user: "ana", pick: 0, afterMs: 1000 },
  { do: "say", text: "do:rollback", user: "dee" },
  { do: "nothing", afterMs: 25_000 },
);

it("keeps every invariant with a crash at any write of a gate and a freeze", async () => {
  const smooth = await play(story);
  expect(toolsOf(smooth)).toEqual(["rollback", "purge"]);
  const [purge] = smooth.chat.posted.filter(({ view }) => view.card);
  const warned = purge.history.map(({ view }) => Boolean(view.footer?.includes("A change freeze by ana")));
  expect(warned.slice(0, 3)).toEqual([false, true, false]);
  expect(JSON.parse(smooth.disk.data.get("freeze:1"))).toMatchObject({ v: 2, type: "expiry" });
  for (let skip = 0; skip < smooth.disk.writes; skip++) {
    await play(story, ({ disk }) => disk.crashes.push({ skip, landed: skip % 2 === 0, downMs: 200 })).catch((cause) => {
      throw new Error(`After a crash at write ${skip}`, { cause });
    });
  }
});

it("does not let an /unfreeze that is delivered again end a later freeze", async () => {
  const world = await play(
    of(
      { do: "freeze", args: "first", user: "ana" },
      { do: "unfreeze", user: "ana", afterMs: 500 },
      { do: "freeze", args: "second", user: "ben", afterMs: 500 },
      { do: "kill", graceMs: 0, downMs: 200, afterMs: 500 },
      { do: "redeliver", pick: 1, afterMs: 1000 },
      { do: "say", text: "do:restart", user: "ana", afterMs: 500 },
    ),
  );
  expect(toolsOf(world)).toEqual([]);
});

const frozenRestart = of(
  { do: "freeze", args: "", user: "ana" },
  { do: "say", text: "do:restart", user: "ana", afterMs: 500 },
);

/** For the ten seconds after a freeze was stored, `read` answers for the log of freezes. */
const whileFrozen = (read: () => Promise<unknown[]>) => (world: World) => {
  const { disk, clock } = world;
  const open = disk.open.bind(disk);
  const isDown = () => clock.now - JSON.parse(disk.data.get("freeze:0") ?? "{}").at < 10_000;
  disk.open = (life) => {
    const store = open(life);
    return { ...store, getMany: (keys) => (keys[0]?.startsWith("freeze:") && isDown() ? read() : store.getMany(keys)) };
  };
};

it("waits while it cannot read whether there is a freeze, and then refuses", async () => {
  const world = await play(
    frozenRestart,
    whileFrozen(() => Promise.reject(new Error("disk I/O error"))),
  );
  expect(toolsOf(world)).toEqual([]);
  expect(
    [...world.disk.data.values()].filter((json) => json.includes("Denied by policy: A change freeze")),
  ).toHaveLength(2);
});

describe("it fails", () => {
  it("on a store that takes an error for no freeze", async () => {
    await expect(
      play(
        frozenRestart,
        whileFrozen(async () => [undefined]),
      ),
    ).rejects.toThrow("effect during a freeze");
  });

  it.each([
    ["leaves the approvers to the channel", { approvers: undefined }, "ben"],
    ["lets the requester count", { selfApproval: true }, "cy"],
  ])("on a tool that %s", async (_, breakage, user) => {
    const clicker = user === "cy" ? "cy" : "ana";
    const purge = of({ do: "say", text: "do:purge", user }, { do: "agree", user: clicker, pick: 0, afterMs: 3000 });
    await play(purge);
    const broken = play(purge, ({ purgers }) => Object.assign(purgers, breakage));
    await expect(broken).rejects.toThrow("effect without the tool's own approvers");
  });

  it("on a gate that misses a tool which a rule allows", async () => {
    const restart = of(
      { do: "reconfigure", change: { gated: true } },
      { do: "say", text: "do:restart", user: "dee", afterMs: 1000 },
    );
    expect(toolsOf(await play(restart))).toEqual(["restart", "restart"]);
    const broken = play(restart, (world) => Object.assign(world, { losesGates: true }));
    await expect(broken).rejects.toThrow("effect without the gate's approver");
  });
});
