import { describe, expect, it, vi } from "vitest";
import { play, type Schedule } from "./schedule.ts";
import type { World } from "./world.ts";

vi.setConfig({ testTimeout: 600_000 });

const of = (...steps: Schedule["steps"]): Schedule => ({ seed: 1, flavour: "slack", pageLength: 700, steps });
const later = { do: "say", text: "do:later", user: "dee" } as const;
const shown = ({ chat }: World, text: string) => chat.shown().filter(({ view }) => view.text.includes(text)).length;

it("comes back once, and waits once, with a crash at any write", async () => {
  const story = of(later, { do: "soak" });
  const smooth = await play(story);
  expect(smooth.effects.map(({ tool }) => tool).sort()).toEqual(["deploy", "restart"]);
  for (let skip = 0; skip < smooth.disk.writes; skip++) {
    await play(story, ({ disk }) => disk.crashes.push({ skip, landed: skip % 2 === 0, downMs: 200 })).catch((cause) => {
      throw new Error(`After a crash at write ${skip}`, { cause });
    });
  }
});

it("ends a model that follows up for ever after ten, and at 🛑 on the first request", async () => {
  const nag = { ...later, text: "do:nag" };
  expect(shown(await play(of(nag)), "Follow-up for dee")).toBe(10);
  const world = await play(of(nag, { do: "stop", pick: 0, afterMs: 30_000 }));
  expect([shown(world, "Follow-up for dee"), shown(world, "is cancelled")]).toEqual([1, 1]);
});

it("tries again while the requester cannot be looked up", async () => {
  const fault = { on: "person", with: "passing", times: 9 } as const;
  const world = await play(of(later, { do: "fail chat", fault, afterMs: 10_000 }));
  expect(world.chat.calls.filter((call) => call.fault)).toHaveLength(9);
  expect(shown(world, "Follow-up for dee")).toBe(1);
});

describe("it fails", () => {
  /** The disk changes what it stores, and the bot is killed just then, so that it has only that to go by. */
  const misstore = (pattern: RegExp, replacement: string) => (world: World) => {
    const put = world.disk.put.bind(world.disk);
    world.disk.put = (key, value) => {
      const json = JSON.stringify(value);
      put(key, JSON.parse(json.replace(pattern, replacement)));
      if (pattern.test(json)) world.kill(200);
    };
  };

  it("on a disk that loses a timer", async () => {
    const story = of(later, { do: "kill", graceMs: 0, downMs: 200, afterMs: 10_000 });
    const lose = ({ disk }: World) => {
      const put = disk.put.bind(disk);
      disk.put = (key, value) => key.includes("follow-up") || put(key, value);
    };
    await play(story);
    await expect(play(story, lose)).rejects.toThrow("follow-up never came");
  });

  it.each([
    ["follow-up came early", later, /"dueAt":\d+/, '"dueAt":1'],
    ["wait cut short", { do: "soak" }, /"time"},"expiresAt":\d+/, '"time"},"expiresAt":1'],
  ] as const)("with “%s” on a disk that changes a time", async (problem, step, pattern, replacement) => {
    await expect(play(of(step), misstore(pattern, replacement))).rejects.toThrow(problem);
  });

  it("on a bot that goes by the rights of the time when it was set", async () => {
    const story = of(later, { do: "reconfigure", change: { closed: true }, afterMs: 8000 });
    expect(shown(await play(story), "was not started for dee")).toBe(1);
    const flatter = ({ chat }: World) => {
      const adapter = chat.adapter.bind(chat);
      chat.adapter = (life) => ({ ...adapter(life), inGroup: async () => true });
    };
    const approving = of({ ...later, text: "do:nag" }, ...story.steps.slice(1));
    await expect(play(approving, flatter)).rejects.toThrow("follow-up for someone who may not ask");
  });
});
