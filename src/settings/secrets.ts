import { createHash } from "node:crypto";
import { isStandIn } from "./roles.ts";
import type { Config } from "./schema.ts";

const SECRET_KEYS = ["token", "botToken", "appToken", "signingSecret", "apiKey"];
const SECRET_NAME = /auth(?!or(?!iz))|key|token|secret|passw|cookie|credential/i;
const PLAIN_HEADER = /^(accept|content-|user-agent|(http-)?referer|x-title|anthropic-|mcp-protocol)/i;
const ENV_SECRET_LENGTH = 12;

export const isSecretKey = (key: unknown): boolean => SECRET_KEYS.includes(String(key));

/** A variable such as API_KEY stays secret wherever it is put, be it in a server's `args`. */
export const isSecretVariable = (name: string, value: string): boolean =>
  SECRET_NAME.test(name) && value.length >= ENV_SECRET_LENGTH;

function secretsInUrl(text: string): string[] {
  if (!URL.canParse(text)) return [];
  const { password, searchParams } = new URL(text);
  const decoded = new URLSearchParams(`p=${password.replace(/[+&]/g, encodeURIComponent)}`).get("p") ?? "";
  const inQuery = [...searchParams].filter(([name]) => SECRET_NAME.test(name));
  return [password, decoded, ...inQuery.map(([, value]) => value)];
}

function secretsInText(text: string, key: string, parent: string): string[] {
  if (parent === "env") return text.length >= ENV_SECRET_LENGTH ? [text, ...secretsInUrl(text)] : [];
  if (parent === "headers") {
    const credential = text.replace(/^(Bearer|Basic|Token)\s+/i, "");
    const secret = SECRET_NAME.test(key) || (credential.length >= ENV_SECRET_LENGTH && !PLAIN_HEADER.test(key));
    return secret ? [credential] : [];
  }
  if (isSecretKey(key) && parent !== "inputs") return [text];
  return secretsInUrl(text);
}

function secretsIn(value: unknown, key = "", parent = ""): string[] {
  if (typeof value === "string") return secretsInText(value, key, parent);
  if (typeof value !== "object" || value === null) return [];
  return Object.entries(value).flatMap(([name, child]) => secretsIn(child, name, key));
}

export const secretsOf = (config: Config, more: string[]): string[] =>
  [...new Set([...secretsIn(config), ...more])].filter((secret) => secret && !isStandIn(secret));

/** Names a config in the audit trail. Rotating a secret or reordering keys does not change it. */
export function versionOf(config: Config, secrets: string[]): string {
  const longestFirst = secrets.toSorted((a, b) => b.length - a.length);
  const text = JSON.stringify(config, (key, value) => {
    if (key === "apiKey") return undefined;
    if (typeof value === "string") {
      const blanked = longestFirst.reduce((rest, secret) => rest.replaceAll(secret, ""), value);
      return blanked !== value || isStandIn(value) ? "" : value;
    }
    if (typeof value !== "object" || value === null || Array.isArray(value)) return value;
    return Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1)));
  });
  return createHash("sha256").update(text).digest("hex").slice(0, 12);
}
