import { rmSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import { callsThenSays, story } from "../support/story.ts";
import { write } from "../support/tools.ts";

it("lists open cards and the freeze of a stopped bot, with no token and no words of a DM", async () => {
  const { bot, model, mention } = await story("slack");
  expect((await bot.cli("status")).stdout).toBe("No change freeze holds.\n\nNothing is running.\n\nNo card is open.\n");
  model.script((request) =>
    callsThenSays([write(request.prompt.includes("salary") ? "salary.md" : "notes.md")])(request),
  );
  await mention("Write the notes \u202e down.").card("Approve");
  await mention("Write my salary down.", { channel: "ana" }).card("Approve");
  await mention("/freeze 1h checkout is down", { user: "ben", channel: 1 }).shows("change freeze");
  await bot.stop();
  // biome-ignore lint/suspicious/noTemplateCurlyInString: the config's own syntax
  bot.configure({ slack: { botToken: "${UNSET_TOKEN}" }, models: { main: { apiKey: "${UNSET_KEY}" } } });

  const [table, json] = await Promise.all([bot.cli("status"), bot.cli("status", "--json")]);
  expect(table.stdout).toMatch(
    /freeze by ben.*checkout is down.*2 unfinished runs.*Write the notes.*\(private\).*2 open cards.*notes\.md/s,
  );
  expect(table.stdout).not.toContain("\u202e");
  expect(table.stdout + json.stdout).not.toContain("salary");
  expect(JSON.parse(json.stdout)).toMatchObject({
    freeze: { by: { name: "ben" }, reason: "checkout is down" },
    runs: [
      { status: "waiting", private: false },
      { status: "waiting", private: true, title: null },
    ],
    cards: [
      { kind: "approval", requester: { name: "ana" } },
      { private: true, title: null },
    ],
    complete: true,
  });

  await bot.cli("reindex");
  expect((await bot.cli("status")).stdout).toContain("not all indexed");
  rmSync(join(bot.folder, "data"), { recursive: true });
  expect(await bot.cli("status")).toMatchObject({ code: 1, stderr: expect.stringContaining("There is no store") });
});
