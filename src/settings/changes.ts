import { isDeepStrictEqual } from "node:util";
import type { ApiSettings } from "../api/settings.ts";
import type { Config } from "./schema.ts";
import type { Settings } from "./settings.ts";

/** "live" promises that the key is read at each use, or that what is built from it follows `LiveSettings.onChange`. */
type Kind = "live" | "restart";
type Kinds<Section> = Record<keyof Section, Kind>;
type Key = Exclude<keyof Config, "$schema">;

/** The compiler asks for each new key here. The keys of a policy need no entry, since `policyOf` reads them at each use. */
const kindsIn = ({ web }: Pick<Settings, "web">): Record<Key, Kind | Record<string, Kind>> => ({
  dataDir: "restart",
  redis: "restart",
  http: "restart",
  // It decides which day's log of the ledger a call goes to.
  timezone: "restart",
  slack: "restart",
  discord: "restart",
  web: "restart",
  limits: {
    runsPerPersonPerMinute: "live",
    concurrentRuns: "live",
    queuedPerThread: "live",
    toolOutputMb: "live",
    savedOutputMb: "live",
    unpackedMb: "live",
    webhookKb: "live",
    // The local chat builds these two into its routes and its page.
    attachmentMb: web ? "restart" : "live",
    messageChars: web ? "restart" : "live",
  } satisfies Kinds<Config["limits"]>,
  api: { tokens: "live", url: "live", signIn: "live", people: "live", a2a: "live" } satisfies Kinds<ApiSettings>,
  retention: "live",
  shutdownGrace: "live",
  budget: "live",
  models: "live",
  mcp: "live",
  tools: "live",
  agents: "live",
  plain: "live",
  prompts: "live",
  skills: "live",
  runbooks: "live",
  triggers: "live",
  defaults: "live",
  channels: "live",
});

/** Deep enough for `channels.ID.approvers`. Deeper keys, such as those of headers, are the operator's own text. */
const NAMED_DEPTH = 3;

const isSection = (value: unknown): value is Record<string, unknown> =>
  typeof value === "object" && value !== null && !Array.isArray(value);

function differences(before: unknown, after: unknown, path: string[]): string[] {
  if (isDeepStrictEqual(before, after)) return [];
  if (!isSection(before) || !isSection(after) || path.length === NAMED_DEPTH) return [path.join(".")];
  const keys = new Set([...Object.keys(before), ...Object.keys(after)]);
  return [...keys].flatMap((key) => differences(before[key], after[key], [...path, key]));
}

/** The keys whose values differ, such as `defaults.approvers`. */
export function changedKeys(before: Settings, after: Settings): string[] {
  const keys = (Object.keys(kindsIn(before)) as Key[]).flatMap((key) => differences(before[key], after[key], [key]));
  // Without a model named main, the first one is the default.
  const isReordered = !isDeepStrictEqual(Object.keys(before.models), Object.keys(after.models));
  return isReordered && !keys.some((key) => key.startsWith("models.")) ? [...keys, "models"] : keys;
}

/** `wanted`, but with the running value of each key that needs a restart. */
export function withoutRestart(running: Settings, wanted: Settings): Settings {
  const kept = Object.entries(kindsIn(running)).flatMap(([key, kind]) => {
    const [before, after] = [running[key as Key], wanted[key as Key]];
    if (typeof kind === "string") return kind === "restart" ? [[key, before]] : [];
    const fixed = Object.keys(kind).filter((name) => kind[name] === "restart");
    if (!fixed.length || !isSection(after)) return [];
    const values = fixed.map((name) => [name, isSection(before) ? Reflect.get(before, name) : undefined]);
    return [[key, { ...after, ...Object.fromEntries(values) }]];
  });
  return { ...wanted, ...Object.fromEntries(kept) };
}
