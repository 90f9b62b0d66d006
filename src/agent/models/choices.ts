import { isDeepStrictEqual } from "node:util";
import type { ModelSettings } from "./settings.ts";

/** The keys of a channel's policy that name models. */
interface ModelPolicy {
  model: string;
  models?: string[];
  router?: { among: string[] };
}

const accountOf = ({ provider, baseUrl, apiKey, headers, region, project, credentials }: ModelSettings) => [
  [provider, baseUrl, region, project],
  [apiKey, headers, credentials],
];

/**
 * The models that `/model` may pick in a channel. Beside those that its settings name, a channel that made no choice of
 * its own gets the ones that send its threads nowhere new: same provider, address and key, and likewise their fallbacks.
 */
export function modelChoices(all: Record<string, ModelSettings>, policy: ModelPolicy, hasOwnModel: boolean): string[] {
  const usual = all[policy.model];
  const isAlike = (name: string) => usual && all[name] && isDeepStrictEqual(accountOf(all[name]), accountOf(usual));
  const fallbacksOf = (name: string) => [all[name]?.fallback ?? []].flat();
  const staysHere = (name: string) =>
    isAlike(name) && fallbacksOf(name).every((each) => isAlike(each) || fallbacksOf(policy.model).includes(each));
  const others = policy.models ?? (hasOwnModel ? [] : Object.keys(all).filter(staysHere));
  const chats = (name: string) => !all[name] || !(isForTranscription(all[name]) || isRealtime(all[name]));
  return [...new Set([policy.model, ...(policy.router?.among ?? []), ...others.filter(chats)])];
}

export const isForTranscription = ({ transcription, model = "" }: ModelSettings): boolean =>
  transcription ?? /whisper|transcribe/i.test(model);

/** The providers that serve a realtime protocol, with the ids that they give such models. */
export const REALTIME_IDS: Record<string, RegExp> = {
  openai: /^gpt-.*realtime/,
  google: /^(models\/)?gemini-.*(live|native-audio)/,
  xai: /^grok-voice/,
  dashscope: /^qwen.*realtime/,
};

/** It talks over a socket, and cannot chat. */
export const isRealtime = ({
  realtime,
  provider,
  model = "",
}: {
  realtime?: boolean;
  provider: string;
  model?: string;
}): boolean => realtime ?? REALTIME_IDS[provider]?.test(model) ?? false;

/** The entries that runs may call. */
export const withoutRealtime = (models: Record<string, ModelSettings>): Record<string, ModelSettings> =>
  Object.fromEntries(Object.entries(models).filter(([, model]) => !isRealtime(model)));
