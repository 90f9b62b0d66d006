import { z } from "zod";
import { LONGEST_TIMER_MS } from "../../base/async.ts";
import type { Endpoint } from "./endpoint.ts";
import { withKey } from "./sdks.ts";
import { send } from "./transport.ts";

const FRESH_MS = 60_000;

const Running = z.object({ models: z.array(z.object({ name: z.string(), context_length: z.number().optional() })) });
const Shown = z.object({ parameters: z.string().optional() });

const tagged = (id: string) => (/:[^/]+$/.test(id) ? id : `${id}:latest`).toLowerCase();

/**
 * Asks Ollama for the context length that it serves a model with. That depends on the server's memory and settings, and
 * Ollama cuts a longer prompt without saying so. The answer is undefined if the server does not tell.
 */
export async function ollamaWindow(endpoint: Endpoint, timeoutMs: number) {
  const { id, baseUrl } = endpoint;
  const request = await withKey(endpoint, send);
  let known: { tokens?: number; at: number } | undefined;

  async function ask(signal: AbortSignal): Promise<number | undefined> {
    const api = async (path: string, body?: object) => {
      const init = { method: body ? "POST" : "GET", body: body && JSON.stringify(body), signal };
      const response = await request(`${baseUrl.replace(/\/v1$/, "")}/api/${path}`, init).catch(() => undefined);
      return response?.json().catch(() => undefined);
    };
    const running = async () =>
      Running.safeParse(await api("ps")).data?.models.find(({ name }) => tagged(name) === tagged(id));
    // Only a loaded model has a length, and a request with no prompt loads it.
    const loaded = (await running()) ?? (await api("generate", { model: id, stream: false }).then(running));
    if (loaded?.context_length) return loaded.context_length;
    const { parameters = "" } = Shown.safeParse(await api("show", { model: id })).data ?? {};
    return Number(/^num_ctx\s+(\d+)/m.exec(parameters)?.[1]) || undefined;
  }

  return async (stop: AbortSignal): Promise<number | undefined> => {
    if (known?.tokens && Date.now() - known.at < FRESH_MS) return known.tokens;
    const tokens = await ask(AbortSignal.any([stop, AbortSignal.timeout(Math.min(timeoutMs, LONGEST_TIMER_MS))]));
    known = { tokens: tokens ?? known?.tokens, at: Date.now() };
    return known.tokens;
  };
}
