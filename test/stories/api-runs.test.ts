import { execFile } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { describe, expect, it, onTestFinished } from "vitest";
import { parse } from "yaml";
import { openStore } from "../../src/store/open.ts";
import { apiConfig, CI, eventsIn, tokenClient, withApi } from "../support/api.ts";
import { cluster } from "../support/cluster.ts";
import { exampleIn } from "../support/manual.ts";
import { has } from "../support/programs.ts";
import { hasRedis } from "../support/redis.ts";
import { callsThenSays, PLATFORMS, story } from "../support/story.ts";
import { threadOf, until } from "../support/thread.ts";
import { shell, write } from "../support/tools.ts";
import { rootsIn, withWebhook } from "../support/webhook.ts";

const RELEASE = `
inputs:
  version: { pattern: '^\\d+\\.\\d+(\\.\\d+)?$' }
  channel: { default: stable }
steps:
  - name: Tag {{version}}
    tool: shell
    with: { command: "echo {{version}} >> tags" }
    verify: { run: grep -qx "$INPUT_VERSION" tags }
    signOff: true
`;
const files = { "runbooks/release.yaml": RELEASE };
const defaults = { allow: ["shell"], mode: "bypass" };

const firstThread = async (chat) => threadOf(chat, await until(() => rootsIn(chat)[0]));

describe.each(PLATFORMS)("on %s", (platform) => {
  it("runs a token's prompt in the channel, where only people can approve it", async () => {
    const { bot, chat, model, ci, other, as } = await withApi(platform);
    model.script(callsThenSays([write("a.md")]));
    const started = await ci.post("/runs", { channel: chat.channels[0], prompt: "Make a note, @everyone." });
    expect(started).toMatchObject({ status: 202, body: { text: "" } });
    const { id } = started.body;
    const thread = await firstThread(chat);
    expect(thread.root.text).toContain("From the ci token: Make a note");
    await thread.card("Approve");
    await until(() => chat.pings.length >= 2);
    expect(chat.pings).toHaveLength(2);

    await ci.reaches(id, "waiting");
    const { cards } = await ci.get("/cards");
    expect(cards).toMatchObject([{ run: id, channel: chat.channels[0], canDecide: false }]);
    expect((await ci.post(`/cards/${cards[0].id}/decision`, { approve: true })).status).toBe(403);
    expect((await other.get("/cards")).cards).toEqual([]);
    for (const path of [`/runs/${id}`, `/runs/${id}/events`, `/runs/${id}/timeline`, `/cards/${cards[0].id}`])
      expect((await other.call("GET", path)).status).toBe(404);
    expect((await other.post(`/runs/${id}/stop`)).status).toBe(404);
    expect(bot.file("a.md")).toBeUndefined();

    const stream = await ci.open("GET", `/runs/${id}/events`);
    await thread.click("Approve", "ben");
    const events = eventsIn(await stream.text());
    expect(bot.file("a.md")).toBe("hi");
    expect(events.map((event) => event.id)).toEqual(events.map((_, i) => i + 1));
    const statuses = events.flatMap(({ data }) => data.status ?? []);
    expect(statuses).toEqual(["queued", "running", "waiting", "running", "completed"]);
    expect(events.at(-1)?.data).toMatchObject({ id, text: "Done.", usd: 0.0012 });
    const resume = (last: number) => ci.call("GET", `/runs/${id}/events`, undefined, { "last-event-id": `${last}` });
    expect(eventsIn((await resume(3)).body)).toEqual(events.slice(3));
    expect((await resume(events.length)).status).toBe(204);
    expect(await ci.all(`/runs/${id}/timeline?limit=2`, "items")).toMatchObject([
      { type: "cost", usd: 0.0006, model: "test-model" },
      { type: "call", tool: "write_file", state: "ok" },
      { type: "card", card: { state: "approved", approvedBy: [{ name: "ben" }] } },
      { type: "cost" },
      { type: "text", text: "Done." },
    ]);

    model.script(() => "A note.");
    thread.say("And what did you write?");
    await thread.ended(2);
    const { runs } = await as("ana").get(`/threads/${started.body.thread}`);
    expect((await ci.get(`/threads/${started.body.thread}`)).runs).toMatchObject([{ id }]);
    expect((await ci.call("GET", `/runs/${runs[1].id}`)).status).toBe(404);
  });

  it("makes one thread and one run of a key, at whichever write the bot dies", async () => {
    const dataDir = mkdtempSync(join(tmpdir(), "threadhand-api-"));
    const disk = await openStore({ dataDir });
    onTestFinished(() => disk.close().then(() => rmSync(dataDir, { recursive: true })));
    let writesLeft = Number.POSITIVE_INFINITY;
    const dying =
      (name: "set" | "create" | "delete") =>
      async (key: string, ...rest: never[]) => {
        if (writesLeft <= 0 || (!/^(listed:)?index:|index/.test(key) && --writesLeft <= 0)) throw new Error("It died.");
        return Reflect.apply(disk[name], disk, [key, ...rest]);
      };
    const store = new Proxy(disk, {
      get: (_, name) =>
        name === "set" || name === "create" || name === "delete" ? dying(name) : disk[name].bind(disk),
    });
    const { bot, chat, ci } = await withApi(platform, { app: { store } });

    let deaths = 0;
    for (let accepted = false; !accepted; deaths++) {
      const request = { channel: chat.channels[0], prompt: `Request ${deaths}.` };
      const send = () => ci.post("/runs", request, { "idempotency-key": `key ${deaths}` });
      writesLeft = deaths + 1;
      accepted = (await send()).status === 202;
      await bot.stop();
      writesLeft = Number.POSITIVE_INFINITY;
      await bot.start();
      const [first, second] = await Promise.all([send(), send()]);
      expect([first.status, second.body.id]).toEqual([202, first.body.id]);
      await ci.reaches(first.body.id, "completed");
      expect(rootsIn(chat)).toHaveLength(deaths + 1);
      expect((await ci.get(`/threads/${first.body.thread}`)).runCount).toBe(1);
    }
    expect(deaths).toBeGreaterThan(7);
  });
});

