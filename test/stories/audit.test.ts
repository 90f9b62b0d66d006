import { expect, it } from "vitest";
import { audited } from "../support/audit.ts";
import { toldPrivately } from "../support/private-messages.ts";
import { callsThenSays, story } from "../support/story.ts";
import { until } from "../support/thread.ts";
import { shell, UNTIL_GO, write } from "../support/tools.ts";

it("reports every call, a team member's too, while the bot runs", async () => {
  const { bot, chat, model, mention } = await story("slack", {
    config: {
      timezone: "Pacific/Kiritimati",
      defaults: { allow: ["shell(touch *)"] },
      agents: { scribe: { description: "Writes", prompt: "You are the scribe." } },
    },
  });
  model.script((request) => {
    if (request.system.includes("You are the scribe.")) return callsThenSays([shell("touch a")], "Wrote.")(request);
    const delegate = { name: "delegate", args: { agent: "scribe", task: "Write." } };
    return callsThenSays(request.prompt.includes("Delegate") ? [delegate] : [write("b.md")])(request);
  });
  await mention("Delegate.").shows("Done.");
  const thread = mention("Make a note.", { channel: 1, user: "cy" });
  await thread.click("Approve", "dee");
  await toldPrivately(chat, "dee", "not allowed");
  await thread.click("Deny with a reason…", "ben", "=1+1");
  await audited(bot, 5);

  const rows = async (...filters: string[]) =>
    JSON.parse(`[${(await bot.cli("audit", "--json", ...filters)).stdout.trim().replaceAll("\n", ",")}]`);
  expect(await rows("--channel", chat.channels[0], "--since", "1h")).toMatchObject([
    { tool: "shell", member: "scribe", requester: `ana (${chat.users.ana})`, rule: "shell(touch *)", outcome: "ok" },
    { tool: "delegate", outcome: "ok" },
  ]);
  expect(await rows("--user", chat.users.dee)).toMatchObject([{ kind: "refused" }, { kind: "tool", reason: "=1+1" }]);

  const csv = (await bot.cli("audit", "--csv", "--user", "ben")).stdout.trim().split("\n");
  expect(csv).toEqual(
    [/^at,kind,channel/, /,vote,.*,'=1\+1,/, /,tool,.*,'=1\+1,/].map((row) => expect.stringMatching(row)),
  );
  expect((await bot.cli("audit")).stdout).toMatch(/cy \(.*write_file +denied +ben \(.*dee \(.*b\.md.*Kiritimati/s);
  expect(await bot.cli("audit", "--until", "soon")).toMatchObject({ code: 1, stderr: expect.stringContaining("24h") });
});

it("finds an edited or removed record, and still lists those after a gap", async () => {
  const { bot, model, mention } = await story("slack");
  for (const word of ["one", ":base64:two", "three"]) {
    model.script(callsThenSays([{ name: "memory_search", args: { query: word } }]));
    await mention("Go.").shows("Done.");
  }
  await audited(bot, 3);
  const { store, audit } = bot.app;
  expect(await audit.verify()).toMatchObject({ intact: true, records: 3 });

  for (const key of ["audit:0", "audit:1", "audit:2", "head:audit"]) {
    const original = await store.get(key);
    const edited = JSON.parse(JSON.stringify(original).replace(/"ok"|"hash":"\w+"$/, '"denied"'));
    for (const changed of [{ ...edited, length: 9 }, "garbage", undefined]) {
      await (changed ? store.set(key, changed) : store.delete(key));
      expect(await audit.verify()).toMatchObject({ intact: false });
    }
    await store.set(key, original);
  }
  const whole = await store.get("audit:1");
  for (const damaged of ["garbage", { ...whole, records: [{}] }]) {
    await store.set("audit:1", damaged);
    expect(await bot.cli("audit")).toMatchObject({
      code: 1,
      stdout: expect.stringMatching(/"one".*"three"/s),
      stderr: expect.stringContaining("audit:1 is damaged"),
    });
  }
  await store.delete("audit:1");
  expect((await audited(bot, 2)).map(({ args }) => args.query)).toEqual(["one", "three"]);
  expect(await bot.cli("audit", "verify")).toMatchObject({ code: 1, stdout: expect.stringContaining("Entry 1") });
  await store.delete("audit:2", "head:audit");
  expect(await audit.verify()).toMatchObject({ intact: false });
});

it.each([1, 2])("has the deciding vote of %i while its call still runs", async (approvals) => {
  const { bot, model, mention } = await story("slack", { config: { defaults: { approvals } } });
  model.script(callsThenSays([shell(UNTIL_GO)]));
  const thread = mention("Go.", { user: "cy" });
  for (const user of (["ana", "ben"] as const).slice(0, approvals)) await thread.click("Approve", user);
  await until(() => bot.file("began") !== undefined);
  expect(await audited(bot, approvals)).toMatchObject(Array(approvals).fill({ kind: "vote", outcome: "approved" }));
  bot.write("go", "");
  expect((await audited(bot, approvals + 1)).at(-1)).toMatchObject({ kind: "tool", outcome: "ok" });
});

it("records the start and the end of each command that checks a runbook's step", async () => {
  const command = `test -e tried || { touch tried; exit 1; }; ${UNTIL_GO}`;
  const files = {
    "runbooks/fix.yaml": JSON.stringify({ steps: [{ name: "Fix", do: "Fix", verify: { run: command } }] }),
  };
  const { bot, chat, mention } = await story("slack", { config: { runbooks: "./runbooks" }, files });
  mention("/run fix", { user: "cy" });
  const check = (outcome) => ({
    subject: "verify.run",
    args: { command },
    requester: `cy (${chat.users.cy})`,
    outcome,
  });
  expect(await audited(bot, 3)).toMatchObject(["started", "failed", "started"].map(check));
  bot.write("go", "");
  expect((await audited(bot, 4)).at(-1)).toMatchObject(check("ok"));
});

it("does not call a missing store intact", async () => {
  const { bot } = await story("slack", { start: false });
  expect(await bot.cli("audit", "verify")).toMatchObject({ code: 1, stderr: expect.stringContaining("no store") });
});
