import { spawnSync } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { describe, expect, it, onTestFinished, vi } from "vitest";
import { packagePath } from "../../src/base/paths.ts";
import { openSqlite } from "../../src/store/sqlite.ts";
import { linesOf, readiness, scrape } from "../support/cluster.ts";
import { readBody, sendJson, serve } from "../support/http.ts";
import { loopbackProxy } from "../support/loopback-proxy.ts";
import { has } from "../support/programs.ts";
import { callsThenSays, story } from "../support/story.ts";

const WRITE = { name: "write_file", args: { path: "a.md", content: "private content" } };

const promtool = (args: string[], input = "") => spawnSync("promtool", args, { input, encoding: "utf8" });
const hasPromtool = await has("promtool");

async function approvedWrite(options?: Parameters<typeof story>[1]) {
  const world = await story("slack", options);
  world.model.script(callsThenSays([WRITE], "A private answer."));
  const thread = world.mention("A private request.");
  await thread.click("Approve", "ben");
  await thread.ended();
  return { ...world, thread };
}

async function collector(status = 200) {
  const bodies: { type?: string; path?: string; body: Buffer }[] = [];
  const server = await serve(async (request, response) => {
    bodies.push({ type: request.headers["content-type"], path: request.url, body: await readBody(request) });
    sendJson(response, status, {});
  });
  vi.stubEnv("OTEL_EXPORTER_OTLP_ENDPOINT", server.url);
  onTestFinished(async () => {
    vi.unstubAllEnvs();
    await server.close();
  });
  return bodies;
}

describe("health", () => {
  it("is red while the socket is down, and green again once it has reconnected", async () => {
    const { bot, chat } = await story("slack");
    expect(await readiness(bot.url)).toMatchObject({ code: 200, checks: { store: "ok", queue: "ok", slack: "ok" } });
    // Otherwise it is back within milliseconds.
    chat.api.refusals.set("apps.connections.open", Array(100).fill("service_unavailable"));
    chat.dropSocket();
    await expect.poll(() => readiness(bot.url)).toMatchObject({ code: 503, checks: { slack: "not connected" } });
    expect((await fetch(`${bot.url}/healthz`)).status).toBe(200);
    chat.api.refusals.clear();
    await expect.poll(() => readiness(bot.url)).toMatchObject({ code: 200 });
  });

  it("is red while the store refuses writes or hangs", async () => {
    const folder = mkdtempSync(join(tmpdir(), "threadhand-health-"));
    const store = openSqlite(join(folder, "store.db"));
    onTestFinished(async () => {
      await store.close();
      rmSync(folder, { recursive: true });
    });
    const { bot } = await story("discord", { app: { store }, config: { web: true } });
    const set = vi.spyOn(store, "set").mockRejectedValue(new Error("The disk is full"));
    expect(await readiness(bot.url)).toMatchObject({ code: 503, checks: { store: "The disk is full" } });
    set.mockReturnValue(new Promise(() => {}));
    expect(await readiness(bot.url)).toMatchObject({
      code: 503,
      checks: { store: "The store did not answer within 0.8 s" },
    });
    set.mockRestore();
    expect(await readiness(bot.url)).toMatchObject({ code: 200, checks: { discord: "ok", web: "ok" } });
  });
});

describe("/metrics", () => {
  it("counts a run's outcome, waits, latencies, tokens and dollars", async () => {
    const { bot } = await approvedWrite();
    await expect
      .poll(() => scrape(bot.url))
      .toMatchObject({
        'runs_total{outcome="completed"}': 1,
        'runs_total{outcome="failed"}': 0,
        first_text_seconds_count: 1,
        'approval_wait_seconds_count{result="approved"}': 1,
        'tool_calls_total{outcome="ok"}': 1,
        'tool_calls_total{outcome="unknown"}': 0,
        'tool_duration_seconds_count{tool="write_file"}': 1,
        'model_duration_seconds_count{model="test-model",outcome="ok"}': 2,
        'tokens_total{model="test-model",kind="input"}': 200,
        'tokens_total{model="test-model",kind="output"}': 40,
        'cost_dollars_total{model="test-model"}': 0.0012,
        'queue_depth{queue="run"}': 0,
        'pacer_backlog{platform="slack"}': 0,
        gateway_active: 1,
      });
    const text = await (await fetch(`${bot.url}/metrics`)).text();
    expect(text).not.toMatch(/_total gauge$/m);
    if (hasPromtool) expect(promtool(["check", "metrics"], text)).toMatchObject({ status: 0, stderr: "" });
  });

  it.skipIf(!hasPromtool)("has alerts that fire with no process up, and for a count that starts at 1", () => {
    const tests = packagePath("test/stories/prometheus-alerts.test.yaml");
    expect(promtool(["test", "rules", tests])).toMatchObject({ status: 0, stderr: "" });
  });

  it("counts 429s from the platform and the model, and takes no label from a tool that the model made up", async () => {
    const { bot, chat, model, mention } = await story("slack");
    chat.fail({ on: "post", with: { retryAfter: 1 } });
    const madeUp = callsThenSays([{ name: "made_up" }]);
    model.script((request) => (model.requests.length === 1 ? { status: 429, retryAfter: 0 } : madeUp(request)));
    await mention("Hello").shows("Done.");
    const figures = await scrape(bot.url);
    expect(figures).toMatchObject({ 'rate_limited_total{source="slack"}': 1, 'rate_limited_total{source="model"}': 1 });
    expect(Object.keys(figures).join()).not.toContain("made_up");
  });
});

