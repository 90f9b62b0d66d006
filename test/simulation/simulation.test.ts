import fc from "fast-check";
import { describe, expect, it, vi } from "vitest";
import { play, type Schedule, schedules } from "./schedule.ts";
import type { World } from "./world.ts";

// This is all computation, so it takes as long as the machine's load makes it.
vi.setConfig({ testTimeout: 600_000 });

const search = (numRuns: number, seed: number, tamper?: (world: World) => void) =>
  fc.assert(
    fc.asyncProperty(schedules, async (schedule) => void (await play(schedule, tamper))),
    { numRuns, seed, endOnFailure: Boolean(tamper), includeErrorInReport: true },
  );

it.each([101, 102, 103])("keeps every invariant in a hundred schedules from seed %i", (seed) => search(100, seed));

it("tells of a lock that a runbook's last step lost", async () => {
  const steps = [
    { do: "say", afterMs: 0, text: "do:chat", user: "ana" },
    { do: "lose leases", afterMs: 0 },
    { do: "runbook", afterMs: 87 },
  ] as const;
  const world = await play({ seed: 1, flavour: "slack", slowDisk: false, tight: false, pageLength: 700, steps });
  expect(world.chat.shown().filter(({ view }) => view.text.includes("lost the lock"))).toHaveLength(1);
});

it("replays a schedule to the last byte", async () => {
  const trace = ({ disk, chat }: World) => JSON.stringify([[...disk.data], chat.calls, chat.posted]);
  for (const schedule of fc.sample(schedules, { numRuns: 10, seed: 104 })) {
    expect(trace(await play(schedule))).toBe(trace(await play(schedule)));
  }
});

describe("a crash at every write", () => {
  const story: Schedule = {
    seed: 1,
    flavour: "discord",
    pageLength: 700,
    steps: [
      { do: "say", text: "do:batch", user: "dee" },
      { do: "say", text: "do:essay", user: "ben", pick: 0, afterMs: 500 },
      { do: "say", text: "do:delegate", user: "ana", pick: 0, afterMs: 500 },
      { do: "say", text: "do:ask", user: "cy", afterMs: 500 },
      { do: "runbook" },
    ],
  };

  it.each([
    ["before it lands", false],
    ["after it lands", true],
  ])("%s leaves every invariant standing", async (_, landed) => {
    const smooth = await play(story);
    const tools = smooth.effects.map(({ tool }) => tool);
    expect(tools.filter((tool) => tool === "deploy")).toHaveLength(4);
    let crashes = 0;
    for (let skip = 0; skip < smooth.disk.writes; skip++) {
      const world = await play(story, ({ disk }) => disk.crashes.push({ skip, landed, downMs: 200 })).catch((cause) => {
        throw new Error(`After a crash at write ${skip}`, { cause });
      });
      crashes += world.starts - 1;
    }
    // The last few writes are the heartbeats of a bot at rest.
    expect(crashes).toBeGreaterThan(smooth.disk.writes - 10);
  });
});

describe("it fails", () => {
  it("on a disk that forgets the intent to run a tool", async () => {
    const forgetIntents = ({ disk }: World) => {
      const put = disk.put.bind(disk);
      disk.put = (key, value) => {
        const { events } = value as { events?: { type: string }[] };
        const isIntent = events?.length === 1 && events[0].type === "tool.started";
        put(key, isIntent ? { ...(value as object), events: [] } : value);
      };
    };
    const killedInMidRestart: Schedule = {
      seed: 1,
      flavour: "slack",
      steps: [
        { do: "say", text: "do:restart", user: "ana" },
        { do: "kill", graceMs: 0, downMs: 200, afterMs: 1500 },
      ],
    };
    await play(killedInMidRestart);
    await expect(play(killedInMidRestart, forgetIntents)).rejects.toThrow("effect twice");
  });

  it("on a platform that cannot find a post that landed", async () => {
    const blind = ({ chat }: World) => {
      chat.find = () => undefined;
    };
    await expect(search(300, 101, blind)).rejects.toThrow("message doubled");
  });

  it("on a bot that takes anyone for an approver", async () => {
    const flatter = ({ chat }: World) => {
      const adapter = chat.adapter.bind(chat);
      chat.adapter = (life) => ({ ...adapter(life), inGroup: async () => true });
    };
    await expect(search(300, 101, flatter)).rejects.toThrow(
      /(effect without (approval|the .* approvers?)|freeze by someone who may not):/,
    );
  });
});
