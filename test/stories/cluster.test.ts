import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { pino } from "pino";
import { describe, expect, it, onTestFinished, vi } from "vitest";
import { redisScheduler } from "../../src/scheduler/redis.ts";
import { cluster, leasesLapse, linesOf, readiness, scrape } from "../support/cluster.ts";
import { diskOf } from "../support/disk.ts";
import { newGate } from "../support/gate.ts";
import { freePort } from "../support/http.ts";
import { hasRedis, startRedis } from "../support/redis.ts";
import { callsThenSays, PLATFORMS, story } from "../support/story.ts";
import { endsRun, until } from "../support/thread.ts";
import { deploy, deployTool, UNTIL_GO } from "../support/tools.ts";

const append = (text: string) => ({ name: "shell", args: { command: `echo ${text} >> effects` } });
const sum = (numbers: number[]) => numbers.reduce((a, b) => a + b, 0);
const ONE_ALERT = { method: "POST", headers: { authorization: "Bearer a-long-enough-token" }, body: "{}" };

describe.skipIf(!hasRedis).each(PLATFORMS)("gateways on %s", (platform) => {
  it("keeps a standby off the platform until the active one dies, and runs go on in between", async () => {
    const { add, chat, model, mention } = await cluster(platform);
    const gate = newGate();
    model.script(() => ({ text: ["The first half, ", gate.wait, "and the second."] }));
    const first = await add("gateway");
    const [second, worker] = await Promise.all([add("gateway"), add("worker")]);
    expect(await readiness(first.url, "?active")).toMatchObject({ code: 200, status: "ready", gateway: "active" });
    expect(await readiness(second.url)).toMatchObject({ code: 200, status: "standby" });
    expect(await readiness(second.url, "?active")).toMatchObject({ code: 503 });
    const thread = mention("Tell me.");
    await thread.shows("The first half");
    expect(chat.connections).toBe(1);

    await first.kill();
    const missed = mention("And me?");
    gate.open();
    await worker.logs("run ended");
    expect(chat.connections).toBe(1);

    await Promise.all([thread.shows("and the second."), missed.shows("and the second.")]);
    expect([thread.count("The first half"), missed.count("The first half")]).toEqual([1, 1]);
    expect(await readiness(second.url)).toMatchObject({ code: 200, gateway: "active" });
  });

  it("makes up for nothing once the operator has marked the store as restored", async () => {
    const { add, bot, model, mention } = await cluster(platform);
    const [first] = await Promise.all([add("gateway"), add("worker")]);
    await mention("First.").ended();
    await first.kill();
    const before = mention("Perhaps answered.", { deliver: false });
    const { dataDir } = diskOf(bot);
    mkdirSync(dataDir, { recursive: true });
    writeFileSync(join(dataDir, "restored"), "");

    const second = await add("gateway");
    await second.logs("restored from a backup");
    const missed = mention("Missed.", { deliver: false });
    await missed.ended();
    expect([before.messages(), model.requests.length]).toEqual([[], 2]);
  });

  it("silences a frozen gateway that wakes up replaced, and keeps it as the standby", async () => {
    const { add, chat, model, mention } = await cluster(platform);
    const gate = newGate();
    model.script(() => ({ text: ["Old words, ", gate.wait, "new words."] }));
    const first = await add("gateway");
    const [second] = await Promise.all([add("gateway"), add("worker")]);
    const thread = mention("Tell me.");
    await thread.shows("Old words");
    first.freeze();
    await second.logs("this is the active gateway");
    gate.open();
    await thread.ended();

    const frames = thread.messages().map(({ history }) => history.length);
    first.thaw();
    await first.logs("standing by");
    // Slack went on sending some events to the frozen one's socket.
    expect(chat.violations.splice(0).filter((violation) => !violation.includes("not acknowledged"))).toEqual([]);
    await mention("Still there?").ended();
    expect(thread.messages().map(({ history }) => history.length)).toEqual(frames);
    expect(await readiness(first.url)).toMatchObject({ status: "standby" });

    expect(await second.kill("SIGTERM")).toBe(0);
    await until(() => chat.connections === 3);
    const last = mention("And now?");
    await last.ended();
    expect(last.messages()).toHaveLength(1);
    expect(model.requests).toHaveLength(3);
  });

  it.each(platform === "slack" ? (["stop", "freeze"] as const) : (["stop"] as const))(
    "stays connected and says what it did not accept while Redis is out (%s)",
    async (fault) => {
      const { add, redis, chat, model, mention } = await cluster(platform);
      const gate = newGate();
      model.script(() => ({ text: ["Begun, ", gate.wait, "finished."] }));
      const active = await add("gateway");
      const [standby, worker] = await Promise.all([add("gateway"), add("worker")]);
      const running = mention("Take your time.");
      await running.shows("Begun");

      await redis[fault]();
      const lapsed = leasesLapse();
      gate.open();
      for (const { url } of [active, standby, worker]) {
        expect(await readiness(url)).toMatchObject({ code: 503, status: "failing" });
        expect((await fetch(`${url}/healthz`)).status).toBe(200);
      }
      expect(await scrape(active.url)).toMatchObject({ gateway_active: 1 });
      await lapsed;
      await mention("Anybody?").shows("not accepted");

      await (fault === "stop" ? redis.start() : redis.thaw());
      await running.shows("finished.");
      await active.logs("has its lease again");
      await mention("Again.").shows("finished.");
      await expect.poll(() => readiness(worker.url)).toMatchObject({ code: 200 });
      expect(running.count("Begun")).toBe(1);
      expect(model.requests).toHaveLength(2);
      expect(chat.connections).toBe(1);
    },
  );
});

