import { once } from "node:events";
import { createServer, STATUS_CODES } from "node:http";
import type { AddressInfo } from "node:net";
import { WebSocketServer } from "ws";
import { GeminiSession } from "./gemini-session.ts";
import { OpenAiSession } from "./openai-session.ts";
import type { Answer, Reply, Script, Turn } from "./session.ts";

const KEY = "loopback-realtime-key-0123456789";
const DIALECTS = {
  openai: { model: "gpt-realtime", base: "/v1", path: "/v1/realtime" },
  xai: { model: "grok-voice-think-fast-2.0", base: "/v1", path: "/v1/realtime" },
  dashscope: { model: "qwen3.5-omni-plus-realtime", base: "/compatible-mode/v1", path: "/api-ws/v1/realtime" },
  google: {
    model: "gemini-3.8-live",
    base: "/v1beta",
    path: "/ws/google.ai.generativelanguage.v1beta.GenerativeService.BidiGenerateContent",
  },
};
type Dialect = keyof typeof DIALECTS;

/** A realtime provider on loopback, written from the providers' documentation. No real one was recorded for it. */
export class LoopbackProvider implements Script {
  readonly sessions: (OpenAiSession | GeminiSession)[] = [];
  readonly answers: Answer[] = [];
  readonly utterances: Script["utterances"] = [];
  readonly refusals: string[] = [];
  /** Replace it to script the model. */
  reply: (turn: Turn) => Reply = () => ({ say: "Okay." });
  reportsUsage = true;
  /** While it is set, connections are turned away with this HTTP status. */
  outage?: number;
  /** Gets each 20 ms of input as it arrives. */
  onAudio?: Script["onAudio"];
  readonly #transcripts: string[] = [];
  readonly #server = createServer((_request, response) => response.writeHead(404).end());

  private constructor(private readonly dialect: Dialect) {
    const sockets = new WebSocketServer({ noServer: true });
    this.#server.on("upgrade", (request, socket, head) => {
      socket.on("error", () => {});
      const url = new URL(request.url ?? "", "http://127.0.0.1");
      const status = this.outage ?? this.#statusOf(url, request.headers.authorization);
      if (status) {
        const body = JSON.stringify({ error: { message: `${STATUS_CODES[status]}: ${request.url}` } });
        socket.end(`HTTP/1.1 ${status} ${STATUS_CODES[status]}\r\nContent-Length: ${body.length}\r\n\r\n${body}`);
        return;
      }
      sockets.handleUpgrade(request, socket, head, (client) => {
        if (dialect !== "google") this.sessions.push(new OpenAiSession(client, this, dialect));
        else if (url.searchParams.get("key") === KEY) this.sessions.push(new GeminiSession(client, this));
        else client.close(1007, "API key not valid. Please pass a valid API key.");
      });
    });
  }

  static async start(dialect: Dialect = "openai"): Promise<LoopbackProvider> {
    const provider = new LoopbackProvider(dialect);
    await once(provider.#server.listen(0, "127.0.0.1"), "listening");
    return provider;
  }

  #statusOf({ pathname, searchParams }: URL, authorization?: string): number | undefined {
    if (pathname !== DIALECTS[this.dialect].path) return 404;
    if (this.dialect === "google") return undefined;
    if (authorization !== `Bearer ${KEY}`) return 401;
    return searchParams.get("model") ? undefined : 400;
  }

  /** Its entry under `models`. */
  get settings() {
    const { model, base } = DIALECTS[this.dialect];
    const baseUrl = `http://127.0.0.1:${(this.#server.address() as AddressInfo).port}${base}`;
    const price = { input: 2, output: 10, audioInput: 15, audioOutput: 60 };
    return { provider: this.dialect, model, baseUrl, apiKey: KEY, ...(this.dialect === "dashscope" && { price }) };
  }

  /** The transcripts of the next utterances. It understands no speech, so any further one is empty. */
  willHear(...transcripts: string[]): void {
    this.#transcripts.push(...transcripts);
  }

  nextTranscript(): string {
    return this.#transcripts.shift() ?? "";
  }

  /** Cuts every connection, as a fault of the network does. */
  drop(): void {
    for (const { socket } of this.sessions) socket.terminate();
  }

  async close(): Promise<void> {
    this.drop();
    await new Promise((resolve) => this.#server.close(resolve));
  }
}
