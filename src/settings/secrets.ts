import { createHash } from "node:crypto";
import { PLATFORMS } from "../adapters/platforms.ts";
import { secretsOfModel } from "../agent/models/settings.ts";
import { canonicalJson } from "../base/ids.ts";
import { isPlainValue } from "./plain-values.ts";
import { isStandIn } from "./roles.ts";
import type { Config } from "./schema.ts";

const SECRET_KEYS = [
  "token",
  "apiKey",
  "clientSecret",
  "privateKey",
  ...PLATFORMS.flatMap(({ secrets }) => Object.keys(secrets)),
];
const SECRET_NAME =
  /auth(?!or(?!iz))|key|token|secret|pass(w|phrase|code)|cookie|credential|(^|_)(pass|pwd?|pat|pin|salt|dsn)($|_)/i;
const PLAIN_HEADER = /^(accept|content-|user-agent|(http-)?referer|x-title|anthropic-|mcp-protocol)/i;
const ENV_SECRET_LENGTH = 12;
const PROXY_VARIABLE = /^(https?|all)_proxy$/i;

export const isSecretKey = (key: unknown): boolean => SECRET_KEYS.includes(String(key));

/** A `${NAME}` that the config filled in from the environment, and where. */
export interface UsedVariable {
  name: string;
  value: string;
  path: PropertyKey[];
}

/** Whatever a tool or an MCP server takes from a variable is a secret. Elsewhere, the variable's name decides. */
function isSecretVariable({ name, value, path }: UsedVariable, plain: string[]): boolean {
  const listed = plain.includes(name) || (path.at(-2) === "env" && plain.includes(String(path.at(-1))));
  const forTool = path[0] === "tools" || path[0] === "mcp" || (path[0] === "agents" && path[2] === "acp");
  return !listed && value.length >= ENV_SECRET_LENGTH && (forTool || SECRET_NAME.test(name));
}

function secretsInUrl(text: string): string[] {
  if (!URL.canParse(text)) return [];
  const { password, searchParams } = new URL(text);
  const decoded = new URLSearchParams(`p=${password.replace(/[+&]/g, encodeURIComponent)}`).get("p") ?? "";
  const inQuery = [...searchParams].filter(([name]) => SECRET_NAME.test(name));
  return [password, decoded, ...inQuery.map(([, value]) => value)];
}

interface Text {
  text: string;
  key: string;
  parent: string;
}

function textsIn(value: unknown, key = "", parent = ""): Text[] {
  if (typeof value === "string") return [{ text: value, key, parent }];
  if (typeof value !== "object" || value === null) return [];
  return Object.entries(value).flatMap(([name, child]) => textsIn(child, name, key));
}

function secretsInText({ text, key, parent }: Text): string[] {
  if (parent === "headers") {
    const credential = text.replace(/^(Bearer|Basic|Token)\s+/i, "");
    const secret = SECRET_NAME.test(key) || (credential.length >= ENV_SECRET_LENGTH && !PLAIN_HEADER.test(key));
    return secret ? [credential] : [];
  }
  return isSecretKey(key) && parent !== "inputs" && parent !== "env" ? [text] : secretsInUrl(text);
}

/** The people and channels that the config names, with and without their platform. */
function idsIn({ defaults, channels, triggers }: Config): string[] {
  const people = [defaults, ...Object.values(channels)].flatMap(({ users = [], approvers = [] }) => [users, approvers]);
  const ids = [...people.flat(), ...Object.keys(channels), ...Object.values(triggers).map(({ channel }) => channel)];
  return ids.flatMap((id) => [id, id.slice(id.indexOf(":") + 1)]);
}

/** The texts that must never be stored, shown or logged. `env` is the environment that commands inherit from. */
export function secretsOf(config: Config, used: UsedVariable[], env: Record<string, string | undefined>): string[] {
  const { plain = [] } = config;
  const texts = textsIn(config);
  const shown = new Set(texts.flatMap(({ text, parent }) => (parent === "env" || parent === "headers" ? [] : text)));
  const listed = used.filter(({ name }) => plain.includes(name)).map(({ value }) => value);
  const isPlain = ({ text, key }: Text) =>
    plain.includes(key) ||
    listed.includes(text) ||
    (!SECRET_NAME.test(key) && (shown.has(text) || isPlainValue(key, text)));
  const proxies = Object.entries(env).flatMap(([name, value = ""]) => (PROXY_VARIABLE.test(name) ? value : []));

  const secrets = [
    ...texts.flatMap(secretsInText),
    ...Object.values(config.models).flatMap(secretsOfModel),
    ...texts.flatMap((each) =>
      each.parent === "env" && each.text.length >= ENV_SECRET_LENGTH && !isPlain(each) ? each.text : [],
    ),
    ...used
      .filter((variable) => isSecretVariable(variable, plain))
      .flatMap(({ value }) => [value, ...secretsInUrl(value)]),
    ...proxies.flatMap((proxy) => secretsInUrl(proxy.includes("://") ? proxy : `http://${proxy}`)),
  ];
  const ids = idsIn(config);
  return [...new Set(secrets)].filter((secret) => secret && !isStandIn(secret) && !ids.includes(secret));
}

/** Names a config in the audit trail. Rotating a secret or reordering keys does not change it. */
export function versionOf(config: Config, secrets: string[]): string {
  const longestFirst = secrets.toSorted((a, b) => b.length - a.length);
  const text = canonicalJson(config, (key, value) => {
    if (key === "apiKey") return undefined;
    if (typeof value !== "string") return value;
    const blanked = longestFirst.reduce((rest, secret) => rest.replaceAll(secret, ""), value);
    return blanked !== value || isStandIn(value) ? "" : value;
  });
  return createHash("sha256").update(text).digest("hex").slice(0, 12);
}
