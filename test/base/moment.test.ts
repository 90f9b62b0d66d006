import { expect, it } from "vitest";
import { parseMoment } from "../../src/base/moment.ts";

const NOW = Date.parse("2026-12-25T15:00:00Z");

it.each([
  ["2026-12-25 18:30", "2026-12-25T17:30:00.000Z"],
  ["2026-12-25 18:30 UTC", "2026-12-25T18:30:00.000Z"],
  ["2026-12-25 18:30 America/New_York", "2026-12-25T23:30:00.000Z"],
  ["2026-12-25T18:30:05.250Z", "2026-12-25T18:30:05.000Z"],
  ["2026-12-25T18:30+05:30", "2026-12-25T13:00:00.000Z"],
  ["16:30", "2026-12-25T15:30:00.000Z"],
  ["9:00", "2026-12-26T08:00:00.000Z"],
  ["2027-10-31 02:30", "2027-10-31T00:30:00.000Z"],
])("reads %s in Berlin as %s", (written, time) => {
  expect(parseMoment(written, "Europe/Berlin", NOW)).toBe(Date.parse(time));
});

it.each([
  "tomorrow",
  "2027-02-30 10:00",
  "2027-02-30T10:00Z",
  "25:00",
  "2027-03-28 02:30",
  "18:30 CST",
  "18:30 Mars/Olympus",
  "5:00 pm",
])("refuses %s", (written) => {
  expect(parseMoment(written, "Europe/Berlin", NOW)).toBeUndefined();
});
