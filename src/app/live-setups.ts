import { isDeepStrictEqual } from "node:util";
import type { Logger } from "pino";
import { optionWarnings } from "../agent/models/diagnose.ts";
import type { Model } from "../agent/models/model.ts";
import { SetupError } from "../base/errors.ts";
import type { LiveSettings } from "../settings/live.ts";
import type { Settings } from "../settings/load.ts";
import { probeSandbox } from "../workspace/local/process/sandbox.ts";
import { agentSetups } from "./agent-setups.ts";
import { createModels, unkeepableBudgets } from "./models.ts";

interface LiveSetupsDeps extends Omit<Parameters<typeof agentSetups>[0], "settings" | "models"> {
  /** In place of those that the settings describe. */
  givenModels?: Model[];
  log: Logger;
}

/** All that a worker builds from one config. A task keeps the one that it began with. */
interface Built {
  config: Settings;
  models: Model[];
  setupOf: ReturnType<typeof agentSetups>;
}

async function build(config: Settings, { givenModels, log, ...deps }: LiveSetupsDeps, earlier?: Built): Promise<Built> {
  // A model learns what its server accepts, so one whose settings are the same is kept.
  const kept = earlier?.models.filter(({ name }) =>
    isDeepStrictEqual(earlier.config.models[name], config.models[name]),
  );
  const models = givenModels ?? (await createModels(config, kept));
  const added = models.filter((model) => !kept?.includes(model));
  for (const { detail, fix } of added.flatMap(optionWarnings)) log.warn(`${detail} ${fix}`);
  const [unkeepable] = unkeepableBudgets(config, models);
  if (unkeepable) throw unkeepable;
  if ([config.defaults, ...Object.values(config.channels)].some(({ sandbox }) => sandbox === "bubblewrap")) {
    const probe = await probeSandbox();
    if (probe.status !== "ok") throw new SetupError(probe.detail, probe.fix);
  }
  return { config, models, setupOf: agentSetups({ ...deps, settings: config, models }) };
}

/** Gives the models and setups of the config as it is now. It refuses a config whose budget or sandbox would not hold. */
export async function liveSetups(live: LiveSettings, deps: LiveSetupsDeps): Promise<() => Built> {
  let built = await build({ ...live.settings }, deps);
  live.onChange(async (next) => {
    const rebuilt = await build(next, deps, built);
    return () => {
      built = rebuilt;
    };
  });
  return () => built;
}