it("turns bad requests away with their fix, before a thread opens", async () => {
  const { bot, chat, ci, other } = await withApi("slack", {
    files,
    config: ({ chat }) => ({
      limits: { messageChars: 50, runsPerPersonPerMinute: 1 },
      channels: { [chat.channels[1]]: { disable: ["release"] } },
    }),
  });
  const [channel, second, third] = chat.channels;
  const release = (inputs: object) => ({ channel, runbook: "release", inputs });
  const key = { "idempotency-key": "one" };
  for (const [body, status, detail] of [
    ["{", 400, "not valid JSON"],
    [{ channel }, 400, "either `prompt` or `runbook`"],
    [{ channel, promt: "Hi" }, 400, '"prompt"'],
    [{ channel: third, prompt: "Hi" }, 403, `Its channels are ${channel}, ${second}`],
    [{ channel, prompt: "x".repeat(51) }, 422, "50 characters"],
    [{ channel, prompt: "x".repeat(2 ** 20) }, 413, "1024 KB"],
    [{ channel, runbook: "../release" }, 422, "no runbook"],
    [{ ...release({ version: "1.0" }), channel: second }, 422, "runbook"],
    [release({}), 422, "release needs version"],
    [release({ version: "1; ls" }), 422, "version must"],
    [release({ version: "1.0", colour: "red" }), 422, 'no input "colour"'],
  ]) {
    expect(await ci.post("/runs", body, key)).toMatchObject({
      status,
      body: { detail: expect.stringContaining(detail) },
    });
  }
  expect((await ci.post("/runs", "{}", { "content-type": "text/plain" })).status).toBe(415);
  expect((await tokenClient(bot.url, "wrong").call("GET", "/runs")).status).toBe(401);
  expect((await ci.call("GET", "/nothing")).status).toBe(404);
  expect((await ci.call("DELETE", "/runs")).headers.get("allow")).toBe("POST, GET");
  expect((await ci.call("GET", "/runs?cursor=x")).status).toBe(400);
  expect(rootsIn(chat)).toEqual([]);

  const { body: run } = await ci.post("/runs", { channel, prompt: `Say ${CI}` }, key);
  expect(rootsIn(chat)[0].text).not.toContain(CI);
  expect((await ci.post("/runs", { channel, prompt: "Else" }, key)).status).toBe(422);
  expect((await ci.post("/runs", { prompt: `Say ${CI}`, channel }, key)).body.id).toBe(run.id);
  expect((await ci.post("/runs", { channel, prompt: "Else" })).status).toBe(429);
  expect((await other.post("/runs", { channel, prompt: "Else" }, key)).status).toBe(202);
  expect(rootsIn(chat)).toHaveLength(2);
});

it("stops a token's run, and goes on in its thread", async () => {
  const { bot, chat, model, ci, other } = await withApi("slack", { config: { defaults } });
  model.script(callsThenSays([shell("touch began; sleep 600")]));
  const [channel] = chat.channels;
  const { id, thread } = (await ci.post("/runs", { channel, prompt: "Wait." })).body;
  await until(() => bot.file("began") === "");
  expect((await ci.post(`/runs/${id}/stop`)).status).toBe(202);
  expect((await ci.reaches(id, "stopped")).text).toBe("Stopped by the ci token.");

  model.script(() => "Second.");
  expect((await other.post("/runs", { channel, thread, prompt: "Mine now." })).status).toBe(404);
  const next = (await ci.post("/runs", { channel, thread, prompt: "Again." })).body;
  expect(await ci.reaches(next.id, "completed")).toMatchObject({ thread, text: "Second." });
  await (await firstThread(chat)).shows("From the ci token: Again.");
  expect(rootsIn(chat)).toHaveLength(1);
});

