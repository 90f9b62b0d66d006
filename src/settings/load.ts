import { existsSync } from "node:fs";
import { dirname, join, relative, resolve } from "node:path";
import type { z } from "zod";
import { PLATFORMS, platformNamed } from "../adapters/platforms.ts";
import { SetupError } from "../base/errors.ts";
import { explainIssues, type Mistake, mistakesError } from "../base/issues.ts";
import { parseYaml } from "../base/yaml.ts";
import { type Environment, expandVariables, missingVariable, readEnvironment, readText, tidy } from "./environment.ts";
import { type ProcessRole, standIn } from "./roles.ts";
import type { Config } from "./schema.ts";
import { isSecretKey } from "./secrets.ts";
import { type LoadContext, type Settings, settingsSchema } from "./settings.ts";

export type { Settings };
export type SettingsInput = z.input<typeof Config>;

interface Options {
  /** Default: process.env. */
  env?: Environment;
  /** Variables that this role never reads may be missing; their settings then hold stand-ins. Default: "all". */
  role?: ProcessRole;
  /** Platforms whose adapters an embedding program brings. */
  platforms?: string[];
}

export const findConfig = (folder: string): string | undefined =>
  ["threadhand.yaml", "threadhand.yml"].map((name) => join(folder, name)).find(existsSync);

function check(label: string, input: unknown, context: LoadContext, reword = (mistake: Mistake) => mistake): Settings {
  const schema = settingsSchema(context);
  const result = schema.safeParse(input, { reportInput: true });
  if (result.success) return result.data;
  throw mistakesError(label, explainIssues(result.error.issues, schema).map(reword));
}

/** The keys that can be set without a config file. */
const VARIABLES: Record<string, string> = Object.fromEntries([
  ...PLATFORMS.flatMap(({ name, secrets }) =>
    Object.entries(secrets).map(([key, { variable }]) => [`${name}.${key}`, variable]),
  ),
  ["http.port", "PORT"],
]);

function fromEnvironment(context: LoadContext): Settings {
  const input: Record<string, object> = {};
  for (const [path, variable] of Object.entries(VARIABLES)) {
    const [section = "", key = ""] = path.split(".");
    const value = context.env[variable];
    if (value) input[section] = { ...input[section], [key]: key === "port" ? Number(value) : value };
  }
  return check("environment", input, context, ({ path, message }) => {
    const variable = VARIABLES[path.join(".")];
    if (variable) return { path: [variable], message: context.env[variable] ? message : "Missing. Set it too." };
    // A message about a whole section names its keys, which are variables here.
    const secrets = Object.entries(platformNamed(path.join("."))?.secrets ?? {});
    return { path: [], message: secrets.reduce((text, [key, secret]) => text.replace(key, secret.variable), message) };
  });
}

function fromFile(file: string, context: LoadContext): Settings {
  const expand = (text: string, path: PropertyKey[]) => {
    const secret = isSecretKey(path.at(-1));
    if (secret && /^\$[A-Z][A-Z_]*$/.test(text)) throw new Error(`A variable needs braces: \${${text.slice(1)}}.`);
    const expanded = expandVariables(text, (name, fallback) => {
      const value = (Object.hasOwn(context.env, name) ? context.env[name] : fallback) ?? standIn(context.role, path);
      if (value === undefined) throw missingVariable(name, context.env);
      // A fallback is written in the file, so it is judged as a literal and not as a variable.
      if (Object.hasOwn(context.env, name)) context.variables.push({ name, value, path: [...path] });
      return value;
    });
    return secret ? tidy(expanded) : expanded;
  };
  const nearby = relative(process.cwd(), file);
  const settings = parseYaml(nearby.startsWith("..") ? file : nearby, readText(file), settingsSchema(context), {
    expand,
  });
  return { ...settings, configFile: file };
}

/** Reads `config`, else threadhand.yaml in the current folder, else the environment alone. */
export async function loadSettings(options: Options & { config?: string } = {}): Promise<Settings> {
  return loadSettingsFrom(configFileOf(options.config), options);
}

export const configFileOf = (config: string | undefined): string | undefined =>
  config === undefined ? findConfig(process.cwd()) : resolve(config);

/** Without a file, it reads the environment alone. */
export function loadSettingsFrom(file: string | undefined, options: Options): Settings {
  const { env = process.env, role = "all", platforms = [] } = options;
  if (file && !existsSync(file)) {
    throw new SetupError(`There is no config at ${file}.`, "Check the path, or write one with `threadhand init`.");
  }
  const configDir = file ? dirname(file) : process.cwd();
  const context = { configDir, env: readEnvironment(configDir, env), role, platforms, variables: [] };
  return file ? fromFile(file, context) : fromEnvironment(context);
}

/** Checks settings that a program built. It reads no file and expands no variable. */
export function parseSettings(input: SettingsInput, options: Options & { configDir?: string } = {}): Settings {
  const { configDir = ".", env = process.env, role = "all", platforms = [] } = options;
  return check("settings", input, { configDir: resolve(configDir), env, role, platforms, variables: [] });
}
