import { existsSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { PLATFORMS } from "../adapters/platforms.ts";
import { decodeText } from "../base/decode.ts";
import { messageOf, SetupError } from "../base/errors.ts";
import { closest } from "../base/suggest.ts";
import { parseDotenv } from "./dotenv.ts";

export type Environment = Record<string, string | undefined>;

export function readText(file: string): string {
  try {
    return decodeText(readFileSync(file));
  } catch (cause) {
    throw new SetupError(`Cannot read ${file} (${messageOf(cause)}).`, "Check its path and permissions.", { cause });
  }
}

/** A pasted value without the spaces and invisible characters around it. */
export const tidy = (value: string): string => value.replace(/^[\s\p{Cf}]+|[\s\p{Cf}]+$/gu, "");

/** Also removes quotes, which `docker --env-file` and Windows' `set` leave around a value. No token contains any. */
export const tidyToken = (value: string): string => tidy(tidy(value).replace(/^(["'])(.*)\1$/, "$2"));

const isTokenName = (variable: string) =>
  variable.endsWith("_API_KEY") ||
  PLATFORMS.some(({ name, local }) => !local && variable.startsWith(`${name.toUpperCase()}_`));

/**
 * The folder's `.env`, overridden by `real`, without empty values. It is kept out of process.env, which child processes
 * could inherit.
 */
export function readEnvironment(folder: string, real: Environment): Environment {
  const file = join(folder, ".env");
  // Python projects often have a folder of this name.
  const saved = existsSync(file) && !statSync(file).isDirectory() ? parseDotenv(file, readText(file)) : {};
  const entries = [...Object.entries(saved), ...Object.entries(real)];
  const tidied = entries.map(([name, value = ""]) => [name, isTokenName(name) ? tidyToken(value) : tidy(value)]);
  return Object.fromEntries(tidied.filter(([, value]) => value));
}

const REFERENCE = /\$(\$?)\{(?:([A-Za-z_]\w*)(?::-([^}]*))?\})?/g;

/** Fills in `${NAME}` and `${NAME:-fallback}`; `$${` is a literal `${`. What is filled in is not read again. */
export function expandVariables(text: string, lookUp: (name: string, fallback?: string) => string): string {
  return text.replace(REFERENCE, (whole, escaped: string, name?: string, fallback?: string) => {
    if (escaped) return whole.slice(1);
    if (!name) throw new Error(`Write a variable as \${NAME}, or a literal "\${" as "$\${".`);
    return lookUp(name, fallback);
  });
}

export function missingVariable(name: string, env: Environment): Error {
  const likely = closest(name, Object.keys(env), 1);
  const fix = likely ? `Did you mean ${likely}?` : "Set it in the environment, or in .env beside the config.";
  return new Error(`The variable ${name} is not set. ${fix}`);
}
