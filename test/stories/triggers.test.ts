import { mkdirSync, rmSync, writeFileSync } from "node:fs";
import { connect } from "node:net";
import { join } from "node:path";
import { describe, expect, it, onTestFinished } from "vitest";
import { markAsBackup } from "../../src/store/restore.ts";
import { setDate } from "../support/clock.ts";
import { diskOf } from "../support/disk.ts";
import { callsThenSays, PLATFORMS, story } from "../support/story.ts";
import { threadOf, until } from "../support/thread.ts";
import { rootsIn, TOKEN, withWebhook } from "../support/webhook.ts";

const alert = (changes = {}, hosts = ["db-3"]) => ({
  groupKey: '{}:{alertname="DiskFull"}',
  status: "firing",
  commonLabels: { alertname: "DiskFull" },
  commonAnnotations: { summary: "Disk at 97% <!channel> @everyone" },
  alerts: hosts.map((host) => ({
    status: "firing",
    labels: { host },
    annotations: {},
    startsAt: "2026-11-18T09:00:00Z",
  })),
  ...changes,
});

describe.each(PLATFORMS)("a webhook on %s", (platform) => {
  it("makes one thread and one run of forty repeats, and a new one after it resolves", async () => {
    const { bot, chat, model, post, roots } = await withWebhook(platform);
    const burst = () => Promise.all(Array.from({ length: 20 }, () => post(alert())));
    expect((await burst()).map(({ status }) => status)).toEqual(Array(20).fill(202));
    const thread = threadOf(chat, roots()[0]);
    await thread.ended();
    await bot.restart();
    await burst();
    expect(model.requests).toHaveLength(1);
    await post(alert({}, ["db-3", "db-4"]));
    await thread.ended(2);
    await post(alert({ status: "resolved" }));
    await thread.shows("Resolved.");

    expect(roots().map(({ text }) => text)).toEqual([expect.stringContaining("DiskFull")]);
    await thread.shows("(2 alerts)");
    expect(model.requests).toHaveLength(2);
    expect(model.requests[0].prompt).toMatch(/<data[^>]*>[^<]*groupKey.*db-3.*<\/data>.*Triage this alert/s);
    expect(chat.pings).toEqual([]);

    await post(alert());
    await threadOf(chat, roots()[1]).shows("OK.");
  });
});

