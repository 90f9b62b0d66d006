import { expect, it } from "vitest";
import { Entry } from "../../src/agent/log/events.ts";
import { formatOf } from "../../src/agent/log/format.ts";
import { Log } from "../../src/store/log.ts";
import { Clock } from "../simulation/clock.ts";
import { Disk } from "../simulation/disk.ts";

const actor = { id: "chat:ana", name: "ana" };
const entry = { at: 1, writer: "gateway" };

function open() {
  const store = new Disk(new Clock(1), false, () => {}).open();
  return { store, log: new Log(store, "log:s", Entry, formatOf) };
}

it("stamps a record with the lowest format that reads it", async () => {
  const { store, log } = open();
  await log.append(0, { ...entry, inputs: [{ type: "stop", id: "a", actor }] });
  await log.append(1, { ...entry, inputs: [{ type: "deletion", id: "b", actor, job: "a" }] });
  expect(await store.getMany(["log:s:0", "log:s:1"])).toMatchObject([{ v: 1 }, { v: 2 }]);
});

it.each([
  ["a higher format", { v: 3 }, "written by a newer release"],
  ["an unknown event", { events: [{ type: "timer.fired" }] }, "written by a newer release"],
  ["an unknown input", { inputs: [{ type: "telegram", id: "a", actor }] }, "written by a newer release"],
  ["an unknown ending", { events: [{ type: "run.ended", reason: "frozen" }] }, "written by a newer release"],
  ["an event with no type", { events: [{}] }, "is damaged"],
  ["a known event that lacks a field", { events: [{ type: "run.ended" }] }, "is damaged"],
])("refuses %s, and says why", async (_, stored, message) => {
  const { store, log } = open();
  await store.set("log:s:0", { v: 1, ...entry, ...stored });
  await expect(log.get(0)).rejects.toThrow(message);
});
