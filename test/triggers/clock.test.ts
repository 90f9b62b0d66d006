import { expect, it } from "vitest";
import { firingAfter } from "../../src/triggers/clock.ts";

const firings = (cron, timezone, from, count) => {
  const times = [];
  for (let time = Date.parse(from); times.length < count; times.push(new Date(time).toISOString().slice(5, 16))) {
    time = firingAfter({ cron, timezone }, time);
  }
  return times;
};

it("fires once on the days that the clocks change", () => {
  const days = (times) => times.map((time) => time.slice(0, 5));
  expect(days(firings("30 2 * * *", "Europe/Berlin", "2026-10-23T12:00Z", 3))).toEqual(["10-24", "10-25", "10-26"]);
  expect(days(firings("30 2 * * *", "Europe/Berlin", "2026-03-27T12:00Z", 3))).toEqual(["03-28", "03-29", "03-30"]);
  const [first] = firings("30 2 * * *", "Europe/Berlin", "2026-10-24T12:00Z", 1);
  for (let minutes = 1; minutes < 120; minutes += 7) {
    const restartedAt = Date.parse(`2026-${first}Z`) + minutes * 60_000;
    expect(firings("30 2 * * *", "Europe/Berlin", new Date(restartedAt).toISOString(), 1)).toEqual(["10-26T01:30"]);
  }
});

it.each([
  ["30 2,14 * * *", "Europe/Berlin", "2026-10-24T23:00Z", ["10-25T00:30", "10-25T13:30", "10-26T01:30"]],
  ["30 2,14 * * *", "Europe/Berlin", "2026-03-28T23:00Z", ["03-29T01:00", "03-29T12:30", "03-30T00:30"]],
  ["0 1-2 * * *", "America/New_York", "2026-11-01T04:30Z", ["11-01T05:00", "11-01T07:00", "11-02T06:00"]],
  ["0 * * * *", "Europe/Berlin", "2026-10-24T23:30Z", ["10-25T00:00", "10-25T01:00", "10-25T02:00"]],
])("keeps %s in %s through a clock change after %s", (cron, timezone, from, expected) => {
  expect(firings(cron, timezone, from, 3)).toEqual(expected);
});
