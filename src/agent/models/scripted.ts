import { randomUUID } from "node:crypto";
import { pause } from "../../base/async.ts";
import { messageOf } from "../../base/errors.ts";
import type { Part } from "../messages.ts";
import { likelyUsage } from "./estimate.ts";
import type { Model, ModelCallContext, ModelReply, ModelRequest } from "./model.ts";

export interface ScriptedTurn {
  text?: string;
  calls?: { name: string; args: unknown }[];
  /** The pause before each word. */
  paceMs?: number;
}

const PRICE = { input: 3, output: 15, cachedInput: 0.3, cacheWrite: 3 };

/** A model that needs no provider. Its spend is priced like a real one's, and marked as simulated. */
export function scriptedModel(name: string, script: (request: ModelRequest) => ScriptedTurn): Model {
  return {
    name,
    provider: "demo",
    id: "scripted",
    contextWindow: 128_000,
    maxOutputTokens: 8192,
    vision: false,
    simulated: true,
    fallback: [],
    limit: {},
    price: () => PRICE,
    async call(request, context) {
      try {
        return await play(script(request), request, context);
      } catch (error) {
        return { parts: [], billed: false, failure: { kind: "permanent", message: messageOf(error) } };
      }
    },
  };
}

async function play(
  { text = "", calls = [], paceMs = 0 }: ScriptedTurn,
  request: ModelRequest,
  { signal, onText }: ModelCallContext,
): Promise<ModelReply> {
  let said = "";
  for (const word of text.match(/\s*\S+\s*|\s+/g) ?? []) {
    if (paceMs) await pause(paceMs, signal);
    if (signal.aborted) break;
    said += word;
    onText(word);
  }
  const parts: Part[] = said ? [{ type: "text", text: said }] : [];
  if (signal.aborted) return { parts, billed: true, failure: { kind: "aborted", message: "Stopped." } };
  for (const { name, args } of calls) parts.push({ type: "call", id: `call_${randomUUID().slice(0, 13)}`, name, args });
  return { parts, usage: likelyUsage(request, parts), billed: true };
}
