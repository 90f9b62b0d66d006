import { expect, it } from "vitest";
import type { ListPosition } from "../../../src/sessions/index/listing.ts";
import { Disk } from "../../simulation/disk.ts";
import { setDate } from "../../support/clock.ts";
import { CHANNEL, indexOn, remark } from "./support.ts";

const newIndex = () => indexOn(new Disk(undefined as never, false, () => {}).open());

it("lists each thread of several channels once, the latest first, wherever a page ends", async () => {
  const { sessions, index } = newIndex();
  const channels = ["chat:a", "chat:b", "chat:c"];
  // More than a segment for each channel. Many threads share a second, and all were indexed out of order.
  const secondOf = (number: number) => 1_800_000_000 + ((number * 7) % 20) * 100;
  for (let number = 0; number < 420; number++) {
    setDate(secondOf(number) * 1000);
    const session = await sessions.ensure({ channel: channels[number % 3], thread: `${number}` }, "");
    await session.append("gateway", () => remark("1", number % 2 ? "disk full" : "disk slow"));
    await index.update(session);
  }
  const walk = async (query: string) => {
    const numbers: number[] = [];
    for (let from: ListPosition | undefined; ; ) {
      const page = [];
      for await (const listed of index.latest({ channels, query, from, most: 8 })) page.push(listed);
      numbers.push(...page.slice(0, 7).map(({ summary }) => Number(summary.thread)));
      from = page[7]?.position;
      if (!from) return numbers;
    }
  };
  const all = await walk("");
  expect([all.length, new Set(all).size]).toEqual([420, 420]);
  expect(all.map(secondOf)).toEqual(all.map(secondOf).sort((a, b) => b - a));
  expect(await walk("full disks")).toEqual(all.filter((number) => number % 2));
});

it("does not list a thread for the words of a deleted message", async () => {
  const { index, say } = newIndex();
  await say("a", "disk full");
  const session = await say("a", "my password is tulip");
  const find = async (query: string) => {
    for await (const { summary } of index.latest({ channels: [CHANNEL], query, most: 1 })) return summary?.thread;
  };
  expect(await find("tulip")).toBe("a");
  const deletion = { type: "deletion", id: "deletion:1", actor: { id: "bot", name: "" }, job: "remark:a-1" } as const;
  await session.append("gateway", () => ({ inputs: [deletion] }));
  await index.update(session);
  expect([await find("tulip"), await find("disk")]).toEqual([undefined, "a"]);
});
