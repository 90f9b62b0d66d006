import { once } from "node:events";
import { createServer } from "node:http";
import { type AddressInfo, connect as dial } from "node:net";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { costOf } from "../../../../src/agent/models/model.ts";
import { createRealtimeModel } from "../../../../src/agent/models/realtime/create.ts";
import type { RealtimeEvent } from "../../../../src/agent/models/realtime/realtime.ts";
import type { ModelSettings } from "../../../../src/agent/models/settings.ts";
import { has } from "../../../support/programs.ts";
import { LoopbackProvider } from "../../../support/realtime/provider.ts";
import { bytesOf, speech } from "../../../support/speech.ts";
import { until } from "../../../support/thread.ts";

const DIALECTS = ["openai", "xai", "dashscope", "google"] as const;
const canSpeak = await has("espeak-ng");
const request = { type: "object", properties: { request: { type: "string" } }, additionalProperties: false };
const TOOLS = [
  { name: "work", description: "Does work.", parameters: request },
  { name: "stop", description: "Stops it.", parameters: { type: "object", properties: {} } },
];
const SETUP = { instructions: "You are on an incident bridge.", tools: TOOLS };

async function started(dialect: (typeof DIALECTS)[number]) {
  const provider = await LoopbackProvider.start(dialect);
  onTestFinished(() => provider.close());
  return provider;
}

/** A connection that answers only what begins with "Bot". */
async function talk(dialect: (typeof DIALECTS)[number], more: Partial<ModelSettings> = {}) {
  const provider = await started(dialect);
  const model = await createRealtimeModel("live", { ...provider.settings, voice: "some-voice", ...more });
  const events: RealtimeEvent[] = [];
  const connection = await model.connect({
    ...SETUP,
    onEvent(event) {
      events.push(event);
      if (event.type === "heard") connection[event.text.startsWith("Bot") ? "respond" : "pass"]();
    },
  });
  onTestFinished(() => connection.close());
  const all = <Type extends RealtimeEvent["type"]>(type: Type) =>
    events.filter((event): event is Extract<RealtimeEvent, { type: Type }> => event.type === type);
  return {
    provider,
    connection,
    all,
    nth: <Type extends RealtimeEvent["type"]>(type: Type, count = 1) => until(() => all(type)[count - 1]),
    said: () => all("said").reduce((text, { delta }) => text + delta, ""),
    say(text: string) {
      provider.willHear(text);
      connection.sendAudio(Buffer.concat([bytesOf(speech(text)), Buffer.alloc(48_000)]));
    },
    take() {
      const { usage, estimated } = connection.takeUsage();
      const price = model.price(usage);
      return { usage, estimated, cost: price && costOf(usage, price) };
    },
  };
}

describe.runIf(canSpeak).each(DIALECTS)("%s", (dialect) => {
  test("hears a request, calls a tool, and speaks its result and a later text", async () => {
    const { provider, connection, say, nth, all, said } = await talk(dialect);
    provider.reply = ({ heard, results, texts }) =>
      heard.length ? { call: { name: "work", args: { request: heard[0] } } } : { say: [...results, ...texts].join() };
    say("Bot, read the log");
    const call = await nth("tool-call");
    expect(call).toMatchObject({ name: "work", input: { request: "Bot, read the log" } });
    const { utterance } = await nth("speech-started");
    expect(all("heard")).toEqual([{ type: "heard", utterance, text: "Bot, read the log" }]);
    // Audio at the wrong rate would seem half as long again.
    expect((provider.utterances[0]?.ms ?? 0) / (speech("Bot, read the log").length / 24)).toBeCloseTo(0.95, 0.7);

    connection.sendToolResult(call.call, "On it. ");
    connection.respond();
    await nth("audio");
    connection.addText("Done.");
    connection.respond();
    await nth("answer-ended", 3);
    expect(said()).toBe("On it. Done.");
    const sound = Buffer.concat(all("audio").map(({ pcm }) => pcm));
    expect(sound.equals(Buffer.concat([bytesOf(speech("On it. ")), bytesOf(speech("Done."))]))).toBe(true);
    expect([provider.answers.length, provider.refusals, all("problem")]).toEqual([3, [], []]);
  });

  test("neither speaks nor calls a tool for what was passed over", async () => {
    const { provider, say, nth, all, said } = await talk(dialect);
    provider.reply = ({ heard }) => {
      if (heard.at(-1)?.startsWith("Bot")) return { say: "Yes." };
      return heard.length ? { say: "Deploying.", call: { name: "work" } } : { say: "Sorry." };
    };
    say("We should deploy");
    await nth("heard");
    say("Bot, are you there");
    await nth("answer-ended");
    expect([said(), all("tool-call"), all("problem"), provider.refusals]).toEqual(["Yes.", [], [], []]);
  });

  test("an answer that is spoken over ends, and the next request is answered", async () => {
    const { provider, connection, say, nth, all, said } = await talk(dialect);
    provider.reply = ({ heard }) =>
      heard[0] === "Bot, wait" ? { say: "Waiting." } : { say: "One two three", endless: true };
    say("Bot, count");
    await until(() => said() === "One two three");
    const { answer } = await nth("audio");
    say("Bot, wait");
    await nth("speech-started", 2);
    connection.interrupt(answer, 120.5);
    await nth("answer-ended", 2);
    expect(all("answer-ended").map(({ outcome }) => outcome)).toEqual(["cancelled", "complete"]);
    expect(said()).toBe("One two threeWaiting.");
    expect(provider.answers[0]?.truncatedAtMs).toBe(dialect === "openai" ? 120 : undefined);
    expect([provider.refusals, all("problem")]).toEqual([[], []]);
  });

  test("a dropped socket is reported once, and the answer that it cut off is still paid for", async () => {
    const { provider, say, nth, all, take } = await talk(dialect);
    provider.reply = () => ({ say: "One two three", endless: true });
    say("Bot, count");
    await nth("audio");
    provider.drop();
    await nth("closed");
    expect(all("closed")).toEqual([{ type: "closed", message: expect.any(String), permanent: false }]);
    const { cost, usage, estimated } = take();
    expect(cost).toBeGreaterThan(0);
    expect([estimated, Boolean(usage.audio?.output)]).toEqual([dialect !== "xai", dialect !== "xai"]);
    expect(take().cost).toBe(0);
  });

  test("a wrong key or option is refused for good, an outage is not, and no message holds the key", async () => {
    const provider = await started(dialect);
    const failure = async (more: Partial<ModelSettings>) => {
      const model = await createRealtimeModel("live", { ...provider.settings, ...more });
      return model.connect({ ...SETUP, onEvent() {} }).catch((error) => error);
    };
    expect(await failure({ apiKey: "wrong" })).toMatchObject({
      permanent: true,
      message: expect.stringContaining("models.live.apiKey"),
    });
    expect(await failure({ providerOptions: { unheardOf: 1 } })).toMatchObject({
      permanent: true,
      message: expect.stringMatching(/Check the settings under models.live.$/s),
    });
    provider.outage = 503;
    const outage = await failure({ apiKey: "secret/with+signs" });
    expect(outage).toMatchObject({ permanent: false, message: expect.stringContaining("HTTP 503") });
    expect(outage.message).not.toContain("secret");
  });
});

