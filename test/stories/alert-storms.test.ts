import { beforeEach, expect, it } from "vitest";
import { setDate } from "../support/clock.ts";
import { liftSlackPacing } from "../support/pacing.ts";
import { threadOf, until } from "../support/thread.ts";
import { shell } from "../support/tools.ts";
import { withWebhook } from "../support/webhook.ts";

beforeEach(liftSlackPacing);

async function alerting(work?: object, options = {}) {
  const world = await withWebhook("slack", work, options);
  const send = async (status: string, names: string[], startsAt = "2020-11-18T09:00:00Z") => {
    const alerts = names.map((alertname) => ({ status, labels: { alertname }, startsAt }));
    return (await (await world.post({ groupKey: "g", status, alerts })).json()).result;
  };
  return { ...world, send, lastThread: () => threadOf(world.chat, world.roots().at(-1)) };
}

it.each([[["Flap"]], [[]]])("gives a flapping group of %j four runs an hour, across a restart", async (names) => {
  const { bot, model, roots, send, lastThread } = await alerting();
  const results = [];
  for (let flap = 0; flap < 9; flap++) {
    if (flap === 6) await bot.restart();
    results.push(await send("firing", names, new Date(flap).toISOString()));
    if (flap < 4) await lastThread().ended();
    expect(await send("resolved", names, new Date(flap).toISOString())).toBe("resolved");
  }
  expect(results).toEqual([...Array(4).fill("started"), ...Array(5).fill("flagged")]);
  expect(await send("resolved", names)).toBe("ignored");
  const thread = lastThread();
  await thread.shows("Not looked at");
  await thread.shows("Fired again, and resolved.");
  expect([roots().length, model.requests.length, thread.messages().length]).toEqual([4, 4, 4]);

  expect(await send("firing", names)).toBe("flagged");
  setDate(Date.now() + 3_600_000);
  expect(await send("firing", names)).toBe("started");
  await until(() => model.requests.length === 5);
  await send("resolved", names);
  expect([await send("firing", names), roots().length]).toEqual(["started", 5]);
});

it("keeps every new alert named, and says when its runbook waits for a card", async () => {
  const files = { "runbooks/fix.yaml": "steps: [{ name: Fix, do: Fix it }]" };
  const { model, send, lastThread } = await alerting({ runbook: "fix" }, { files });
  model.script(() => ({ calls: [shell("touch fixed")] }));
  await send("firing", ["Cpu"]);
  const thread = lastThread();
  await thread.card("Approve");
  await send("firing", ["Cpu", "DatabaseDown"]);
  await send("firing", ["Cpu", "DatabaseDown", "DiskFull"]);
  await thread.shows("New while a card was open: DatabaseDown, DiskFull.");

  model.script(() => "Done.");
  await thread.click("Approve");
  await thread.ended(2);
  await send("firing", ["Cpu", "DatabaseDown", "DiskFull", "NodeDown"]);
  await thread.shows("New: NodeDown.");
  expect(thread.text()).toContain("DatabaseDown, DiskFull");
});
