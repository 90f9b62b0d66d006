import { execFile } from "node:child_process";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import { crc32 } from "node:zlib";
import { afterEach, beforeEach, expect, onTestFinished, test, vi } from "vitest";
import { textOf } from "../../../src/agent/messages.ts";
import { endpointOf } from "../../../src/agent/models/endpoint.ts";
import { ModelSettings, withEnvironment } from "../../../src/agent/models/settings.ts";
import { sendJson, serve } from "../../support/http.ts";
import { STREAMS } from "./streams.ts";
import { ask, HELLO, KEY, playback, result, said } from "./support.ts";

// Entra is reached only over TLS at Microsoft's own hosts, so its library is replaced.
vi.mock("@azure/identity", () => ({
  ClientSecretCredential: class {
    constructor(...given: string[]) {
      this.given = given;
    }
  },
  getBearerTokenProvider: (credential, scope) => async () => [...credential.given, scope].join(","),
}));

// Every test gives made-up credentials. These variables keep a mistake from looking for real ones.
beforeEach(() => {
  for (const name of Object.keys(process.env))
    if (/^(AWS|AZURE|GOOGLE)_|_proxy$/i.test(name)) vi.stubEnv(name, undefined);
  vi.stubEnv("AWS_EC2_METADATA_DISABLED", "true");
  vi.stubEnv("METADATA_SERVER_DETECTION", "none");
});
afterEach(() => void vi.unstubAllEnvs());

function fileOf(content: string): string {
  const folder = mkdtempSync(join(tmpdir(), "threadhand-cloud-"));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  writeFileSync(join(folder, "file"), content);
  return join(folder, "file");
}

/** Bedrock streams in AWS's binary framing. */
function eventStream(events: [string, object][]) {
  const uint = (value: number, bytes: number) => Buffer.from(value.toString(16).padStart(bytes * 2, "0"), "hex");
  const checked = (...parts: Buffer[]) => Buffer.concat([...parts, uint(crc32(Buffer.concat(parts)), 4)]);
  const header = (name: string, value: string) =>
    Buffer.concat([uint(name.length, 1), Buffer.from(name), uint(7, 1), uint(value.length, 2), Buffer.from(value)]);
  const frames = events.map(([type, payload]) => {
    const headers = Buffer.concat([header(":message-type", "event"), header(":event-type", type)]);
    const body = Buffer.from(JSON.stringify(payload));
    return checked(checked(uint(16 + headers.length + body.length, 4), uint(headers.length, 4)), headers, body);
  });
  return { headers: { "content-type": "application/vnd.amazon.eventstream" }, body: Buffer.concat(frames) };
}

/** A first reply, and a second request that carries it back. */
async function converse(settings: object, answer: object, path?: string) {
  const { wire, model } = await playback(settings, answer, path);
  const reply = await ask(model);
  expect([reply.failure, textOf(reply.parts), reply.usage.output]).toEqual([undefined, "Looking.", 40]);
  await ask(model, { messages: [HELLO, said(reply.parts), { role: "tool", results: [result("call_1")] }] });
  return { ...wire, priced: model.price(reply.usage) !== undefined };
}

test("Azure gets its key, and a deployment of any name its reasoning", async () => {
  const settings = { provider: "azure", model: "prod-chat", providerOptions: { reasoningEffort: "low" } };
  const { paths, headers, bodies, raw } = await converse(settings, { events: STREAMS.openai });
  expect([paths[0], headers[0]["api-key"]]).toEqual(["/openai/v1/responses", KEY]);
  expect(bodies[0]).toMatchObject({ reasoning: { effort: "low" }, include: ["reasoning.encrypted_content"] });
  expect(raw[1]).toContain("SIGNED");
});

test("Azure's address of one deployment is used as it is written", async () => {
  const path = "/openai/deployments/gpt-5.4/chat/completions?api-version=2024-10-21";
  const { paths, headers, priced } = await converse(
    { provider: "azure", model: "gpt-5.4" },
    { events: STREAMS.deepseek },
    path,
  );
  expect([paths[0], headers[0]["api-key"], headers[0].authorization, priced]).toEqual([path, KEY, undefined, true]);
});

test.for([
  ["", STREAMS.openai],
  ["/openai/deployments/d", STREAMS.deepseek],
])("Azure at “%s” gets an Entra token where there is no key", async ([path, events]) => {
  const credentials = { tenantId: "t", clientId: "c", clientSecret: "s" };
  const { headers } = await converse(
    { provider: "azure", model: "d", apiKey: undefined, credentials },
    { events },
    path,
  );
  expect(headers[0].authorization).toBe("Bearer t,c,s,https://cognitiveservices.azure.com/.default");
});

const claudeOnBedrock = { provider: "bedrock", model: "us.anthropic.claude-sonnet-4-6", region: "eu-west-1" };
const invoked = eventStream(STREAMS.anthropic.map((event) => ["chunk", { bytes: btoa(JSON.stringify(event)) }]));

