import { beforeEach, expect, it } from "vitest";
import { episodesIn } from "../../src/triggers/episodes.ts";
import { setDate } from "../support/clock.ts";
import { newGate } from "../support/gate.ts";
import { liftSlackPacing } from "../support/pacing.ts";
import { PLATFORMS } from "../support/story.ts";
import { threadOf, until } from "../support/thread.ts";
import { shell } from "../support/tools.ts";
import { withWebhook } from "../support/webhook.ts";

beforeEach(liftSlackPacing);

const member = (alertname, changes = {}) => ({
  status: "firing",
  labels: { alertname },
  annotations: {},
  startsAt: "2020-11-18T09:00:00Z",
  fingerprint: alertname,
  ...changes,
});
const nodes = (count) => Array.from({ length: count }, (_, n) => member(`Node${n}Down`));

/** A bot that has been sent the first delivery of a group. */
async function group(first, { platform = "slack", script = undefined, work = undefined, files = {} } = {}) {
  const world = await withWebhook(platform, work, { files });
  if (script) world.model.script(script);
  const send = async (alerts) => (await (await world.post({ groupKey: "g", status: "firing", alerts })).json()).result;
  await send(first);
  const thread = threadOf(world.chat, world.roots()[0]);
  /** Changes the stored episode. */
  const amend = async (changes) => {
    const episodes = episodesIn(world.bot.app.store);
    for await (const id of episodes.ids()) await episodes.set(id, { ...(await episodes.get(id)), ...changes });
  };
  return { ...world, send, thread, amend };
}

it("starts a run in the thread for a new alert or a new start, and none for a repeat or a return from silence", async () => {
  const wordy = member("CpuThrottled", { annotations: { runbook: "x".repeat(9000) } });
  const { bot, model, roots, send, thread } = await group([wordy]);
  await thread.ended(1);
  await bot.restart();
  expect(await send([{ ...wordy, startsAt: "2020-11-18T10:00:00.000+01:00" }])).toBe("repeat");
  expect(await send([wordy, member("DatabaseDown")])).toBe("started");
  await thread.ended(2);
  expect(JSON.stringify(model.requests[1].messages.slice(-2))).toMatch(/DatabaseDown.*Triage this alert/);

  expect(await send([wordy])).toBe("repeat");
  expect(await send([wordy, member("DatabaseDown")])).toBe("repeat");
  expect(await send([wordy, member("DatabaseDown", { startsAt: "2020-11-18T11:00:00Z" })])).toBe("started");
  await thread.ended(3);
  expect([roots().length, model.requests.length]).toEqual([1, 3]);
});

it.each(PLATFORMS)(
  "looks at a storm behind a card in two side runs, and tells the main run, on %s",
  async (platform) => {
    const gate = newGate();
    const script = ({ results }) =>
      results.length ? { text: [gate.wait, "Looked."] } : { calls: [shell("touch fixed")] };
    const { model, send, thread } = await group(nodes(1), { platform, script });
    await thread.card("Approve");
    const results = [await send(nodes(2))];
    await until(() => model.requests.length === 2);
    for (let count = 3; count <= 40; count++) results.push(await send(nodes(count)));
    expect(results).toEqual(["started", "started", ...Array(37).fill("queued")]);
    await thread.shows(/\(40 alerts\) · new: Node39Down · 39 updates/);
    expect(thread.count("Updated")).toBe(1);

    gate.open();
    await thread.ended(2);
    model.script(() => "Done.");
    await thread.click("Approve");
    await thread.shows("Done.");
    expect(model.requests).toHaveLength(4);
    for (const { prompt } of model.requests.slice(2)) expect(prompt).toMatch(/Node1Down.*Node20Down.*Node39Down/s);
  },
);

it("flags alerts past the hour's runs, and gives them a run at the first delivery after it", async () => {
  const { bot, model, send, thread } = await group(nodes(1));
  for (const count of [2, 3, 4]) {
    await thread.ended(count - 1);
    await send(nodes(count));
  }
  await thread.ended(4);
  expect(await send(nodes(5))).toBe("flagged");
  await bot.restart();
  expect(await send(nodes(6))).toBe("flagged");
  await thread.shows("Not looked at: Node4Down, Node5Down.");
  expect([thread.count("Not looked at"), model.requests.length]).toEqual([1, 4]);

  setDate(Date.now() + 3_600_000);
  expect(await send(nodes(6))).toBe("started");
  await thread.ended(5);
  expect(JSON.stringify(model.requests[4].messages.slice(-2))).toMatch(/Node4Down.*Node5Down/);
  await expect.poll(thread.text).not.toContain("Not looked at");
  expect(await send(nodes(6))).toBe("repeat");
});

it("records a thousand updates at most, and still looks at a new alert after them", async () => {
  const { bot, send, thread, amend } = await group(nodes(3));
  await thread.ended(1);
  await amend({ updates: 999 });
  await send(nodes(2));
  await thread.shows("1,000 updates, which is the limit");
  const session = await bot.app.sessions.open(
    (await bot.app.sessions.headers.ids()[Symbol.asyncIterator]().next()).value,
  );
  const inputs = session.state.seen.size;
  await send(nodes(1));
  await session.sync();
  expect(session.state.seen.size).toBe(inputs);
  expect(await send(nodes(4))).toBe("started");
  await thread.ended(2);
});

it("starts a runbook again for a new alert", async () => {
  const files = { "runbooks/fix.yaml": "steps: [{ name: Fix, do: Fix it }]" };
  const { model, send, thread } = await group(nodes(1), { work: { runbook: "fix" }, files });
  await thread.shows("Completed");
  await send([...nodes(1), member("DatabaseDown")]);
  await until(() => thread.count("Completed") === 2);
  expect(model.requests.at(-1).prompt).toContain("DatabaseDown");
});

it("goes by the start times where an earlier release kept no list of alerts", async () => {
  const { send, thread, amend } = await group(nodes(1));
  await thread.ended(1);
  await amend({ known: undefined });
  expect(await send(nodes(1))).toBe("repeat");
  await amend({ known: undefined });
  expect(await send([member("DatabaseDown", { startsAt: new Date(Date.now() + 1000).toISOString() })])).toBe("started");
});