describe.skipIf(!hasRedis)("a cluster", () => {
  it("gives back a permit that a frozen Redis granted after the asker had given up", async () => {
    const redis = await startRedis();
    onTestFinished(redis.close);
    const { limiter, close } = await redisScheduler(redis.url, { log: pino({ enabled: false }) });
    onTestFinished(close);
    const take = () => limiter.tryAcquire("leader", { concurrent: 1 });
    redis.freeze();
    await expect(take()).rejects.toThrow("did not answer");
    redis.thaw();
    const firstAnswer = await until(() => take().then((permit) => ({ permit })));
    expect(firstAnswer.permit).toBeDefined();
  });

  it("runs `start` twice, and fires each schedule and webhook once", async () => {
    const { add, chat, model } = await cluster("slack", {
      config: ({ chat }) => ({
        triggers: {
          tick: { cron: "*/2 * * * * *", channel: chat.channels[0], prompt: "Tick." },
          alerts: { webhook: { token: "a-long-enough-token" }, channel: chat.channels[1], prompt: "Triage." },
        },
      }),
    });
    const both = [await add("start"), await add("start")];
    const answers = await Promise.all(both.map(({ url }) => fetch(`${url}/hooks/alerts`, ONE_ALERT)));
    expect(answers.map(({ status }) => status)).toEqual([202, 503]);
    const ticks = () => chat.messages.filter(({ text }) => text.includes("⏰"));
    await until(() => ticks().length >= 3 && model.requests.some(({ prompt }) => prompt.includes("Triage.")));
    expect(model.requests.filter(({ prompt }) => prompt.includes("Triage."))).toHaveLength(1);
    expect(chat.connections).toBe(1);

    await both[0].kill("SIGTERM");
    const atHandOver = ticks().length;
    await until(() => ticks().length > atHandOver);
    // A Slack message's id is its time in seconds. However late a firing is, the next one is in a later period.
    const periods = ticks().map(({ id }) => Math.floor(Number(id) / 2));
    expect(periods).toEqual([...new Set(periods)]);
  });

  it("moves a worker to the next port, needs no chat token for it, and has it say when it lacks the volume", async () => {
    const { add, bot, chat, mention } = await cluster("slack");
    const port = await freePort();
    // biome-ignore lint/suspicious/noTemplateCurlyInString: the config's own syntax
    bot.configure({ http: { port }, slack: { botToken: "${BOT_TOKEN}" } });
    await add("gateway", { env: { BOT_TOKEN: chat.config.botToken } });
    const worker = await add("worker");
    expect(worker.port).toBeGreaterThan(port);
    await mention("Hello").shows("OK.");
    expect(worker.stderr).toContain(`Port ${port} is in use`);
    expect(worker.stderr).not.toContain("workspace");

    mkdirSync(join(bot.folder, "unmounted"));
    const config = readFileSync(join(bot.folder, "threadhand.yaml"), "utf8");
    writeFileSync(join(bot.folder, "stray.yaml"), config.replace("./work", "./unmounted"));
    const stray = await add("worker", { flags: ["--config", "stray.yaml"] });
    expect(stray.stderr).toContain("does not see the shared workspace volume");
  });

  it("does not move a gateway that takes webhooks, unless it is given a port", async () => {
    const { add, bot, chat } = await cluster("slack");
    const port = await freePort();
    const alerts = { webhook: { token: "a-long-enough-token" }, channel: chat.channels[0], prompt: "Triage." };
    bot.configure({ http: { port }, triggers: { alerts } });
    await add("worker");
    expect(await bot.cli("gateway")).toMatchObject({ code: 1, stderr: expect.stringContaining("--port") });
    expect(await bot.cli("gateway", "--port", "x")).toMatchObject({
      code: 1,
      stderr: expect.stringContaining("65535"),
    });
    expect((await add("gateway", { flags: ["--port", "0"] })).port).not.toBe(port);
  });

  it("stops each run on whichever worker has it", async () => {
    const { add, model, mention } = await cluster("slack");
    model.script(() => ({ text: "Going on", end: "hang" }));
    await Promise.all([add("gateway"), add("worker"), add("worker")]);
    const threads = [1, 2, 3, 4].map((n) => mention(`Task ${n}`, { channel: n }));
    await until(() => model.requests.length === 4);
    for (const [index, thread] of threads.entries()) {
      thread.stop();
      await thread.shows("Stopped");
      await expect.poll(() => model.requests.filter(({ aborted }) => aborted)).toHaveLength(index + 1);
    }
  });

  it("lets a frozen worker that wakes up neither record nor start anything", async () => {
    const { add, bot, model, mention } = await cluster("slack", { config: { defaults: { mode: "bypass" } } });
    const gate = newGate();
    model.script(({ results }) => {
      if (model.requests.length === 1) return { text: [gate.wait, "Stale."], calls: [append("stale")] };
      return results.length ? "Done." : { calls: [append("fresh")] };
    });
    const [, frozen] = await Promise.all([add("gateway"), add("worker")]);
    const thread = mention("Do it.");
    await until(() => model.requests.length === 1);
    frozen.freeze();
    gate.open();
    await add("worker");
    await thread.shows("Done.");

    frozen.thaw();
    await frozen.logs("Another runner has taken over");
    expect(await frozen.kill("SIGTERM")).toBe(0);
    expect(bot.file("effects")).toBe("fresh\n");
    expect(thread.text()).not.toContain("Stale.");
    expect(model.requests).toHaveLength(3);
    expect((await bot.cli("cost", "--json")).stdout.trim().split("\n")).toHaveLength(3);
  });

  it("holds a tool's lock and a model's limit across workers", async () => {
    const script = "echo in >> effects; sleep 0.1; echo out >> effects";
    const { add, bot, model, mention } = await cluster("slack", {
      config: {
        models: { main: { concurrency: 2 } },
        tools: { deploy: { description: "Deploy", run: ["sh", "-c", script], lock: "deploy" } },
        defaults: { allow: ["deploy"] },
      },
    });
    let [open, most] = [0, 0];
    let gate = newGate();
    model.script(async (request) => {
      most = Math.max(most, ++open);
      await gate.wait();
      open--;
      return callsThenSays([{ name: "deploy" }])(request);
    });
    const [, ...workers] = await Promise.all([add("gateway"), add("worker"), add("worker")]);
    const busy = () => workers.filter((worker) => linesOf(worker).some(({ msg }) => msg === "run ended"));
    let asked = 0;
    while (busy().length < 2) {
      gate = newGate();
      const threads = Array.from({ length: 10 }, (_, channel) => mention("Deploy.", { channel }));
      await expect.poll(() => [open, threads.filter((thread) => thread.count("rate limit")).length]).toEqual([2, 8]);
      gate.open();
      await Promise.all(threads.map((thread) => thread.shows("Done.")));
      asked += 10;
    }
    expect(bot.file("effects") ?? bot.file("../effects")).toBe("in\nout\n".repeat(asked));
    expect(most).toBe(2);
  });

  it("runs a locked command to its end through a Redis outage, and gives nobody else the lock meanwhile", async () => {
    const { add, bot, redis, model, mention } = await cluster("slack", {
      config: ({ folder }) => ({
        tools: deployTool(folder, { lock: "deploy" }, `${UNTIL_GO}; echo "$1 ended" >> deploys.log`),
        defaults: { allow: ["deploy"] },
      }),
    });
    model.script((request) => callsThenSays([deploy(request.prompt.slice(-3))])(request));
    const processes = await Promise.all([add("gateway"), add("worker"), add("worker")]);
    const holder = mention("Deploy api");
    await until(() => bot.file("began") !== undefined);
    const before = mention("Deploy web", { channel: 1 });
    await before.shows("Waiting for the lock");

    await redis.stop();
    await leasesLapse();
    await redis.start();
    for (const { url } of processes) await expect.poll(() => readiness(url)).toMatchObject({ code: 200 });
    const after = mention("Deploy web", { channel: 2 });
    await after.shows("Waiting for the lock");
    expect(bot.file("deploys.log")).toBe("api\n");

    bot.write("go", "");
    await Promise.all([holder, before, after].map((thread) => thread.ended()));
    expect(bot.file("deploys.log")).toBe(`api\napi ended\n${"web\nweb ended\n".repeat(2)}`);
  });

  it("keeps a budget that two workers spend together", async () => {
    const { add, bot, model, mention } = await cluster("slack", {
      config: { models: { main: { maxOutputTokens: 1000 } }, budget: { daily: 0.1 } },
    });
    model.script(() => ({ text: "Paid for.", usage: { input: 1000, output: 1000 }, paceMs: 50 }));
    await Promise.all([add("gateway"), add("worker"), add("worker")]);
    const threads = Array.from({ length: 10 }, (_, channel) => mention("Spend.", { channel }));
    await until(() => threads.every((each) => each.controls().includes("Allow more") || each.messages().some(endsRun)));

    const rows = (await bot.cli("cost", "--json")).stdout.trim().split("\n");
    expect(rows).toHaveLength(model.requests.length);
    expect(rows.length).toBeGreaterThan(2);
    expect(sum(rows.map((row) => JSON.parse(row).usd))).toBeLessThanOrEqual(0.1);
  });

  it("takes a click on a card that was parked before the migration", async () => {
    const { add, bot, redis, model, mention } = await cluster("slack");
    model.script(callsThenSays([append("once")]));
    bot.configure({ redis: undefined });
    const alone = await add("start");
    const thread = mention("Do it.");
    await thread.card("Approve");
    await alone.kill("SIGTERM");

    expect(await bot.cli("migrate", "--to", redis.url)).toMatchObject({ code: 0 });
    bot.configure({ redis: redis.url });
    await Promise.all([add("gateway"), add("worker")]);
    await thread.click("Approve");
    await thread.shows("Done.");
    await thread.shows("Approved by ana");
    expect(bot.file("effects")).toBe("once\n");
    expect((await bot.cli("cost", "--json")).stdout.trim().split("\n")).toHaveLength(2);
    expect(await bot.cli("audit", "verify")).toMatchObject({ code: 0 });
  });
});

it("makes no model call for a runner that was replaced while it reserved the money", async () => {
  const { bot, chat, model, mention } = await story("slack");
  const { store, sessions } = bot.app;
  const createAll = store.createAll.bind(store);
  let replaced = false;
  vi.spyOn(store, "createAll").mockImplementation(async (entries) => {
    if (entries[0][0].startsWith("ledger:") && !replaced) {
      replaced = true;
      const session = await sessions.find({ channel: chat.channels[0], thread: thread.root.id });
      await session.append("another.1", () => ({ events: [{ type: "run.resumed", crashed: true }] }));
    }
    return createAll(entries);
  });
  const thread = mention("Hello");
  await thread.ended();
  expect(replaced).toBe(true);
  expect(model.requests).toHaveLength(1);
  expect(thread.text()).toContain("$0.0006");
});
