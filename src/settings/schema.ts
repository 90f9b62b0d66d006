import { z } from "zod";
import { PLATFORM_SECTIONS } from "../adapters/platforms.ts";
import { ModelSettings } from "../agent/models/settings.ts";
import { Gate } from "../agent/permissions/settings.ts";
import { MemberSettings } from "../agent/team.ts";
import { CommandToolSettings } from "../agent/tools/command-settings.ts";
import { McpSettings } from "../agent/tools/mcp/settings.ts";
import { apiSettings } from "../api/settings.ts";
import { Duration, TimeZone } from "../base/units.ts";
import { LimitSettings, PolicySettings } from "../channels/settings.ts";
import { BotBudget } from "../ledger/settings.ts";
import { TriggerSettings } from "../triggers/settings.ts";
import { PlatformId } from "./ids.ts";

const Folder = z.string().trim().min(1);

const Name = z
  .string()
  .regex(/^(?!.*__)[A-Za-z][\w-]{0,63}$/, "A name is a letter, then up to 63 letters, digits, - or single _.");

// The folders that own these schemas know no platform, so the form of their ids is checked here.
const People = z.array(PlatformId).optional();
const Named = z.array(PlatformId).min(1, "List someone, or leave `approvers` out for the channel's.").optional();
const Command = CommandToolSettings.safeExtend({ approvers: Named });
const Gates = z.array(Gate.extend({ approvers: Named })).optional();
const Policy = PolicySettings.extend({
  users: People,
  reads: z.array(PlatformId).optional(),
  notify: People,
  approvalChannel: PlatformId.optional(),
  approvers: People,
  gates: Gates,
});
const Trigger = TriggerSettings.safeExtend({ channel: PlatformId, from: PlatformId.optional() });

/** The config file, key by key. What depends on several keys is in cross-checks.ts. */
export const Config = z.strictObject({
  $schema: z.string().optional(),
  dataDir: Folder.default("./data"),
  redis: z.url({ protocol: /^rediss?$/, error: "Write an address such as redis://127.0.0.1:6379." }).optional(),
  timezone: TimeZone.default("UTC"),
  retention: Duration.prefault("90d"),
  shutdownGrace: Duration.prefault("8s"),
  limits: LimitSettings.prefault({}),
  budget: BotBudget.default({}),
  http: z
    .strictObject({
      port: z.number().int().min(0).max(65_535).default(3000),
      host: z.string().trim().min(1).default("127.0.0.1"),
    })
    .prefault({}),
  ...PLATFORM_SECTIONS,
  models: z.record(z.string(), ModelSettings).default({}),
  mcp: z.record(Name, McpSettings).default({}),
  tools: z.record(Name, Command).default({}),
  agents: z.record(Name, MemberSettings).default({}),
  plain: z.array(z.string().trim()).optional(),
  prompts: Folder.optional(),
  skills: Folder.optional(),
  runbooks: Folder.optional(),
  triggers: z.record(Name, Trigger).default({}),
  api: apiSettings(Name, PlatformId).optional(),
  defaults: Policy.default({}),
  channels: z.record(PlatformId, Policy).default({}),
});
export type Config = z.infer<typeof Config>;
