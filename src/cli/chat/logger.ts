import { type Logger, pino } from "pino";
import { createRedactor } from "../../base/redact.ts";
import type { Settings } from "../../settings/load.ts";
import { createLogger } from "../logger.ts";

/** For commands that own the screen: they log only when LOG_LEVEL is set and stderr leads somewhere else. */
export const quietLogger = async ({ secrets }: Settings): Promise<Logger> =>
  process.env.LOG_LEVEL && !process.stderr.isTTY ? createLogger(createRedactor(secrets)) : pino({ level: "silent" });