it("starts a token's follow-up only while the token still has the channel", async () => {
  const { bot, chat, model, ci } = await withApi("slack");
  const followUp = callsThenSays([{ name: "follow_up", args: { after: "1s", prompt: "Look again." } }]);
  model.script((request) => (request.last.includes("Your follow-up") ? "All well." : followUp(request)));
  const ask = (channel: string) => ci.post("/runs", { channel, prompt: "Look later." });
  const { thread } = (await ask(chat.channels[0])).body;
  await (await firstThread(chat)).shows("All well.");
  expect((await ci.get(`/threads/${thread}`)).runCount).toBe(2);

  const { id } = (await ask(chat.channels[1])).body;
  bot.app.settings.api.tokens.ci.channels.pop();
  await threadOf(chat, rootsIn(chat)[1]).shows("no longer in the config");
  expect((await ci.call("GET", `/runs/${id}`)).status).toBe(404);
});

it("serves nothing under /v1 without the key", async () => {
  const { bot } = await story("slack");
  for (const path of ["openapi.json", "runs"]) expect((await fetch(`${bot.url}/v1/${path}`)).status).toBe(404);
});

it("fills a runbook's inputs from a webhook's body, through the same checks", async () => {
  const work = { runbook: "release", inputs: { version: "{{body.releases.0.tag}}", channel: "{{body.channel}}" } };
  const { bot, chat, post, roots } = await withWebhook("slack", work, { files, start: false });
  bot.configure({ defaults });
  await bot.start();
  const refused = await post({ releases: [{ tag: "1; touch bad" }] });
  expect([refused.status, await refused.text()]).toEqual([422, expect.stringContaining("version must")]);
  await threadOf(chat, roots()[0]).shows("could not start");

  expect((await post('{"releases": [{"tag": 1.10}]}')).status).toBe(202);
  await threadOf(chat, roots()[1]).card("Sign off");
  expect([bot.file("tags"), bot.file("bad")]).toEqual(["1.10\n", undefined]);
  await post({ releases: [] });
  await threadOf(chat, roots()[2]).shows("release needs version");
});

describe.runIf(await has("jq"))("the manual's CI job", () => {
  const [{ run: script }] = parse(exampleIn("api.md", "A CI job that waits for the result")).release.steps;
  const job = (cwd: string, variables: Record<string, string>) =>
    new Promise<{ ok: boolean; stdout: string }>((resolve) => {
      const env = { PATH: process.env.PATH, TOKEN: CI, KEY: "job/1", ...variables };
      const child = execFile("bash", ["-e", "-c", script], { cwd, env }, (error, stdout) =>
        resolve({ ok: !error, stdout }),
      );
      onTestFinished(() => void child.kill());
    });

  it("waits across a kill for the sign-off, and fails on a bad input or a rejection", async () => {
    const { bot, chat } = await withApi("slack", { process: true, files, config: { defaults } });
    const variables = { URL: bot.url, CHANNEL: chat.channels[0], VERSION: "1.4.0" };
    const waiting = job(bot.folder, variables);
    const thread = await firstThread(chat);
    await thread.card("Sign off");
    await bot.restart();
    await thread.click("Sign off");
    expect(await waiting).toEqual({ ok: true, stdout: expect.stringMatching(/^Started \S+: http.*\ncompleted: /) });
    expect((await job(bot.folder, variables)).ok).toBe(true);
    expect(bot.file("tags")).toBe("1.4.0\n");

    const bad = await job(bot.folder, { ...variables, KEY: "job/2", VERSION: "next" });
    expect(bad).toEqual({ ok: false, stdout: expect.stringContaining("version must") });
    const rejected = job(bot.folder, { ...variables, KEY: "job/3", VERSION: "1.5.0" });
    await threadOf(chat, await until(() => rootsIn(chat)[1])).click("Reject");
    expect(await rejected).toEqual({ ok: false, stdout: expect.stringMatching(/\n(failed|stopped): /) });
  });
});

it.runIf(hasRedis)("keeps a key and a stream's ids when another gateway takes over", async () => {
  const { bot, chat, model, add } = await cluster("discord", { config: ({ chat }) => ({ api: apiConfig(chat) }) });
  model.script(callsThenSays([write("a.md")]));
  const first = await add("gateway");
  const [standby] = await Promise.all([add("gateway"), add("worker")]);
  const [ci, later] = [tokenClient(first.url), tokenClient(standby.url)];
  const request = [{ channel: chat.channels[0], prompt: "Make a note." }, { "idempotency-key": "one" }] as const;
  expect((await later.post("/runs", ...request)).status).toBe(503);
  const { id } = (await ci.post("/runs", ...request)).body;
  const thread = await firstThread(chat);
  await thread.card("Approve");
  const stream = await later.open("GET", `/runs/${id}/events`, undefined, { "last-event-id": "2" });

  await first.kill();
  expect((await later.post("/runs", ...request)).body.id).toBe(id);
  await standby.logs("this is the active gateway");
  await thread.click("Approve");
  const events = eventsIn(await stream.text());
  expect([events[0].id, events.at(-1)?.data.status]).toEqual([3, "completed"]);
  expect([bot.file("a.md"), rootsIn(chat).length]).toEqual(["hi", 1]);
});
