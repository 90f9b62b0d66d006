import { once } from "node:events";
import { realpathSync } from "node:fs";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { dirname, join } from "node:path";
import { text } from "node:stream/consumers";
import { onTestFinished } from "vitest";
import { exampleIn } from "./manual.ts";

export const GEMINI_KEY = "loopback-gemini-key-4242";

type Part = { text?: string; functionCall?: { name: string; args: object }; functionResponse?: object };

/** Its HOME holds only the manual's settings. By default it updates itself, sends statistics and downloads ripgrep. */
export const GEMINI_FILES = {
  "gemini-home/.gemini/settings.json": exampleIn("agents.md", "Set up gemini-cli", "json"),
};

/** The real gemini-cli's model, on loopback. It gives the `turns` in order, each for 1,000 tokens in and 100 out. */
export async function startGemini(turns: Part[][]) {
  const requests: string[] = [];
  const server = createServer(async (request, response) => {
    const body = await text(request);
    if (!request.url?.includes(":streamGenerateContent") || request.headers["x-goog-api-key"] !== GEMINI_KEY)
      return response.writeHead(404).end("{}");
    const parts = turns[requests.push(JSON.stringify(JSON.parse(body).contents)) - 1] ?? [{ text: "Off script." }];
    const answer = {
      candidates: [{ content: { role: "model", parts }, finishReason: "STOP" }],
      usageMetadata: { promptTokenCount: 1000, candidatesTokenCount: 100, totalTokenCount: 1100 },
    };
    return response.writeHead(200, { "content-type": "text/event-stream" }).end(`data: ${JSON.stringify(answer)}\n\n`);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close().closeAllConnections());
  const host = `127.0.0.1:${(server.address() as AddressInfo).port}`;
  const installation = realpathSync(process.env.GEMINI_CLI);

  return {
    /** The conversation of each request, as JSON. */
    requests,
    acp: {
      command: process.execPath,
      args: [join(installation, "bundle/gemini.js"), "--acp", "-m", "gemini-2.5-flash"],
      home: "./gemini-home",
      files: [installation, dirname(dirname(process.execPath))],
      hosts: [host],
      env: {
        GEMINI_API_KEY: GEMINI_KEY,
        GOOGLE_GEMINI_BASE_URL: `http://${host}`,
        GEMINI_CLI_TRUST_WORKSPACE: "true",
        GEMINI_CLI_NO_RELAUNCH: "true",
      },
      price: { input: 1, output: 10 },
    },
  };
}

export const geminiCalls = (name: string, args: object): Part => ({ functionCall: { name, args } });