describe("a webhook", () => {
  it("refuses what it should, and says why", async () => {
    const { model, post, roots } = await withWebhook("slack");
    const answers = await Promise.all([
      post({}, { token: "wrong" }),
      post({}, { name: "constructor" }),
      post("not json"),
      post({ big: "x".repeat(1_100_000) }),
      post(alert({ status: "resolved" })),
    ]);
    expect(answers.map(({ status }) => status)).toEqual([401, 404, 400, 413, 202]);
    expect(await answers[3].text()).toContain("limits.webhookKb");
    expect([roots(), model.requests]).toEqual([[], []]);
  });

  it("takes a delivery on the connection of one that it refused", async () => {
    const { bot } = await withWebhook("slack");
    const socket = connect(Number(new URL(bot.url).port), "127.0.0.1");
    onTestFinished(() => void socket.destroy());
    let heard = "";
    socket.on("data", (data) => {
      heard += data;
    });
    const big = "x".repeat(3_000_000);
    const statuses = () => [...heard.matchAll(/HTTP\/1\.1 (\d+)/g)].map(([, status]) => Number(status));
    for (const [sent, [token, rest]] of [
      [TOKEN, `content-length: ${big.length}\r\n\r\n${big}`],
      [TOKEN, `transfer-encoding: chunked\r\n\r\n${big.length.toString(16)}\r\n${big}\r\n0\r\n\r\n`],
      [TOKEN, "content-length: 2\r\n\r\n{}"],
    ].entries()) {
      socket.write(`POST /hooks/alerts HTTP/1.1\r\nhost: 127.0.0.1\r\nauthorization: Bearer ${token}\r\n${rest}`);
      await until(() => statuses().length > sent || socket.closed);
    }
    expect(statuses()).toEqual([413, 413, 202]);
  });

  it("takes Grafana's PUT and Basic password, and names the thread by the title", async () => {
    const { bot, roots } = await withWebhook("slack");
    const put = async (password, body) => {
      const headers = { authorization: `Basic ${btoa(`grafana:${password}`)}` };
      return (await fetch(`${bot.url}/hooks/alerts`, { method: "PUT", headers, body: JSON.stringify(body) })).status;
    };
    expect(await put("wrong", {})).toBe(401);
    expect(await put(TOKEN, { groupKey: "a", title: "Queue is stuck" })).toBe(202);
    expect(await put(TOKEN, { groupKey: "b", message: "Cache is cold" })).toBe(202);
    expect(await put(TOKEN, alert({ title: "FIRING DiskFull on db-3" }))).toBe(202);
    expect(roots().map(({ text }) => text.split(": ")[1])).toEqual([
      "Queue is stuck",
      "Cache is cold",
      "FIRING DiskFull on db-3",
    ]);
  });

  it("answers a busy trigger's Alertmanager with a status that it retries", async () => {
    const { bot, post } = await withWebhook("slack", undefined, { start: false });
    bot.configure({ limits: { runsPerPersonPerMinute: 1 } });
    await bot.start();
    expect((await post({ n: 1 })).status).toBe(202);
    expect([(await post(alert())).status, (await post({ n: 2 })).status]).toEqual([503, 429]);
  });

  it("takes any JSON, knows it again in another key order, and forgets it after a day", async () => {
    const { post, roots } = await withWebhook("slack");
    for (const body of ['{"a":1,"b":2}', '{ "b": 2, "a": 1 }', "[1]"]) await post(body);
    expect(roots()).toHaveLength(2);

    setDate(Date.now() + 25 * 3_600_000);
    await post("[1]");
    expect(roots()).toHaveLength(3);
  });

  it("tells apart alerts that differ only in a long id, or have an empty groupKey", async () => {
    const { post, roots } = await withWebhook("slack");
    for (const n of [1, 2]) {
      await post(`{"id": 123456789012345678${n}}`);
      await post({ groupKey: "", n });
    }
    expect(roots()).toHaveLength(4);
  });

  it("names an alert that still fires when another of its group ends, and tells of an end after a day", async () => {
    const { chat, post, roots } = await withWebhook("slack");
    const member = (host, status) => ({ status, labels: { host }, annotations: { summary: `${host} is full` } });
    for (const status of ["firing", "resolved"])
      await post(alert({ commonAnnotations: {}, alerts: [member("db-1", status), member("db-2", "firing")] }));
    const thread = threadOf(chat, roots()[0]);
    await thread.shows("Updated: DiskFull: db-2 is full (1 alert)");

    setDate(Date.now() + 25 * 3_600_000);
    expect(await (await post(alert({ status: "resolved" }))).json()).toMatchObject({ result: "resolved" });
  });

  it("shows an alert whose runbook is broken, and starts it once mended unless the alert is over", async () => {
    const { bot, chat, model, post, roots } = await withWebhook("slack", { runbook: "fix" });
    for (const groupKey of ["lasting", "lasting", "brief"]) expect((await post(alert({ groupKey }))).status).toBe(503);
    const [lasting, brief] = roots().map((root) => threadOf(chat, root));
    await lasting.shows("The runbook could not start.");

    mkdirSync(join(bot.folder, "runbooks"));
    writeFileSync(join(bot.folder, "runbooks/fix.yaml"), "steps: [{ name: Fix, do: Fix it }]");
    await post(alert({ groupKey: "brief", status: "resolved" }));
    await post(alert({ groupKey: "lasting" }));
    await Promise.all([brief.shows("Resolved."), lasting.shows("Completed")]);
    rmSync(join(bot.folder, "runbooks"), { recursive: true });
    expect((await post(alert({ groupKey: "lasting" }))).status).toBe(202);
    expect([roots().length, model.requests.length, lasting.count("could not start")]).toEqual([2, 1, 1]);
  });

  it("saves a long payload whole", async () => {
    const { bot, chat, model, post, roots } = await withWebhook("slack");
    await post({ log: "x".repeat(50_000), last: "the end" });
    await threadOf(chat, roots()[0]).shows("OK.");
    expect(bot.file(/attachments\/\S+\.json/.exec(model.requests[0].prompt)[0])).toContain("the end");
  });

  it("opens one thread when the first post landed but failed", async () => {
    const { chat, post, roots } = await withWebhook("slack");
    chat.fail({ on: "post", with: "landed" });
    expect((await post(alert())).status).toBe(202);
    expect(roots()).toHaveLength(1);
  });

  it("starts a runbook whose cards wait for people", async () => {
    const files = { "runbooks/fix.yaml": "inputs: { service: {} }\nsteps:\n- { name: Fix, do: 'Fix {{service}}.' }" };
    const { bot, chat, model, post, roots } = await withWebhook(
      "slack",
      { runbook: "fix", inputs: { service: "api" } },
      { files },
    );
    model.script(callsThenSays([{ name: "shell", args: { command: "touch fixed" } }]));
    await post({ text: "approved: true" });
    const thread = threadOf(chat, roots()[0]);
    await thread.card("Approve");
    expect(bot.file("fixed")).toBeUndefined();
    expect(model.requests[0].prompt).toMatch(/approved: true.*Fix api\./s);
    await thread.click("Approve");
    await thread.shows("Completed");
    expect(bot.file("fixed")).toBe("");
  });
});

