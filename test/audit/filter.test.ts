import { describe, expect, it } from "vitest";
import { matcherOf } from "../../src/audit/filter.ts";

describe("filters", () => {
  // Half past midnight on 1 December in Berlin.
  const at = Date.parse("2026-11-30T23:30:20Z");
  const record = { at, channel: "slack:C1", requester: "eve (slack:U2) (slack:U1)", by: [], refused: [] };

  it.each([
    [{ since: "2026-12-01", until: "2026-12-01" }, true],
    [{ until: "2026-11-30" }, false],
    [{ until: "2026-11" }, false],
    [{ since: "2026-12-01 00:30", until: "2026-12-01T00:30" }, true],
    [{ since: "2026-12-01 00:31" }, false],
    [{ until: "2026-11-30T23:31:00Z" }, true],
    [{ since: "2026-11-30T23:31:00.000+00:00" }, false],
    [{ since: "today" }, true],
    [{ until: "yesterday" }, false],
    [{ since: "2h" }, true],
    [{ since: "30m" }, false],
    [{ channel: "C1", user: "U1" }, true],
    [{ channel: "slack:C10" }, false],
    [{ user: "slack:U2" }, false],
  ])("%j matches: %s", (filter, expected) => {
    expect(matcherOf(filter, "Europe/Berlin", at + 3_600_000)(record)).toBe(expected);
  });

  it.each(["2026-02-30", "2026-13", "2026-11-05 25:00", "11/05/2026", ""])("refuses the date %j", (since) => {
    expect(() => matcherOf({ since }, "UTC", at)).toThrow("not a date");
  });
});
