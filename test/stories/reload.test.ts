import { mkdirSync, readFileSync, renameSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { hostname } from "node:os";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { everything, odd } from "../agent/tools/mcp-support.ts";
import { cluster, linesOf, scrape } from "../support/cluster.ts";
import { newGate } from "../support/gate.ts";
import { toldPrivately } from "../support/private-messages.ts";
import { callsThenSays, PLATFORMS, story } from "../support/story.ts";
import { until } from "../support/thread.ts";
import { deploy, deployTool, shell, UNTIL_GO, write } from "../support/tools.ts";

type Bot = Awaited<ReturnType<typeof story>>["bot"];

const reloadsOf = (running: { stderr: string }) => linesOf(running).filter(({ msg }) => msg === "config reloaded");
const statusOf = async (bot: Bot) => JSON.parse((await bot.cli("status", "--json")).stdout);

async function changesIn(bot: Bot) {
  const lines = (await bot.cli("audit", "--json")).stdout.trim().split("\n");
  return lines.map((line) => JSON.parse(line)).filter(({ tool }) => tool === "config.reload");
}

describe.each(PLATFORMS)("on %s", (platform) => {
  it("takes a new approver during a deploy, which finishes on the same socket", async () => {
    const { bot, chat, model, mention } = await story(platform, {
      process: true,
      config: ({ folder }) => ({ tools: deployTool(folder, {}, UNTIL_GO) }),
    });
    model.script((request) =>
      callsThenSays([request.prompt.includes("Deploy") ? deploy() : write("note.md")])(request),
    );
    const deploying = mention("Deploy api.");
    await deploying.click("Approve");
    await until(() => bot.file("began") !== undefined);
    const waiting = mention("Make a note.");
    await waiting.click("Approve", "dee");
    await toldPrivately(chat, "dee", "not allowed");
    expect(await statusOf(bot)).toMatchObject({
      runs: [
        { status: "running", tools: ["deploy"], title: "Deploy api." },
        { status: "waiting", tools: [] },
      ],
      cards: [{ kind: "approval", title: expect.stringContaining("note.md") }],
    });

    bot.configure({ defaults: { approvers: [chat.users.ana, chat.users.dee] } });
    await until(() => reloadsOf(bot.process).length);
    await waiting.click("Approve", "dee");
    await waiting.ended();
    expect(bot.file("note.md")).toBe("hi");

    bot.write("go", "");
    await deploying.shows("Done.");
    expect(bot.file("deploys.log")).toBe("api\n");
    expect(deploying.text()).not.toContain("unknown");
    expect(chat.connections).toBe(1);
    expect(await changesIn(bot)).toMatchObject([{ outcome: "applied", args: { keys: ["defaults.approvers"] } }]);
    expect((await bot.cli("audit", "verify")).code).toBe(0);
  });
});

describe("a running process", () => {
  it("follows SIGHUP and each way to save a file, and keeps the old config while the new one is wrong", async () => {
    const { bot, model, mention } = await story("slack", {
      process: true,
      files: { ".env": "MODEL_KEY=sk-loopback-model-key\n" },
      // biome-ignore lint/suspicious/noTemplateCurlyInString: the config's own syntax
      config: { defaults: { maxSteps: 10 }, models: { main: { apiKey: "${MODEL_KEY}" } } },
    });
    const at = (name: string) => join(bot.folder, name);
    const [file, first] = [at("threadhand.yaml"), readFileSync(at("threadhand.yaml"), "utf8")];
    const withSteps = (steps: unknown) => first.replace('"maxSteps": 10', `"maxSteps": ${steps}`);
    const logs = (text: string) =>
      until(
        () => bot.log().includes(text),
        () => `${text} in ${bot.log()}`,
      );
    async function reloadsAfter(save: () => void) {
      const before = reloadsOf(bot.process).length;
      save();
      return (await until(() => reloadsOf(bot.process)[before])).keys;
    }

    bot.process.child.kill("SIGHUP");
    await logs("config unchanged");

    writeFileSync(file, "");
    await logs("is empty");
    writeFileSync(file, withSteps('"many", "deny": ["write_file"]'));
    await logs("defaults.maxSteps");
    expect(bot.log()).toMatch(/The config was refused.*threadhand\.yaml:\d+ defaults\.maxSteps/);
    expect(await scrape(bot.url)).toMatchObject({ 'config_not_applied{reason="refused"}': 1 });
    model.script(callsThenSays([write("note.md")]));
    await mention("Make a note.").card("Approve");

    const renamed = await reloadsAfter(() => {
      writeFileSync(at("new"), withSteps(11));
      renameSync(at("new"), file);
    });
    expect(renamed).toEqual(["defaults.maxSteps"]);
    expect(await scrape(bot.url)).toMatchObject({ 'config_not_applied{reason="refused"}': 0 });

    // This is how a kubelet replaces the files of a ConfigMap.
    function mount(folder: string, text: string) {
      mkdirSync(at(folder));
      writeFileSync(at(`${folder}/threadhand.yaml`), text);
      symlinkSync(folder, at("..data_tmp"));
      renameSync(at("..data_tmp"), at("..data"));
    }
    await reloadsAfter(() => {
      mount("..1", withSteps(12));
      rmSync(file);
      symlinkSync("..data/threadhand.yaml", file);
    });
    await reloadsAfter(() => mount("..2", withSteps(13)));

    expect(await reloadsAfter(() => writeFileSync(at(".env"), "MODEL_KEY=sk-rotated-model-key\n"))).toEqual([
      "models.main.apiKey",
    ]);
    const changes = await changesIn(bot);
    expect(changes.map(({ outcome }) => outcome)).toEqual(["refused", "refused", ...Array(4).fill("applied")]);
    expect(JSON.stringify(changes) + bot.log()).not.toContain("model-key");
  });

  it("holds a tightened rule for the next call of a run, even one that was waiting for its lock", async () => {
    const { bot, model, mention } = await story("slack", {
      config: ({ folder }) => ({
        tools: deployTool(folder, { lock: "deploy" }, UNTIL_GO),
        defaults: { mode: "bypass" },
      }),
    });
    model.script((request) =>
      callsThenSays(request.prompt.includes("api") ? [deploy(), write("after.md")] : [deploy("web")])(request),
    );
    const first = mention("Deploy api.");
    await until(() => bot.file("began") !== undefined);
    const second = mention("Deploy web.");
    await second.shows("lock");

    bot.configure({ defaults: { deny: ["write_file"], ask: [], gates: [{ rule: "deploy", approvals: 2 }] } });
    await bot.reload();
    bot.write("go", "");
    await first.shows("Done.");
    await second.card("Approve");
    expect([bot.file("deploys.log"), bot.file("after.md")]).toEqual(["api\n", undefined]);
  });

  it("lets an answer that is under way end at its own price, and makes the next call with the new model and tools", async () => {
    const { bot, model, mention } = await story("slack", { config: { defaults: { mode: "bypass" } } });
    const gate = newGate();
    const usage = { input: 1000, output: 0 };
    model.script(({ results }) =>
      results.length ? { text: "Done.", usage } : { text: ["Deploying.", gate.wait], calls: [deploy()], usage },
    );
    const thread = mention("Deploy api.");
    await until(() => model.requests.length);

    bot.configure({ tools: deployTool(bot.folder), models: { main: { model: "newer", price: { input: 30 } } } });
    await bot.reload();
    gate.open();
    expect((await thread.ended()).text).toContain("$0.033");
    expect(model.requests.map(({ body, aborted }) => [body.model, aborted])).toEqual([
      ["test-model", false],
      ["newer", false],
    ]);
    expect(bot.file("deploys.log")).toBe("api\n");
  });

  it("redacts a new secret from then on, and the one that it replaced as before", async () => {
    const secrets = ["first-secret-4711", "second-secret-0815"];
    const keyed = (key: string) => ({ models: { spare: { provider: "openai", model: "gpt-5", apiKey: key } } });
    const { bot, model, mention } = await story("slack", {
      config: keyed(secrets[0]),
      files: { "work/notes": secrets.join(" and ") },
    });
    bot.configure(keyed(secrets[1]));
    await bot.reload();
    model.script(callsThenSays([shell("cat notes")], `They are ${secrets.join(" and ")}.`));
    await mention("What is in it?").shows("They are [redacted] and [redacted].");
    expect(model.requests.at(-1).results[0]).toContain("[redacted] and [redacted]");
  });

  it("applies nothing of a config that only the worker finds fault with", async () => {
    const { bot, chat, mention } = await story("slack");
    bot.configure({
      budget: { daily: 1 },
      models: { main: { price: undefined } },
      defaults: { users: [chat.users.ben] },
    });
    expect(await bot.reload()).toBeUndefined();
    expect(bot.log()).toContain("whose price is unknown");
    expect((await mention("Hello").ended()).text).toContain("$");
  });

  it("names the keys that need a restart, and refuses a config whose other keys depend on them", async () => {
    const { bot, chat, mention } = await story("slack");
    bot.configure({ timezone: "Asia/Tokyo", http: { port: 1 }, limits: { messageChars: 10 } });
    expect(await bot.reload()).toMatchObject({ keys: ["limits.messageChars"], needRestart: ["http.port", "timezone"] });
    expect(bot.log()).toContain("A restart is needed to change http.port, timezone.");
    expect(await scrape(bot.url)).toMatchObject({ 'config_not_applied{reason="restart"}': 1 });
    mention("More than ten characters");
    await until(() => chat.messages.some(({ text }) => text.includes("too long")));

    bot.configure({
      web: true,
      triggers: { tick: { cron: "0 9 * * *", channel: "web:general", prompt: "Look." } },
      limits: undefined,
    });
    expect(await bot.reload()).toBeUndefined();
    expect(bot.log()).toMatch(/Only a restart can change .*web.*triggers\.tick/);
    await mention("Hello").shows("OK.");
  });

  it("gains and loses webhooks, schedules and the API", async () => {
    const { bot, chat } = await story("slack");
    const [channel, token] = [chat.channels[0], "a-token-that-is-long-enough-for-both"];
    const headers = { authorization: `Bearer ${token}` };
    const answers = async () => [
      (await fetch(`${bot.url}/hooks/alerts`, { method: "POST", headers, body: "{}" })).status,
      (await fetch(`${bot.url}/v1/runs`, { headers })).status,
    ];
    expect(await answers()).toEqual([404, 404]);

    const triggers = {
      alerts: { webhook: { token }, channel, prompt: "Triage." },
      tick: { cron: "* * * * * *", channel, prompt: "Look." },
    };
    bot.configure({ triggers, api: { tokens: { ci: { token: `${token}-too`, channels: [channel] } } } });
    await bot.reload();
    expect(await answers()).toEqual([202, 401]);
    await until(() => chat.messages.some(({ text }) => text.includes("tick: Look.")));

    bot.configure({ triggers: undefined, api: { tokens: { ci: { token } } } });
    await bot.reload();
    expect(await answers()).toEqual([404, 200]);
    bot.configure({ api: undefined });
    await bot.reload();
    expect(await answers()).toEqual([404, 404]);
  });

  it.each(["daily", "perRun"])("lets a run go on that waits at a %s budget which is then raised", async (cap) => {
    const { bot, mention } = await story("slack", { config: { defaults: { budget: { [cap]: 0.0001 } } } });
    const thread = mention("Hello");
    await thread.card("Allow more");
    bot.configure({ defaults: { budget: { [cap]: 5 } } });
    await bot.reload();
    await thread.shows("OK.");
    await thread.shows("in the config");
  });

  it("lets a call to an MCP server end although the server has left the config", async () => {
    const { bot, chat, model, mention } = await story("slack", {
      config: { mcp: { all: everything }, defaults: { mode: "bypass" } },
    });
    const name = "all__trigger-long-running-operation";
    model.script(callsThenSays([{ name, args: { duration: 4, steps: 1 } }]));
    const thread = mention("Take your time.");
    await until(() => model.requests.length);
    const { state } = await bot.app.sessions.find({ channel: chat.channels[0], thread: thread.root.id });
    await until(() => [...state.calls.values()].some(({ startedAt }) => startedAt));
    bot.configure({ mcp: undefined });
    await bot.reload();
    await thread.shows("Done.");
    expect(model.requests.at(-1).results[0]).toContain("operation completed");
    expect(model.requests.at(-1).tools).not.toContain(name);
  });

  it("gives no tools to an agent that has left the config", async () => {
    const agents = { reader: { description: "Reads", prompt: "You only read.", tools: ["read_file"] } };
    const { bot, model, mention } = await story("slack", { config: { agents, defaults: { mode: "bypass" } } });
    const gate = newGate();
    const delegates = callsThenSays([{ name: "delegate", args: { agent: "reader", task: "Look." } }]);
    model.script((request) =>
      request.system.includes("You only read.")
        ? { text: ["Writing.", gate.wait], calls: [write("a.md")] }
        : delegates(request),
    );
    const thread = mention("Have it read.");
    await until(() => model.requests.length === 2);
    bot.configure({ agents: undefined });
    await bot.reload();
    gate.open();
    await thread.shows("Done.");
    expect(model.requests.at(-1).results[0]).toContain('There is no agent "reader"');
    expect(bot.file("a.md")).toBeUndefined();
  });

  it("starts a new MCP server, keeps one that is unchanged, and ends one that has gone", async () => {
    const { bot, model, mention } = await story("slack", { config: { mcp: { kept: odd, gone: odd } } });
    const started = () =>
      Array.from(readFileSync(join(bot.folder, "heard"), "utf8").matchAll(/^start (\d+)/gm), ([, pid]) => +pid);
    const isAlive = (pid: number) => {
      try {
        return process.kill(pid, 0);
      } catch {
        return false;
      }
    };
    await mention("Hello").ended();
    const before = started().filter(isAlive);
    expect(before).toHaveLength(2);

    bot.configure({ mcp: { gone: undefined, added: odd } });
    await bot.reload();
    await mention("Hello again").ended();
    const servers = model.requests.at(-1).tools.flatMap((name) => /^(\w+?)__/.exec(name)?.[1] ?? []);
    expect(new Set(servers)).toEqual(new Set(["kept", "added"]));
    await expect.poll(() => before.filter(isAlive)).toHaveLength(1);
    expect(started().filter(isAlive)).toHaveLength(2);
  });
});

it("has a worker follow a change for the run that it drives, and `status` sees that run on Redis", async () => {
  const { add, bot, model, mention } = await cluster("slack", { config: { defaults: { mode: "bypass" } } });
  const gateway = await add("gateway");
  model.script(callsThenSays([shell(UNTIL_GO), write("after.md")]));
  const thread = mention("Work.");
  await until(() => thread.root.reactions.length);
  expect((await statusOf(bot)).runs).toMatchObject([{ status: "queued" }]);
  const worker = await add("worker");
  await until(() => bot.file("began") !== undefined);

  bot.configure({ defaults: { deny: ["write_file"] } });
  gateway.child.kill("SIGHUP");
  await worker.logs("config reloaded");
  bot.write("go", "");
  await thread.shows("Done.");
  expect(bot.file("after.md")).toBeUndefined();
  expect((await changesIn(bot)).map(({ args }) => args.process.role).sort()).toEqual(["gateway", "worker"]);

  bot.configure({ budget: { daily: 1 }, models: { main: { price: undefined } } });
  await gateway.logs(`Process ${worker.child.pid} on ${hostname()} refused this config`);
});
