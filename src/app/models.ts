import { modelChoices, withoutRealtime } from "../agent/models/choices.ts";
import { createModel } from "../agent/models/create.ts";
import type { Model } from "../agent/models/model.ts";
import type { RealtimeModel } from "../agent/models/realtime/realtime.ts";
import { SetupError } from "../base/errors.ts";
import { policyOf } from "../channels/policy.ts";
import type { Settings } from "../settings/load.ts";

const ONE_TOKEN = { input: 1, output: 1, cachedInput: 0, cacheWrite: 0 };

const hasCap = (budget: object) => Object.keys(budget).length > 0;

/** What the config lets `/model` pick in a channel, its own model first. */
export const modelChoicesIn = (settings: Settings, channel: string): string[] =>
  modelChoices(settings.models, policyOf(settings, channel), settings.channels[channel]?.model !== undefined);

/** Those choices, split by whether the channel's budgets could be kept with them. */
export function switchableModels(settings: Settings, channel: string, models: Model[]) {
  const named = (name: string) => models.find((model) => model.name === name);
  const isCapped = hasCap(settings.budget) || hasCap(policyOf(settings, channel).budget);
  const isPriced = (name: string) =>
    [name, ...(named(name)?.fallback ?? [])].every((each) => named(each)?.price(ONE_TOKEN));
  const all = modelChoicesIn(settings, channel).filter(named);
  const unpriced = isCapped ? all.filter((name) => !isPriced(name)) : [];
  return { choices: all.filter((name) => !unpriced.includes(name)), unpriced };
}

/** The models that a run under some budget may call. */
function budgeted(settings: Settings, models: Model[]): Model[] {
  const names = new Set(
    ["", ...Object.keys(settings.channels)]
      .map((channel) => policyOf(settings, channel))
      .filter(({ budget }) => hasCap(budget) || hasCap(settings.budget))
      .flatMap(({ model, models: listed = [], router, transcription }) => [
        ...[model, ...listed, transcription, router?.model, ...(router?.among ?? [])],
        ...Object.values(settings.agents).map((agent) => agent.model),
      ]),
  );
  for (const name of names) {
    for (const fallback of models.find((model) => model.name === name)?.fallback ?? []) names.add(fallback);
  }
  return models.filter(({ name }) => names.has(name));
}

/** The realtime models that some channel names under `voice`. */
export async function createVoiceModels({ models, defaults, channels }: Settings): Promise<RealtimeModel[]> {
  const names = [defaults, ...Object.values(channels)].map(({ voice }) => voice);
  const named = Object.entries(models).filter(([name]) => names.includes(name));
  if (!named.length) return [];
  const { createRealtimeModel } = await import("../agent/models/realtime/create.ts");
  return Promise.all(named.map(([name, model]) => createRealtimeModel(name, model)));
}

/** The models that runs may call. Those in `made` are not made again. It also refuses a voice model that has no price. */
export async function createModels(settings: Settings, made: Model[] = []): Promise<Model[]> {
  await createVoiceModels(settings);
  return Promise.all(
    Object.entries(withoutRealtime(settings.models)).map(
      ([name, model]) => made.find((each) => each.name === name) ?? createModel(name, model),
    ),
  );
}

/** The model that a `voice` key names. A gateway makes it when a call begins, so it needs that model's key. */
export async function realtimeModel({ models }: Settings, name: string): Promise<RealtimeModel> {
  const model = models[name];
  if (!model) throw new SetupError(`The gateway has no model named ${name}.`, "Add it under `models` in its config.");
  return (await import("../agent/models/realtime/create.ts")).createRealtimeModel(name, model);
}

export const unkeepableBudgets = (settings: Settings, models: Model[]): SetupError[] =>
  budgeted(settings, models)
    .filter((model) => !model.price(ONE_TOKEN))
    .map(
      ({ name, id }) =>
        new SetupError(
          `A budget covers ${id}, whose price is unknown, so it cannot be kept.`,
          `Set models.${name}.price, as in { input: 3, output: 15 }; use zeros for a free model.`,
        ),
    );
