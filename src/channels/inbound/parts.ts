import type { Logger } from "pino";
import type { Run } from "../../agent/log/state.ts";
import type { Session } from "../../sessions/session.ts";
import type { Sessions } from "../../sessions/sessions.ts";
import type { Workspace } from "../../workspace/local/local-workspace.ts";
import type { PacedAdapter } from "../outbound/paced-adapter.ts";
import type { Policy } from "../policy.ts";
import type { LimitSettings } from "../settings.ts";
import type { Command } from "./commands/command.ts";
import type { Intake } from "./intake.ts";
import type { StartRun } from "./start-run.ts";

/** What the handlers of one platform's events work with. */
export interface InboundParts {
  pacedAdapter: PacedAdapter;
  intake: Intake;
  startRun: StartRun;
  sessions: Sessions;
  commands: readonly Command[];
  limits: LimitSettings;
  log: Logger;
  /** Whether pages of an ended run's reply are still to be posted. */
  isPosting(session: Session, run: Run): boolean | Promise<boolean>;
  policyOf(channel: string): Policy;
  workspaceOf(channel: string): Workspace;
}
