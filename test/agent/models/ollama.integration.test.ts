import { json } from "node:stream/consumers";
import { expect, onTestFinished, test } from "vitest";
import { diagnoseModel } from "../../../src/agent/models/diagnose.ts";
import { sendJson, serve } from "../../support/http.ts";
import { story } from "../../support/story.ts";
import { chatEvents, modelOf } from "./support.ts";

/** Like Ollama, it lists a model only once that is loaded. */
async function ollama(context_length?: number, parameters?: string) {
  const models = [{ name: "other:latest", context_length: 999 }];
  const chats = [];
  const server = await serve(async (request, response) => {
    if (request.method === "GET" && request.url === "/api/ps") return sendJson(response, 200, { models });
    const body = await json(request);
    if (request.url === "/api/generate") models.push({ name: `${body.model}:latest`, context_length });
    if (request.url.startsWith("/api/")) return sendJson(response, 200, { parameters });
    chats.push(body);
    const events = chatEvents([{ content: "Hello." }], { prompt_tokens: 10 });
    response.end(events.map((event) => `data: ${JSON.stringify(event)}\n\n`).join(""));
  });
  onTestFinished(server.close);
  return { chats, config: { provider: "ollama", model: "qwen3", baseUrl: server.url } };
}

test.for([
  [[4096], undefined, 4096, "OLLAMA_CONTEXT_LENGTH"],
  [[4096], 65_536, 4096, "OLLAMA_CONTEXT_LENGTH"],
  [[262_144], undefined, 262_144, undefined],
  [[262_144], 65_536, 65_536, undefined],
  [[undefined, "stop x\nnum_ctx   20000"], undefined, 20_000, undefined],
  [[], undefined, 32_768, "Update Ollama"],
])("a server that says %j, with contextWindow %s, gives %i", async ([said, contextWindow, window, fix]) => {
  const model = await modelOf({ ...(await ollama(...said)).config, contextWindow });
  const finding = await diagnoseModel(model);
  expect(model.contextWindow).toBe(window);
  expect(finding).toMatchObject(fix ? { status: "warn", fix: expect.stringContaining(fix) } : { status: "ok" });
});

test("a thread sends Ollama nothing that it would cut, and names the fix", async () => {
  const { chats, config } = await ollama(4096);
  const { mention } = await story("slack", { config: { models: { main: config } } });
  await mention("Hi").shows("Hello.");
  await mention("lorem ipsum ".repeat(1500)).shows("OLLAMA_CONTEXT_LENGTH");
  expect(chats).toHaveLength(1);
  expect(chats[0].max_tokens).toBeLessThanOrEqual(1024);
});
