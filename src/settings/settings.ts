import { homedir } from "node:os";
import { resolve } from "node:path";
import { configuredPlatforms, HOSTED_TITLES } from "../adapters/platforms.ts";
import { WebSettings } from "../adapters/web/settings.ts";
import { isRealtime } from "../agent/models/choices.ts";
import { keyVariableOf, ModelSettings, modelFromEnvironment, withEnvironment } from "../agent/models/settings.ts";
import { placeAccess } from "../agent/permissions/inspect/access.ts";
import type { Mistake } from "../base/issues.ts";
import { defaultModelIn } from "../channels/policy.ts";
import type { PolicySettings } from "../channels/settings.ts";
import { crossCheck } from "./cross-checks.ts";
import type { Environment } from "./environment.ts";
import { type ProcessRole, uses } from "./roles.ts";
import { Config } from "./schema.ts";
import { secretsOf, type UsedVariable, versionOf } from "./secrets.ts";

/** The config with nothing left to default, and every folder absolute. */
export type Settings = Omit<Config, "web" | "$schema"> & {
  web?: WebSettings;
  configDir: string;
  configFile?: string;
  /** Texts that must never be stored, shown or logged. */
  secrets: string[];
  /** A hash of the config without its secrets. */
  version: string;
  /** Whether the default model is the scripted one. */
  demo: boolean;
};

export interface LoadContext {
  configDir: string;
  env: Environment;
  role: ProcessRole;
  /** Platforms whose adapters an embedding program brings. */
  platforms: string[];
  /** Filled in as the config is read. */
  variables: UsedVariable[];
}

const mapValues = <T>(record: Record<string, T>, change: (value: T) => T): Record<string, T> =>
  Object.fromEntries(Object.entries(record).map(([name, value]) => [name, change(value)]));

const hasHostedChat = (config: Config) => configuredPlatforms(config).some(({ platform }) => !platform.local);

function* modelMistakes(config: Config, role: ProcessRole): Generator<Mistake> {
  const needed = uses(role, "models");
  if (needed && Object.keys(config.models).length === 0) {
    const keys = ["anthropic", "openai", "google"].map(keyVariableOf).join(", ");
    yield {
      path: ["models"],
      message: `${HOSTED_TITLES} need a model. Set ${keys} or OLLAMA_HOST, or add \`models\`.`,
    };
  }
  const all = Object.values(config.models);
  if (needed && all.length > 0 && all.every(isRealtime)) {
    yield {
      path: ["models"],
      message: "A realtime model only talks. Add a chat model, such as `main`, to do the work.",
    };
  }
  for (const [name, { provider, apiKey, baseUrl }] of Object.entries(config.models)) {
    const variable = keyVariableOf(provider);
    if (provider === "demo" && hasHostedChat(config)) {
      const message = `The scripted demo model is for the local chat only. Give ${HOSTED_TITLES} a real model.`;
      yield { path: ["models", name, "provider"], message };
    } else if (needed && variable && !apiKey && !baseUrl) {
      yield { path: ["models", name], message: `This model has no key. Set ${variable}, or add \`apiKey\`.` };
    }
  }
}

/** The mistakes of settings that were put together from two configs, each of which has none. */
export const mistakesWhileRunning = (settings: Settings): Mistake[] => [
  ...modelMistakes(settings, "reader"),
  ...crossCheck(
    settings,
    configuredPlatforms(settings).map(({ platform }) => platform.name),
  ),
];

function withFolders(config: Config, configDir: string): Config {
  const absolute = (path: string) => resolve(configDir, path.trim().replace(/^~(?=$|[/\\])/, homedir));
  // Absent keys must stay absent, or a channel's would override the defaults.
  const place = <T extends object>(section: T, ...keys: (keyof T)[]): T => ({
    ...section,
    ...Object.fromEntries(keys.filter((key) => section[key]).map((key) => [key, absolute(String(section[key]))])),
  });
  const withAccess = (policy: PolicySettings): PolicySettings =>
    policy.inspectAccess ? { ...policy, inspectAccess: placeAccess(policy.inspectAccess, absolute) } : policy;
  function withRemote(policy: PolicySettings): PolicySettings {
    const { ssh, kubernetes } = policy.remote ?? {};
    if (ssh) return { ...policy, remote: { ssh: place(ssh, "identityFile", "knownHostsFile") } };
    return kubernetes ? { ...policy, remote: { kubernetes: place(kubernetes, "kubeconfig") } } : policy;
  }
  const placePolicy = (policy: PolicySettings) => place(withRemote(withAccess(policy)), "workspace", "prompts");
  return {
    ...place(config, "dataDir", "prompts", "skills", "runbooks"),
    models: mapValues(config.models, (model) =>
      model.credentials ? { ...model, credentials: place(model.credentials, "keyFile") } : model,
    ),
    defaults: placePolicy(config.defaults),
    channels: mapValues(config.channels, placePolicy),
  };
}

/** Turns a config into settings. The cross-checks run inside the schema, so that their mistakes get line numbers too. */
export const settingsSchema = ({ configDir, env, role, platforms, variables }: LoadContext) =>
  Config.transform((written, context): Settings => {
    const mistakes: Mistake[] = [];
    let models = mapValues(written.models, (model) => withEnvironment(model, env));
    if (Object.keys(models).length === 0) {
      const input = modelFromEnvironment(env) ?? (hasHostedChat(written) ? undefined : { provider: "demo" });
      const found = input && ModelSettings.safeParse(input);
      if (found?.success) models = { main: found.data };
      else if (found)
        mistakes.push({ path: [], message: "OLLAMA_HOST is not an address. Write it like 127.0.0.1:11434." });
    }
    // The local chat runs when nothing else would.
    const wantsWeb = written.web ?? !(hasHostedChat(written) || platforms.length > 0);
    const web = wantsWeb === true ? WebSettings.parse({}) : wantsWeb || undefined;
    const config = { ...written, models, web };

    const present = configuredPlatforms(config).map(({ platform }) => platform.name);
    if (mistakes.length === 0) mistakes.push(...modelMistakes(config, role));
    mistakes.push(...crossCheck(config, [...present, ...platforms]));
    for (const mistake of mistakes) context.addIssue({ code: "custom", ...mistake });

    const secrets = secretsOf(config, variables, env);
    const main = models[config.defaults.model ?? defaultModelIn(models)];
    const { $schema: _hint, ...placed } = withFolders(config, configDir);
    return { ...placed, web, configDir, secrets, version: versionOf(config, secrets), demo: main?.provider === "demo" };
  });
