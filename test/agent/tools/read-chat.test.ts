import { expect, it } from "vitest";
import { readChatTools } from "../../../src/agent/tools/read-chat.ts";
import { setDate } from "../../support/clock.ts";

/** What `read_channel` asks for at 02:30 on 2026-12-25 in Tokyo, the asker's zone. */
function reading(args: object) {
  setDate(Date.parse("2026-12-24T17:30:00Z"));
  const context = { channel: "slack:C01", timezone: "Europe/Berlin", requester: { timezone: "Asia/Tokyo" } };
  const [tool] = readChatTools;
  return tool.wait(tool.input.parse(args), { id: "call" }, undefined, context).on;
}

it.each([
  ["02:00", "2026-12-24T17:00"],
  ["2:00", "2026-12-24T17:00"],
  ["23:00", "2026-12-24T14:00"],
  ["02:00 UTC", "2026-12-24T02:00"],
  ["today", "2026-12-24T15:00"],
  ["yesterday 09:00", "2026-12-24T00:00"],
  ["2026-12-20", "2026-12-19T15:00"],
  ["2026-12-24 15:04 Europe/Berlin", "2026-12-24T14:04"],
  ["2026-12-24T02:00:00.000Z", "2026-12-24T02:00"],
  ["90m ago", "2026-12-24T16:00"],
])("reads since %s", (since, utc) => {
  expect(new Date(reading({ since }).since).toISOString().slice(0, 16)).toBe(utc);
});

it("takes a time of day under until as the first one after since", () => {
  expect(reading({ since: "02:00", until: "03:00" }).until).toEqual({ at: Date.parse("2026-12-24T18:00Z") });
});

it.each([
  [{ since: "lunch" }, /not a time.*Asia\/Tokyo/],
  [{ since: "2026-12-25 03:00" }, /in the future/],
  [{ since: "1h", until: "2h" }, /later than/],
])("refuses %o", (args, message) => {
  expect(() => reading(args)).toThrow(message);
});