describe.runIf(canSpeak)("usage", () => {
  /** Dollars per million tokens of text and of audio: in, cached and out. */
  test.each([
    ["openai", { text: [4, 0.4, 16], audio: [32, 0.4, 64] }],
    ["dashscope", { text: [2, 2, 10], audio: [15, 15, 60] }],
    ["google", { text: [0.75, 0.75, 4.5], audio: [3, 3, 12] }],
  ] as const)("%s is charged for text and audio at their own rates", async (dialect, rates) => {
    const { provider, connection, say, nth, take } = await talk(dialect);
    const worst = connection.worstUsage(20_000);
    for (const count of [1, 2]) {
      say("Bot, hello");
      await nth("answer-ended", count);
    }
    let millionths = 0;
    for (const { input, cached, output } of provider.answers) {
      for (const kind of ["text", "audio"] as const) {
        const [fresh, again, out] = rates[kind];
        millionths += (input[kind] - cached[kind]) * fresh + cached[kind] * again + output[kind] * out;
      }
    }
    for (const { ms } of dialect === "openai" ? provider.utterances : []) millionths += Math.ceil(ms / 100) * 3 + 3 * 5;
    connection.close();
    const { usage, cost, estimated } = take();
    expect([cost, estimated]).toEqual([Math.round(millionths * 1000), false]);
    expect(worst.audio?.output).toBeGreaterThan(usage.audio?.output ?? Number.NaN);
  });

  test("xAI is charged by the time that it is connected, and for each text", async () => {
    vi.useFakeTimers({ toFake: ["Date"] });
    onTestFinished(() => void vi.useRealTimers());
    const { connection, take } = await talk("xai");
    connection.addText("A card is waiting.");
    vi.setSystemTime(Date.now() + 90_000);
    connection.close();
    vi.setSystemTime(Date.now() + 90_000);
    expect(take()).toMatchObject({ usage: { seconds: 90, messages: 1 }, cost: 124_000_000, estimated: false });
  });

  test("a provider that reports nothing is estimated", async () => {
    const { provider, connection, say, nth, take } = await talk("openai");
    provider.reportsUsage = false;
    say("Bot, hello");
    await nth("answer-ended");
    connection.close();
    const { usage, estimated } = take();
    expect(estimated).toBe(true);
    for (const count of [usage.audio?.input, usage.audio?.output, usage.transcription?.input]) {
      expect(count).toBeGreaterThan(0);
    }
  });
});

test("the socket goes through HTTP_PROXY", async () => {
  const provider = await started("openai");
  const asked: unknown[] = [];
  const proxy = createServer().on("connect", ({ url }, socket) => {
    asked.push(url);
    const onward = dial(Number(new URL(provider.settings.baseUrl).port), "127.0.0.1");
    socket.write("HTTP/1.1 200 OK\r\n\r\n");
    for (const each of [socket, onward]) each.on("error", () => {});
    socket.pipe(onward).pipe(socket);
  });
  await once(proxy.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => {
    vi.unstubAllEnvs();
    proxy.close();
  });
  vi.stubEnv("http_proxy", `http://127.0.0.1:${(proxy.address() as AddressInfo).port}`);
  const model = await createRealtimeModel("live", { ...provider.settings, baseUrl: "http://speech.invalid/v1" });
  (await model.connect({ ...SETUP, onEvent() {} })).close();
  expect(asked).toEqual(["speech.invalid:80"]);
});
