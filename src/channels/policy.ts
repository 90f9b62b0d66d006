import { join } from "node:path";
import { withoutRealtime } from "../agent/models/choices.ts";
import type { ModelSettings } from "../agent/models/settings.ts";
import { platformOf } from "../base/place.ts";
import type { PolicySettings } from "./settings.ts";

const BUILT_IN = {
  mode: "ask",
  allow: [],
  ask: [],
  deny: [],
  approvals: 1,
  approvalTimeout: 24 * 3_600_000,
  remindAfter: 15 * 60_000,
  notify: [],
  maxSteps: 50,
  disable: [],
  inspect: [],
  sandbox: "none",
  network: false,
  shellTimeout: 10 * 60_000,
  budget: {},
} satisfies PolicySettings;

/** One channel's settings, with nothing left to default. */
export type Policy = PolicySettings & Required<Pick<PolicySettings, keyof typeof BUILT_IN | "model" | "workspace">>;

export interface PolicySource {
  dataDir: string;
  models: Record<string, ModelSettings>;
  defaults: PolicySettings;
  channels: Record<string, PolicySettings>;
}

/** The model of a channel that names none. */
export function defaultModelIn(models: PolicySource["models"]): string {
  const names = Object.keys(withoutRealtime(models));
  return names.includes("main") ? "main" : (names[0] ?? "main");
}

/** A channel's id as a folder name. */
const folderOf = (channel: string): string => channel.replace(/[^\w-]/g, "-");

/** A channel overrides the defaults key by key, but can only add to `ask`, `deny` and `gates`, and only turn `selfApproval` off. */
export function policyOf({ dataDir, models, defaults, channels }: PolicySource, channel: string): Policy {
  const own = channels[channel] ?? {};
  return {
    ...BUILT_IN,
    model: defaultModelIn(models),
    workspace: join(dataDir, "workspaces", folderOf(channel)),
    ...defaults,
    ...own,
    ask: [...(defaults.ask ?? []), ...(own.ask ?? [])],
    deny: [...(defaults.deny ?? []), ...(own.deny ?? [])],
    gates: [...(defaults.gates ?? []), ...(own.gates ?? [])],
    ...(defaults.selfApproval === false && { selfApproval: false }),
    budget: { ...defaults.budget, ...own.budget },
  };
}

/**
 * Where this channel's open cards also appear. It is never on another platform, since somebody with an account on both
 * could then vote twice.
 */
export const approvalChannelOf = (
  { approvalChannel }: Pick<Policy, "approvalChannel">,
  channel: string,
): string | undefined =>
  approvalChannel && platformOf(approvalChannel) === platformOf(channel) ? approvalChannel : undefined;
