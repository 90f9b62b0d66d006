import { z } from "zod";
import { AccessSettings, InspectSettings } from "../agent/permissions/inspect/settings.ts";
import { PermissionSettings } from "../agent/permissions/settings.ts";
import { Duration } from "../base/units.ts";
import { Budget } from "../ledger/settings.ts";
import { RemoteSettings } from "../workspace/settings.ts";

const Count = z.number().int().positive();

/** Every key is optional here, so that a channel overrides only what it names. */
export const PolicySettings = PermissionSettings.extend({
  model: z.string(),
  models: z.array(z.string()),
  workspace: z.string(),
  isolate: z.enum(["channel", "thread"]),
  remote: RemoteSettings,
  users: z.array(z.string()),
  reads: z.array(z.string()),
  approvers: z.array(z.string()),
  approvals: Count,
  selfApproval: z.boolean(),
  approvalTimeout: Duration,
  approvalChannel: z.string(),
  remindAfter: Duration,
  notify: z.array(z.string()),
  maxSteps: Count,
  disable: z.array(z.string()),
  inspect: InspectSettings,
  inspectAccess: AccessSettings,
  sandbox: z.enum(["none", "bubblewrap"]),
  network: z.boolean(),
  shellTimeout: Duration,
  budget: Budget,
  router: z.strictObject({ model: z.string(), among: z.array(z.string()).min(2) }),
  transcription: z.string(),
  voice: z.string(),
  voiceNames: z.array(z.string().regex(/[\p{L}\p{N}]/u, "A name needs a letter or a digit.")).min(1),
  voiceIdle: Duration,
  prompts: z.string(),
}).partial();
export type PolicySettings = z.infer<typeof PolicySettings>;

export const LimitSettings = z.strictObject({
  runsPerPersonPerMinute: Count.default(120),
  concurrentRuns: Count.default(200),
  queuedPerThread: Count.default(20),
  attachmentMb: z.number().positive().default(100),
  toolOutputMb: z.number().positive().default(50),
  savedOutputMb: z.number().positive().optional(),
  unpackedMb: z.number().positive().default(1000),
  messageChars: Count.default(100_000),
  webhookKb: Count.default(1024),
});
export type LimitSettings = z.infer<typeof LimitSettings>;