test("Claude on Bedrock is signed for, cached and priced", async () => {
  const credentials = { accessKeyId: "MADEUP", secretAccessKey: "made-up", sessionToken: "session" };
  const { paths, headers, raw, priced } = await converse(
    { ...claudeOnBedrock, apiKey: undefined, credentials },
    invoked,
  );
  expect([paths[0], priced]).toEqual([`/model/${claudeOnBedrock.model}/invoke-with-response-stream`, true]);
  expect(headers[0].authorization).toMatch(/^AWS4-HMAC-SHA256 Credential=MADEUP\/\d+\/eu-west-1\/bedrock\//);
  expect(headers[0]["x-amz-security-token"]).toBe("session");
  expect(raw[1]).toMatch(/cache_control.*SIGNED/);
});

test("Bedrock takes a profile from AWS's own files", async () => {
  vi.stubEnv("AWS_CONFIG_FILE", fileOf(""));
  vi.stubEnv(
    "AWS_SHARED_CREDENTIALS_FILE",
    fileOf("[ops]\naws_access_key_id=FROMFILE\naws_secret_access_key=made-up\n"),
  );
  const { headers } = await converse(
    { ...claudeOnBedrock, apiKey: undefined, credentials: { profile: "ops" } },
    invoked,
  );
  expect(headers[0].authorization).toContain("Credential=FROMFILE/");
});

test("Bedrock's other models are called through Converse, here with a key", async () => {
  const answer = eventStream([
    ["contentBlockDelta", { contentBlockIndex: 0, delta: { text: "Looking." } }],
    ["contentBlockStop", { contentBlockIndex: 0 }],
    ["messageStop", { stopReason: "end_turn" }],
    ["metadata", { usage: { inputTokens: 10, outputTokens: 40, totalTokens: 50 } }],
  ]);
  const { paths, headers, priced } = await converse({ provider: "bedrock", model: "amazon.nova-pro-v1:0" }, answer);
  expect([paths[0], headers[0].authorization]).toEqual([
    "/model/amazon.nova-pro-v1%3A0/converse-stream",
    `Bearer ${KEY}`,
  ]);
  expect(priced).toBe(true);
});

/** A credentials file whose tokens come from a server of ours. */
async function googleCredentials(status: number) {
  const answer = status === 200 ? { access_token: "exchanged", expires_in: 3600 } : { error: "invalid_grant" };
  const server = await serve((_, response) => sendJson(response, status, answer));
  onTestFinished(server.close);
  const account = {
    type: "external_account",
    audience: "made-up",
    subject_token_type: "urn:ietf:params:oauth:token-type:jwt",
    token_url: server.url,
    credential_source: { file: fileOf("made-up") },
  };
  return {
    provider: "vertex",
    project: "p",
    apiKey: undefined,
    credentials: { keyFile: fileOf(JSON.stringify(account)) },
  };
}

test.for([
  ["gemini-3.5-flash", STREAMS.google, "/models/gemini-3.5-flash:streamGenerateContent?alt=sse"],
  ["claude-sonnet-4-6", STREAMS.anthropic, "/claude-sonnet-4-6:streamRawPredict"],
])("%s on Vertex signs in with a credentials file", async ([model, events, path]) => {
  const { paths, headers, raw, priced } = await converse({ ...(await googleCredentials(200)), model }, { events });
  expect([paths[0], headers[0].authorization, priced]).toEqual([path, "Bearer exchanged", true]);
  expect(raw[1]).toContain("SIGNED");
});

test("a sign-in that fails is named, and not billed", async () => {
  const { wire, model } = await playback({ ...(await googleCredentials(400)), model: "gemini-3.5-flash" }, {});
  const message = expect.stringMatching(/Signing in to vertex failed.*invalid_grant/);
  expect([await ask(model), wire.raw]).toMatchObject([{ billed: false, failure: { message } }, []]);
});

test("the usual variables give the address and one way to sign in", () => {
  const env = {
    AWS_REGION: "eu-west-1",
    AWS_PROFILE: "ops",
    GOOGLE_CLOUD_PROJECT: "p",
    GOOGLE_CLOUD_LOCATION: "us-east5",
  };
  const from = (settings: object) => endpointOf("main", withEnvironment(ModelSettings.parse(settings), env));
  expect(from({ provider: "bedrock", model: "m" })).toMatchObject({
    baseUrl: "https://bedrock-runtime.eu-west-1.amazonaws.com",
    credentials: { profile: "ops" },
  });
  expect(from({ provider: "bedrock", model: "m", apiKey: KEY }).credentials).toBeUndefined();
  expect(from({ provider: "vertex", model: "claude-x" }).baseUrl).toBe(
    "https://us-east5-aiplatform.googleapis.com/v1/projects/p/locations/us-east5/publishers/anthropic/models",
  );
  expect(() => from({ provider: "azure", model: "m" })).toThrow("AZURE_OPENAI_ENDPOINT");
});

test("a cloud's package that is missing gives the command that installs it", async () => {
  const hide = `export const resolve = (name, context, next) => next(name.replace("@ai-sdk/azure", "@ai-sdk/absent"), context);`;
  const script = `
    (await import("node:module")).register(${JSON.stringify(`data:text/javascript,${hide}`)});
    const { createModel } = await import("./src/agent/models/create.ts");
    const settings = { provider: "azure", model: "m", apiKey: "made-up", baseUrl: "http://127.0.0.1:1" };
    await createModel("main", settings).catch((error) => console.log(error.message));`;
  const { stdout } = await promisify(execFile)(process.execPath, ["--import=tsx", "--input-type=module", "-e", script]);
  expect(stdout).toContain('Run "npm install @ai-sdk/azure@3"');
});
