import type { Logger } from "pino";
import type { Workspace } from "../../agent/tools/workspace.ts";
import type { Outlet } from "../outbound/outlet.ts";
import type { Policy } from "../policy.ts";
import type { Sessions } from "../sessions.ts";
import type { LimitSettings } from "../settings.ts";
import type { Command } from "./commands/command.ts";
import type { Intake } from "./intake.ts";

/** What the handlers of one platform's events work with. */
export interface InboundParts {
  outlet: Outlet;
  intake: Intake;
  sessions: Sessions;
  commands: readonly Command[];
  limits: LimitSettings;
  log: Logger;
  policyOf(channel: string): Policy;
  workspaceOf(channel: string): Workspace;
}
