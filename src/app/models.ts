import { createModel } from "../agent/models/create.ts";
import type { Model } from "../agent/models/model.ts";
import { SetupError } from "../base/errors.ts";
import { policyOf } from "../channels/policy.ts";
import type { Settings } from "../settings/load.ts";

const ONE_TOKEN = { input: 1, output: 1, cachedInput: 0, cacheWrite: 0 };

/** The models that a run under some budget may call. */
function budgeted(settings: Settings, models: Model[]): Model[] {
  const hasCap = (budget: object) => Object.keys(budget).length > 0;
  const names = new Set(
    ["", ...Object.keys(settings.channels)]
      .map((channel) => policyOf(settings, channel))
      .filter(({ budget }) => hasCap(budget) || hasCap(settings.budget))
      .flatMap(({ model, router, transcription }) => [
        ...[model, transcription, router?.model, ...(router?.among ?? [])],
        ...Object.values(settings.agents).map((agent) => agent.model),
      ]),
  );
  for (const name of names) {
    for (const fallback of models.find((model) => model.name === name)?.fallback ?? []) names.add(fallback);
  }
  return models.filter(({ name }) => names.has(name));
}

export const createModels = (settings: Settings): Promise<Model[]> =>
  Promise.all(Object.entries(settings.models).map(([name, model]) => createModel(name, model)));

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
