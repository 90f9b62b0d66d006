import { describe, expect, it, vi } from "vitest";
import { Provider } from "./provider.ts";
import { play, type Schedule } from "./schedule.ts";
import type { World } from "./world.ts";

vi.setConfig({ testTimeout: 600_000 });

/** Nobody clicks for ten seconds after the last step. */
const of = (...steps: Schedule["steps"]): Schedule => ({
  seed: 1,
  flavour: "slack",
  pageLength: 700,
  steps: [...steps, { do: "nothing", afterMs: 10_000 }],
});
const toolsOf = ({ effects }: World) => effects.map(({ tool }) => tool);
const shown = ({ chat }: World, text: string) => chat.shown().filter(({ view }) => view.footer?.includes(text));

it("keeps every invariant with a crash at any write of two side runs and a withdrawal", async () => {
  const story = of(
    { do: "say", text: "do:deploy", user: "dee" },
    { do: "interject", text: "do:check", user: "ben" },
    { do: "interject", text: "do:restart", user: "cy" },
    { do: "interject", text: "do:deploy", afterMs: 1000 },
  );
  const smooth = await play(story);
  expect(shown(smooth, "side run")).toHaveLength(2);
  expect(shown(smooth, "Withdrawn: dee wrote")).toHaveLength(1);
  // The restart runs only once somebody has queued it.
  expect(toolsOf(smooth)).toEqual(["look", "deploy", "restart", "restart"]);
  for (let skip = 0; skip < smooth.disk.writes; skip++) {
    await play(story, ({ disk }) => disk.crashes.push({ skip, landed: skip % 2 === 0, downMs: 200 })).catch((cause) => {
      throw new Error(`After a crash at write ${skip}`, { cause });
    });
  }
});

it("streams three side runs at once, while a fourth person waits for one to end", async () => {
  const askers = ["ana", "ben", "cy", "eve"].map((user) => ({ do: "interject", text: "do:chat", user }) as const);
  const world = await play(
    of({ do: "say", text: "do:deploy", user: "dee" }, { do: "nothing", afterMs: 6000 }, ...askers),
    (each) => {
      each.provider = new Provider(12);
    },
  );
  const [first, , third, fourth] = world.provider.calls.slice(1).map(({ endedAt = 0 }) => endedAt);
  expect(third - first).toBeLessThan(2000);
  expect(fourth - first).toBeGreaterThan(5000);
  const wasDraft = ({ history }) => history.some(({ view }) => view.live && view.text.includes("Start"));
  expect(shown(world, "side run").filter(wasDraft)).toHaveLength(4);
});

it("lets no click overtake the requester's message, and no message undo a call that was approved", async () => {
  const asked = { do: "say", text: "do:deploy", user: "dee" } as const;
  expect(toolsOf(await play(of(asked, { do: "interject", text: "do:chat", click: "after" })))).toEqual([]);
  const approved = { do: "agree", user: "ben", pick: 0, afterMs: 4000 } as const;
  const late = { do: "say", text: "do:chat", user: "dee", pick: 0, afterMs: 500 } as const;
  expect(toolsOf(await play(of(asked, approved, late)))).toEqual(["deploy"]);
});

it("lets no message wait for the card of a Retry that was pressed at the same moment", async () => {
  const story = of(
    { do: "drill", user: "dee" },
    { do: "agree", user: "ana", pick: 0, afterMs: 4000 },
    { do: "agree", user: "ben", pick: 0 },
    { do: "interject", text: "do:check", user: "cy", click: "before", afterMs: 4000 },
  );
  // The seed decides which of the two is stored first, and how close they come.
  for (let seed = 1; seed <= 20; seed++)
    expect(toolsOf(await play({ ...story, seed, slowDisk: true })), `seed ${seed}`).toEqual([
      "failing",
      "look",
      "failing",
    ]);
});

describe("it fails", () => {
  it("on a tool that changes something and says that it only reads", async () => {
    const story = of(
      { do: "say", text: "do:deploy", user: "dee" },
      { do: "interject", text: "do:restart", user: "cy" },
    );
    await expect(play(story, ({ harmless }) => harmless.push("restart"))).rejects.toThrow("a side run changed");
  });

  it("on a disk that forgets that a message came while a card was open", async () => {
    const forget = (world: World) => {
      const { disk } = world;
      const put = disk.put.bind(disk);
      disk.put = (key, value) => {
        const json = JSON.stringify(value);
        put(key, JSON.parse(json.replace(',"whileBusy":true', "")));
        if (json.includes("whileBusy")) world.kill(200);
      };
    };
    const story = of({ do: "say", text: "do:deploy", user: "dee" }, { do: "interject", text: "do:chat" });
    await play(story);
    await expect(play(story, forget)).rejects.toThrow("effect after the requester wrote");
  });
});
