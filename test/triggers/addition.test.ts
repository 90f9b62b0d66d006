import { expect, it } from "vitest";
import { readAddition } from "../../src/triggers/addition.ts";
import { NewSchedule } from "../../src/triggers/schedules.ts";

it.each([
  ["0 9 * * 1-5 Say hi", { cron: "0 9 * * 1-5", prompt: "Say hi" }],
  ['"0 0 9 * * *" 5 things to do', { cron: "0 0 9 * * *", prompt: "5 things to do" }],
  ["@daily Canada/Eastern Say hi", { cron: "@daily", timezone: "Canada/Eastern", prompt: "Say hi" }],
  ["@daily in Europe/Berlin: Say hi", { cron: "@daily", timezone: "Europe/Berlin", prompt: "Say hi" }],
  ["@daily TZ=Etc/GMT+2 Say hi", { cron: "@daily", timezone: "Etc/GMT+2", prompt: "Say hi" }],
  ["@daily UTC Japan sales", { cron: "@daily", timezone: "UTC", prompt: "Japan sales" }],
  ["@daily Act on CI/CD failures", { cron: "@daily", prompt: "Act on CI/CD failures" }],
  ["@daily CI/CD status", { cron: "@daily", prompt: "CI/CD status" }],
])("reads %s", (text, expected) => expect(readAddition(text)).toEqual(expected));

it.each(["CET", "cest", "PST", "EDT", "IST", "UTC+2", "+05:30", "Japan", "Eurpoe/Berlin"])(
  "refuses the zone %s",
  (zone) =>
    expect(readAddition(`"0 9 * * *" ${zone} Say hi`)).toEqual({ problem: expect.stringContaining(`“${zone}”`) }),
);

it.each(["0 0 9 * * * Say hi", "0 0 9 * * MON-FRI Say hi", "0 0 9 * * 1,3 UTC Say hi"])(
  "asks for quotes in %s",
  (text) => expect(readAddition(text)).toEqual({ problem: expect.stringContaining("quotes") }),
);

it.each([
  ["/cost", false],
  ["/COST month", false],
  ['"/status"', false],
  ["@bot /reset", false],
  ["/var/log/app.log: any errors?", true],
])("takes %s as a prompt: %s", (prompt, taken) =>
  expect(NewSchedule.safeParse({ cron: "@daily", timezone: "UTC", prompt }).success).toBe(taken),
);