describe("a cron trigger", () => {
  it("fires once across restarts and a clock set back, and replays no backlog, nor anything after a restore", async () => {
    setDate(Date.parse("2027-01-04T07:00:00Z"));
    const { bot, chat, model } = await story("slack", {
      config: ({ chat }) => ({
        triggers: {
          standup: { cron: "0 9 * * *", timezone: "Europe/Berlin", channel: chat.channels[0], prompt: "Sum up." },
        },
      }),
    });
    const restartAt = async (time) => {
      await expect.poll(() => bot.app.scheduler.queue("cron").depth()).toBe(0);
      await bot.stop();
      setDate(Date.parse(time));
      await bot.start();
      await expect.poll(() => bot.app.scheduler.queue("cron").depth()).toBe(0);
      return rootsIn(chat).length;
    };
    expect(await restartAt("2027-01-04T08:01:00Z")).toBe(1);
    await threadOf(chat, rootsIn(chat)[0]).ended();
    expect(await restartAt("2027-01-04T07:59:59Z")).toBe(1);
    expect(await restartAt("2027-01-04T08:02:00Z")).toBe(1);
    expect(await restartAt("2027-01-09T12:00:00Z")).toBe(1);
    expect(await restartAt("2027-01-10T08:00:01Z")).toBe(2);
    await until(() => model.requests.length === 2);
    expect(await restartAt("2027-01-13T08:02:00Z")).toBe(3);
    // The bot that a backup came from may have made this firing.
    await markAsBackup(diskOf(bot).dataDir);
    expect(await restartAt("2027-01-14T08:02:00Z")).toBe(3);
    expect(await restartAt("2027-01-15T08:02:00Z")).toBe(4);
  });
});

describe("/schedule", () => {
  it("adds with approval, fires, lists and removes", async () => {
    const { chat, model, mention } = await story("slack");
    const thread = mention("/schedule add “*/2 * * * * *” europe/berlin Check the queue", { user: "dee" });
    expect((await thread.card("Approve")).text).toContain("*/2 * * * * * (europe/berlin)");
    thread.say("/schedule", { user: "dee" });
    await thread.shows("Nothing is scheduled");
    await thread.click("Approve");
    const [, id] = /Added schedule (\w+)/.exec((await thread.shows("Added schedule")).text);

    await threadOf(chat, await until(() => rootsIn(chat)[0])).shows("OK.");
    expect(model.requests[0].prompt).toBe("dee: Check the queue");
    expect(model.requests[0].tools).not.toContain("schedule_add");
    await mention("/schedule list").shows(id);
    await mention("/schedule", { channel: 1 }).shows("Nothing is scheduled");
    await mention(`/schedule remove ${id}`, { user: "cy" }).shows("Only its author or an approver");
    await mention(`/schedule remove ${id}`, { user: "dee" }).shows("Removed schedule");
    await mention("/schedule").shows("Nothing is scheduled");
  });

  it("says in its thread that the author may no longer use the bot", async () => {
    const { bot, chat, model, mention } = await story("slack");
    const thread = mention('/schedule add "* * * * * *" Check the queue', { user: "dee" });
    await thread.click("Approve");
    await thread.shows("Added schedule");
    bot.configure({ defaults: { users: [chat.users.ana] } });
    await bot.restart();
    const refusals = () => chat.messages.filter(({ text }) => text.includes("Not started for dee")).length;
    await until(refusals);
    const [asked, refused] = [model.requests.length, refusals()];
    await until(() => refusals() > refused);
    expect(model.requests).toHaveLength(asked);
  });

  it("explains a schedule that it cannot read", async () => {
    const { mention } = await story("slack");
    await mention('/schedule add "every day" Say hi').shows("That is not a schedule");
    await mention("/schedule add 0 9 * * 1-5").shows("Say what to do");
    await mention("/schedule add @daily /run release").shows("not a command");
    await mention('/schedule add "0 9 * * *" CET Say hi').shows("not a clear time zone");
  });
});
