import { existsSync, readdirSync, readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { bareId } from "../../src/base/place.ts";
import { answered, CI, withApi } from "../support/api.ts";
import { audited } from "../support/audit.ts";
import type { DiscordServer } from "../support/discord/server.ts";
import type { SlackServer } from "../support/slack/server.ts";
import { callsThenSays, PLATFORMS } from "../support/story.ts";
import { until } from "../support/thread.ts";
import { write } from "../support/tools.ts";

const titles = (items) => items.map(({ title }) => title).sort();

describe.each(PLATFORMS)("on %s", (platform) => {
  it("gives a signed-in person their rights in chat, and one vote", async () => {
    const { bot, model, mention, as } = await withApi(platform, { config: { defaults: { approvals: 2 } } });
    model.script(callsThenSays([write("a.md")]));
    const thread = mention("Make a note.", { user: "dee" });
    await thread.click("Approve", "ana");
    await thread.shows("1 of 2");
    const [card] = (await as("ben").get("/cards")).cards;
    expect(card).toMatchObject({ canDecide: true, code: { text: expect.stringContaining("+hi") } });
    expect((await as("ana").get("/cards")).cards).toMatchObject([{ canDecide: false }]);

    const decide = (user, body: object = { approve: true }) => as(user).post(`/cards/${card.id}/decision`, body);
    expect(await decide("ana")).toMatchObject({ status: 409, body: { detail: expect.stringContaining("already") } });
    expect((await decide("cy")).status).toBe(403);
    expect((await decide("ben", { text: "yes" })).status).toBe(422);
    expect((await decide("ben", {})).status).toBe(400);
    expect(bot.file("a.md")).toBeUndefined();
    expect(await decide("ben")).toMatchObject({ status: 200, body: { state: "approved", controls: [] } });
    await thread.shows("Approved by ana, ben");
    await thread.ended();
    expect(bot.file("a.md")).toBe("hi");
    expect((await decide("ben", { approve: false })).status).toBe(409);
    expect(await as("ana").get(`/cards/${card.id}`)).toMatchObject({ state: "approved" });

    await audited(bot, 4);
    const records = await as("ana").all("/audit?limit=1", "records");
    expect(records.map(({ outcome }) => outcome)).toEqual(["ok", "approved", "approve refused", "approved"]);
    expect((await as("ana").get("/audit?user=cy&outcome=approve+refused&since=1h")).records).toHaveLength(1);
    expect((await as("ana").get("/audit?until=1h")).records).toEqual([]);
    expect((await as("ana").call("GET", "/audit?since=soon")).status).toBe(400);
    expect((await as("ana").get("/audit/export?tool=write_file")).trim().split("\n")).toHaveLength(5);
  });

  it("shows nobody a direct message or a private place that is not theirs", async () => {
    const { bot, chat, model, mention, as, ci } = await withApi(platform, {
      config: ({ chat }) => ({
        budget: { monthly: 50 },
        channels: { [chat.channels[0]]: { budget: { daily: 5 } } },
      }),
    });
    model.script(callsThenSays([write("a.md")]));
    const hidden = [mention("Direct salary", { user: "ben", channel: "ben" })];
    const members = [bareId(chat.users.ben)];
    if (platform === "discord") {
      const { id } = chat.say("Hi", { mention: false });
      hidden.push(mention("Private salary", { user: "ben", thread: id, private: true }));
      (chat as DiscordServer).getChannel(id).members = members;
    } else {
      const [slack, id] = [chat as SlackServer, bareId(chat.channels[1])];
      Object.assign(slack.channelCache.get(id), { is_private: true });
      slack.members.set(id, members);
      hidden.push(mention("Private salary", { user: "ben", channel: 1 }));
    }
    const threads = [mention("Public salary"), ...hidden];
    await Promise.all(threads.map((thread) => thread.card("Approve")));
    const [ana, ben] = [as("ana"), as("ben")];
    const own = await until(async () => {
      const { cards } = await ben.get("/cards");
      return cards.length === threads.length && cards.filter(({ requester }) => requester.name === "ben");
    });
    expect((await ana.get("/cards")).cards).toHaveLength(1);
    for (const { id, run, thread, channel } of own) {
      for (const path of [`/cards/${id}`, `/runs/${run}`, `/runs/${run}/events`, `/threads/${thread}`])
        expect((await ana.call("GET", path)).status).toBe(404);
      expect((await ana.post(`/cards/${id}/decision`, { approve: true })).status).toBe(404);
      expect((await ana.post(`/runs/${run}/stop`)).status).toBe(404);
      expect([403, 404]).toContain((await ana.post("/runs", { channel, thread, prompt: "Hi" })).status);
      expect((await ben.post(`/cards/${id}/decision`, { approve: true })).status).toBe(200);
    }
    await Promise.all(hidden.map((thread) => thread.ended()));
    await audited(bot, 2 * hidden.length);

    for (const list of ["runs", "threads"]) {
      expect(titles((await ana.get(`/${list}?query=salary`))[list])).toEqual(["Public salary"]);
      expect(await ben.all(`/${list}?query=salary&limit=1`, list)).toHaveLength(threads.length);
      expect((await ci.get(`/${list}`))[list]).toEqual([]);
    }
    expect(titles((await ben.get("/runs?status=waiting")).runs)).toEqual(["Public salary"]);
    expect((await ben.get("/runs?status=completed")).runs).toHaveLength(hidden.length);
    expect((await ben.get("/audit")).records).toHaveLength(2 * hidden.length);
    for (const caller of [ana, ci]) {
      expect((await caller.get("/audit")).records).toEqual([]);
      expect(await caller.get("/audit/export?format=jsonl")).toBe("");
    }
    expect((await ana.get("/channels")).channels.filter(({ direct }) => direct)).toEqual([]);

    // A private thread's spend counts for its channel, as in /cost.
    const usd = platform === "discord" ? 0.0018 : 0.0006;
    const cost = await ana.get("/cost?days=2");
    expect(cost).toMatchObject({
      total: { usd },
      elsewhere: { usd: platform === "discord" ? 0.0012 : 0.0024 },
      channels: [{ id: chat.channels[0], name: expect.not.stringContaining(":"), daily: [0, usd] }],
      models: [{ id: "test-model", usd }],
      budgets: [
        { scope: "bot", limitUsd: 50 },
        { scope: "channel", span: "daily", limitUsd: 5, spentUsd: usd },
      ],
    });
    expect((await ben.get("/cost")).total.usd).toBe(0.003);
    const ofMember = await as("dee").get("/cost?period=today");
    expect([ofMember.elsewhere, ofMember.budgets.length]).toEqual([undefined, 1]);
    expect(await ci.get("/cost")).toMatchObject({ total: { usd: 0 }, people: [], models: [], budgets: [] });
  });
});

it("lets an approval channel's readers decide a direct message's card, but not read its run", async () => {
  const { bot, chat, model, mention, as } = await withApi("slack", {
    config: ({ chat }) => ({ defaults: { approvalChannel: chat.channels[3] } }),
  });
  model.script(callsThenSays([write("a.md")]));
  const thread = mention("Make a note.", { user: "dee", channel: "dee" });
  const card = await until(async () => (await as("ana").get("/cards")).cards[0]);
  expect(card.link).toContain(chat.channels[3].split(":")[1]);
  expect((await as("ana").call("GET", `/runs/${card.run}`)).status).toBe(404);
  expect((await as("ana").post(`/cards/${card.id}/decision`, { approve: true })).status).toBe(200);
  await thread.ended();
  expect(bot.file("a.md")).toBe("hi");
});

it("says when the audit trail's chain is broken", async () => {
  const { bot, model, mention, as, ci } = await withApi("slack", { config: { defaults: { mode: "bypass" } } });
  model.script(callsThenSays([write("a.md")]));
  await mention("Make a note.").ended();
  const [{ hash }] = await audited(bot, 1);
  const verdict = (client = as("ana")) => until(async () => (await client.get("/audit/chain")).checked);
  expect(await verdict()).toMatchObject({ intact: true });
  expect(await as("ana").get("/audit/chain")).toMatchObject({ entries: 1, hash });
  expect((await ci.call("GET", "/audit/chain")).status).toBe(403);
  await bot.app.store.set("audit:0", { ...(await bot.app.store.get("audit:0")), records: [] });
  expect(await verdict()).toMatchObject({ intact: false, problem: expect.stringContaining("Entry 0") });
});

describe("runbooks", () => {
  const PLAIN = "steps:\n  - { name: Look, do: Look around. }\n";
  const CHECKED = "steps:\n  - { name: Look, do: Look around., verify: { run: touch ran } }\n";

  it("are written only by an approver, in their own folder, and each change is audited", async () => {
    const { bot, as, ci } = await withApi("slack", { files: { "elsewhere.yaml": PLAIN } });
    const [ana, folder] = [as("ana"), join(bot.folder, "runbooks")];
    const create = (caller, name: string, source = CHECKED) => caller.post("/runbooks", { name, source });
    expect((await create(ci, "look")).status).toBe(403);
    expect((await create(as("cy"), "look")).status).toBe(403);
    for (const name of ["../threadhand", ".hidden", "a/b", "a.yaml", ""])
      expect((await create(ana, name)).status).toBe(422);
    expect((await create(ana, "look", "steps:\n  - name: Look\n")).body.detail).toMatch(/^look.yaml:2 /);
    expect((await create(ana, "look", `${PLAIN}description: ${CI}`)).body.detail).toContain("secret");
    expect(existsSync(folder)).toBe(false);

    const { status, body: created } = await create(ana, "look");
    expect([status, (await create(ana, "look")).status]).toEqual([201, 409]);
    expect(await ci.get("/runbooks")).toEqual({ runbooks: [created] });
    expect((await ci.get("/runbooks/look")).source).toBeUndefined();
    expect((await ana.get("/runbooks/look")).source).toBe(CHECKED);
    expect((await ci.post("/runbooks/check", { source: "steps: []" })).body).toMatchObject({ valid: false });
    const change = (name: string, version?: string) => ana.call("PUT", `/runbooks/${name}`, { source: PLAIN, version });
    expect((await change("look", created.version)).status).toBe(200);
    expect((await change("look", created.version)).status).toBe(409);
    expect(readFileSync(join(folder, "look.yaml"), "utf8")).toBe(PLAIN);
    expect((await change("..%2Felsewhere")).status).toBe(404);
    symlinkSync("../elsewhere.yaml", join(folder, "linked.yaml"));
    expect((await change("linked")).status).toBe(409);
    expect((await ana.call("DELETE", "/runbooks/look")).status).toBe(200);
    expect(readdirSync(folder)).toEqual(["linked.yaml"]);

    const { records } = await ana.get("/audit?outcome=started&user=ana");
    expect(records.map(({ tool, args }) => [tool, args])).toEqual([
      ["runbook.delete", { name: "look", before: PLAIN }],
      ["runbook.change", { name: "look", before: CHECKED, after: PLAIN }],
      ["runbook.create", { name: "look", after: CHECKED }],
    ]);
    expect((await as("cy").get("/audit")).records).toEqual([]);
    expect(await bot.app.audit.verify()).toMatchObject({ intact: true, records: 6 });
  });

  it("give their writer no more than they could decide alone, wherever they can run", async () => {
    const { bot, chat, as } = await withApi("slack", {
      start: false,
      files: { "runbooks/checked.yaml": CHECKED },
    });
    const { users, channels } = chat;
    const all = ["two", "other", "gate", "deny", "self", "mode"];
    const only = (name: string) => ["checked", "signed", ...all].filter((each) => each !== name);
    bot.configure({
      triggers: { nightly: { cron: "0 3 1 1 *", channel: channels[5], runbook: "nightly" } },
      channels: {
        [channels[1]]: { gates: [{ rule: "write_file", approvals: 2 }], disable: [...only(""), "nightly"] },
        [channels[7]]: { approvals: 2, disable: only("two").slice(1) },
        [channels[2]]: { approvers: [users.ben], disable: only("other") },
        [channels[3]]: { gates: [{ rule: "shell(terraform *)", approvers: [users.cy] }], disable: only("gate") },
        [channels[4]]: { deny: ["read_file(.env)"], disable: only("deny") },
        [channels[5]]: { selfApproval: false, disable: only("self") },
        [channels[6]]: { mode: "read-only", disable: only("mode") },
      },
    });
    await bot.start();
    const ana = as("ana");
    for (const name of all) {
      expect(await ana.post("/runbooks", { name, source: CHECKED }), name).toMatchObject({ status: 403 });
      expect((await ana.post("/runbooks", { name, source: PLAIN })).status).toBe(201);
    }
    for (const name of ["nightly", "by-token"])
      expect((await ana.post("/runbooks", { name, source: PLAIN })).body.detail).toContain("approve your own steps");
    expect((await as("ben").call("PUT", "/runbooks/other", { source: CHECKED })).status).toBe(200);
    const change = async (name: string, source: string) =>
      (await ana.call("PUT", `/runbooks/${name}`, { source })).status;
    expect(await change("checked", `${CHECKED}description: The same check.`)).toBe(200);
    expect(await change("checked", `${CHECKED}inputs: { host: {} }`)).toBe(403);

    const signed = `steps:\n  - { name: Look, do: Look., signOff: { approvers: ["${users.ben}"] } }\n`;
    expect((await ana.post("/runbooks", { name: "signed", source: signed })).status).toBe(201);
    expect(await change("signed", PLAIN)).toBe(403);
    expect((await ana.call("DELETE", "/runbooks/signed")).status).toBe(403);
    expect((await as("ben").call("DELETE", "/runbooks/signed")).status).toBe(200);
    expect((await ana.get("/audit?outcome=refused")).records).toHaveLength(all.length + 5);
  });
});

it("has every operation of the OpenAPI document answer as it says", async () => {
  const { chat, model, as } = await withApi("slack");
  model.script(callsThenSays([write("a.md")]));
  answered.clear();
  const ana = as("ana");
  const { id, thread, requester } = (await ana.post("/runs", { channel: chat.channels[0], prompt: "Note." })).body;
  expect(requester.id).toBe(chat.users.ana);
  const [card] = (await ana.reaches(id, "waiting")).openCards;
  for (const path of ["/cards", `/cards/${card}`, "/runs", "/threads", `/threads/${thread}`, "/channels", "/cost"])
    await ana.get(path);
  await ana.post(`/cards/${card}/decision`, { approve: false, reason: "No." });
  await ana.post(`/runs/${id}/stop`);
  const runbook = { source: "steps: [{ wait: 1m }]" };
  await ana.post("/runbooks/check", runbook);
  await ana.post("/runbooks", { name: "a", ...runbook });
  for (const path of [
    "runbooks",
    "runbooks/a",
    "audit",
    "audit/export",
    "audit/chain",
    `runs/${id}/events`,
    `runs/${id}/timeline`,
  ])
    await ana.get(`/${path}`);
  await ana.call("PUT", "/runbooks/a", runbook);
  await ana.call("DELETE", "/runbooks/a");

  const { paths } = await (await ana.open("GET", "/openapi.json")).json();
  const operations = Object.values(paths).flatMap((methods) => Object.values(methods).map((each) => each.operationId));
  expect([...answered].sort()).toEqual(operations.sort());
});