describe("spans", () => {
  it("make one trace of a run that parked, by the GenAI conventions and without its text", async () => {
    const bodies = await collector();
    vi.stubEnv("OTEL_EXPORTER_OTLP_PROTOCOL", "http/json");
    vi.stubEnv("OTEL_SERVICE_NAME", "ops-bot");
    const { bot } = await approvedWrite();
    await bot.stop();

    const sent = bodies.map(({ body }) => String(body));
    expect(sent.join()).not.toContain("private");
    expect(sent[0]).toContain("ops-bot");
    const spans = sent
      .flatMap((body) => JSON.parse(body).resourceSpans[0].scopeSpans[0].spans)
      .map((span) => ({
        ...span,
        ...Object.fromEntries(span.attributes.map(({ key, value }) => [key, Object.values(value)[0]])),
      }));
    const [parked, ended] = spans.filter(({ name }) => name === "invoke_agent threadhand");
    expect([parked, ended]).toMatchObject([{ "threadhand.outcome": "parked" }, { "threadhand.outcome": "completed" }]);
    const provider = { "gen_ai.provider.name": "openai-compatible" };
    expect([parked, ended]).toMatchObject([provider, provider]);
    const chat = {
      ...provider,
      "gen_ai.request.stream": true,
      "server.address": "127.0.0.1",
      name: "chat test-model",
      "gen_ai.operation.name": "chat",
      "gen_ai.usage.input_tokens": 100,
    };
    expect(spans.filter(({ parentSpanId }) => parentSpanId)).toMatchObject([
      { ...chat, parentSpanId: parked.spanId },
      { name: "execute_tool write_file", "gen_ai.tool.name": "write_file", parentSpanId: ended.spanId },
      { ...chat, parentSpanId: ended.spanId },
    ]);
    expect(new Set(spans.map(({ traceId }) => traceId)).size).toBe(1);
  });

  it("go as protobuf by default, and a collector that refuses them costs only a warning", async () => {
    const bodies = await collector(400);
    const { bot } = await approvedWrite();
    await bot.stop();
    expect(bodies).toMatchObject([{ type: "application/x-protobuf", path: "/v1/traces" }]);
    expect(bot.log()).toContain("spans could not be exported");
  });

  it("name the model that the provider says has answered", async () => {
    const bodies = await collector();
    const chunk = { model: "test-model-0412", choices: [{ delta: { content: "Hi." }, finish_reason: "stop" }] };
    const provider = await serve((_, response) => response.end(`data: ${JSON.stringify(chunk)}\n\ndata: [DONE]\n\n`));
    onTestFinished(provider.close);
    const { bot, mention } = await story("slack", {
      config: ({ model }) => ({ models: { main: { ...model.config, baseUrl: provider.url } } }),
    });
    await mention("Hello").shows("Hi.");
    await bot.stop();
    expect(bodies.map(({ body }) => body).join()).toMatch(/gen_ai.response.model.{4}test-model-0412/s);
  });

  it("go through the proxy", async () => {
    const [bodies, { asked }] = [await collector(), await loopbackProxy()];
    const { port } = new URL(process.env.OTEL_EXPORTER_OTLP_ENDPOINT);
    vi.stubEnv("OTEL_EXPORTER_OTLP_ENDPOINT", `http://collector.test:${port}`);
    await (await approvedWrite()).bot.stop();
    expect([bodies[0].path, asked[0]]).toEqual(["/v1/traces", `POST collector.test:${port}`]);
  });

  it.each([
    ["OTEL_SDK_DISABLED", "true"],
    ["OTEL_TRACES_EXPORTER", "none"],
    ["OTEL_EXPORTER_OTLP_PROTOCOL", "grpc"],
  ])("are off with %s=%s", async (name, value) => {
    const bodies = await collector();
    vi.stubEnv(name, value);
    const { bot } = await approvedWrite();
    await bot.stop();
    expect(bodies).toEqual([]);
    expect(bot.log().includes("No traces are exported")).toBe(value === "grpc");
  });
});

describe("the log and `trace`", () => {
  it("logs ids and no text, and traces a run, a session or a thread while the bot runs", async () => {
    const { bot, chat, model, thread } = await approvedWrite();
    model.script(() => ({ status: 400 }));
    thread.say("=A second private request.");
    const failure = await thread.shows("Scripted failure");
    const lines = linesOf({ stderr: bot.log() }).filter(({ run }) => run);
    const { run, session } = lines[0];
    expect(lines.length).toBeGreaterThanOrEqual(4);
    for (const line of lines) expect(line).toMatchObject({ session, channel: chat.channels[0] });
    expect(bot.log()).not.toContain("private");
    expect(failure.text).toContain(`${session}-2`);

    const [ofRun, ofSession, ofThread, table, unknown] = await Promise.all([
      bot.cli("trace", run, "--json"),
      bot.cli("trace", session, "--csv"),
      bot.cli("trace", thread.root.id, "--csv"),
      bot.cli("trace", `${session}-2`),
      bot.cli("trace", `${session}-3`),
    ]);
    const rows = linesOf({ stderr: ofRun.stdout });
    expect(new Set(rows.map((row) => row.run))).toEqual(new Set([run]));
    expect(rows.map(({ type }) => type).join(" ")).toMatch(/^job run.started .* vote .*tool.finished .* run.ended$/);
    expect(Object.keys(rows[1].data.versions).sort()).toEqual(["bot", "config", "prompt"]);
    expect(ofThread.stdout).toBe(ofSession.stdout);
    expect(ofSession.stdout).toMatch(new RegExp(`^at,ms,run,type,.*${run},job.*${session}-2,run.ended`, "s"));
    expect(table.stdout).toMatch(/versions bot=.*Scripted failure.*reason=failed/s);
    expect(table.stdout).not.toContain("write_file");
    expect(unknown).toMatchObject({ code: 1, stderr: expect.stringContaining("There is no run") });
  });
});
