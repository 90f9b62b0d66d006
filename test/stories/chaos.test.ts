import { describe, expect, it, vi } from "vitest";
import { cluster, readiness, scrape } from "../support/cluster.ts";
import { hasRedis } from "../support/redis.ts";
import { endsRun, until } from "../support/thread.ts";

// Slack allows 50 edits a minute, so settling 200 cards there takes five minutes.
const PLATFORM = process.env.CHAOS === "slack" ? "slack" : "discord";
const WAVES = 5;
const PER_WAVE = 40;
const PEOPLE = ["ana", "ben", "cy", "dee"] as const;
const USD_PER_CALL = 0.0006;

const rowsOf = ({ stdout }: { stdout: string }) =>
  stdout
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line));

describe.skipIf(!hasRedis)("a gateway, its standby and three workers", () => {
  it("finish 200 threads with approvals through kills, a freeze, a failover and a Redis restart", async () => {
    const { add, redis, bot, chat, model, mention } = await cluster(PLATFORM, {
      config: { limits: { runsPerPersonPerMinute: 1000 } },
    });
    model.script(({ prompt, results }) => {
      const task = /task-\d+/.exec(prompt)?.[0];
      if (!results.length) return { calls: [{ name: "shell", args: { command: `echo ${task} >> effects` } }] };
      const verdict = /outcome unknown/i.test(results[0]) ? "Unsure" : "Did";
      return { text: `${verdict} ${task}, and that is the whole answer.`, paceMs: 100, chunkSize: 8 };
    });
    const gateway = await add("gateway");
    const [standby, ...workers] = await Promise.all([add("gateway"), add("worker"), add("worker"), add("worker")]);
    const effects = () => bot.file("effects")?.trim().split("\n") ?? [];
    const threads: ReturnType<typeof mention>[] = [];
    const timeout = 300_000;

    // People do what the bot tells them: they repeat a request that was not accepted, and click a card that stays open.
    let connected = true;
    const repeated = new Map<number, number>();
    const clicks = new Map<string, { at: number; waitMs: number }>();
    // This process is also the platform and the model, so a look at the screens is one pass, or it starves them.
    function screens() {
      const byThread = new Map(threads.map(({ root }) => [root.id, [] as typeof chat.messages]));
      for (const message of chat.messages) {
        if (message.author === "self" && !message.deleted && !message.privateTo)
          byThread.get(message.thread)?.push(message);
      }
      return [...byThread.values()];
    }
    const people = setInterval(() => {
      for (const [n, messages] of connected ? screens().entries() : []) {
        const refusals = messages.filter(({ text }) => text.includes("not accepted")).length;
        if (refusals > (repeated.get(n) ?? 0)) threads[n].say(`Do task-${n}.`, { user: PEOPLE[n % 4] });
        repeated.set(n, refusals);
        const card = messages.find(({ controls }) => controls.includes("Approve"));
        const last = clicks.get(card?.id) ?? { at: 0, waitMs: 2500 };
        if (!card || Date.now() - last.at < last.waitMs) continue;
        clicks.set(card.id, { at: Date.now(), waitMs: last.waitMs * 2 });
        void chat.click(card, "Approve", "ben");
      }
    }, 250);

    /** Resolves while its threads are in every state: unread, thinking, on a card, in a tool and answering. */
    async function wave() {
      const first = threads.length;
      const ask = (n: number) => threads.push(mention(`Do task-${n}.`, { user: PEOPLE[n % 4], channel: n % 10 }));
      while (threads.length < first + PER_WAVE - 10) ask(threads.length);
      await expect
        .poll(() => effects().filter((task) => +task.slice(5) >= first).length, { timeout, interval: 100 })
        .toBeGreaterThan(2);
      while (threads.length < first + PER_WAVE) ask(threads.length);
    }
    const unfinished = () =>
      screens().flatMap((messages, n) => {
        const text = messages.map((message) => message.text).join("\n");
        const settled = messages.every(({ controls }) => !controls.length);
        return settled && text.includes("whole answer.") && messages.some(endsRun) ? [] : `${n}: ${text}`;
      });

    // Unlike a matcher, this builds no diff each time that it looks.
    const finished = () =>
      vi
        .waitUntil(() => !unfinished().length, { timeout, interval: 500 })
        .catch(() => expect(unfinished()).toEqual([]));

    try {
      await wave();
      await workers[0].kill();
      workers[0] = await add("worker");

      await wave();
      workers[1].freeze();
      await finished();

      await wave();
      workers[1].thaw();
      connected = false;
      await gateway.kill();
      await until(() => chat.connections === 2);
      connected = true;

      await wave();
      await redis.stop();
      await expect.poll(() => readiness(standby.url)).toMatchObject({ code: 503 });
      await redis.start();

      await wave();
      await workers[2].kill();
      await finished();
      const idle = { 'queue_depth{queue="run"}': 0, 'queue_depth{queue="paint"}': 0 };
      await expect.poll(() => scrape(standby.url), { timeout, interval: 250 }).toMatchObject(idle);
    } finally {
      clearInterval(people);
    }

    // How soon a starved machine acknowledges says nothing, and a killed gateway never does.
    expect(chat.violations.splice(0).filter((violation) => !violation.includes("not acknowledged"))).toEqual([]);
    expect(threads).toHaveLength(WAVES * PER_WAVE);
    const done = effects();
    for (const [n, thread] of threads.entries()) {
      const times = done.filter((task) => task === `task-${n}`).length;
      const seen = { answers: thread.count("whole answer"), cards: thread.count("Approved by"), times };
      // A worker that died in the middle of the command cannot know whether it ran, and must say so.
      const unsure = thread.count("Unsure") > 0;
      expect(seen, thread.text()).toEqual({ answers: 1, cards: 1, times: unsure ? Math.min(times, 1) : 1 });
    }

    const ledger = rowsOf(await bot.cli("cost", "--json"));
    expect(new Set(ledger.map(({ call }) => call)).size).toBe(ledger.length);
    for (const [n, thread] of threads.entries()) {
      const rows = ledger.filter((row) => row.thread === thread.root.id);
      const exact = rows.filter(({ estimated }) => !estimated);
      const billed = model.requests.filter(({ prompt }) => prompt.includes(`task-${n}.`));
      // Every call that the provider saw is entered; one that died with its worker, as an estimate.
      expect(rows.length, `task-${n}`).toBeGreaterThanOrEqual(billed.length);
      expect(exact.length).toBeGreaterThanOrEqual(2);
      expect(exact.length).toBeLessThanOrEqual(billed.filter(({ reported }) => reported).length);
      expect(exact.map(({ usd }) => usd)).toEqual(exact.map(() => USD_PER_CALL));
      const shown = Number(/\$([\d.]+)[^$]*$/.exec((await thread.shows("whole answer")).text)?.[1]);
      expect(shown, thread.text()).toBeCloseTo(
        rows.reduce((total, { usd }) => total + usd, 0),
        3.9,
      );
    }
    expect(await bot.cli("audit", "verify")).toMatchObject({ code: 0 });
    expect(bot.log()).toContain("Redis is back");
    expect([standby, workers[0], workers[1]].map(({ child }) => child.exitCode)).toEqual([null, null, null]);
  }, 900_000);
});
