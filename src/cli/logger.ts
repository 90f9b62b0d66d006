import { destination, type Logger, levels, pino } from "pino";
import { SetupError } from "../base/errors.ts";
import { createRedactor, type Redactor } from "../base/redact.ts";
import { suggest } from "../base/suggest.ts";
import type { Settings } from "../settings/load.ts";

/** Logs go to stderr: readable on a terminal, and JSON Lines anywhere else. */
export async function createLogger(redactor: Redactor): Promise<Logger> {
  const level = process.env.LOG_LEVEL?.trim().toLowerCase() || "info";
  const known = [...Object.keys(levels.values), "silent"];
  if (!known.includes(level)) throw new SetupError(`LOG_LEVEL is "${level}".`, suggest(level, known));
  const output = process.stderr.isTTY
    ? (await import("pino-pretty")).default({
        destination: 2,
        sync: true,
        ignore: "pid,hostname",
        singleLine: true,
        translateTime: "SYS:HH:MM:ss",
      })
    : destination({ dest: 2, sync: true });
  // Redacting the finished line also covers errors, stacks and child loggers' bindings.
  const streamWrite = (line: string) => `${JSON.stringify(redactor.deep(JSON.parse(line)))}\n`;
  return pino({ level, hooks: { streamWrite } }, output);
}

/** For commands that own the screen: they log only when LOG_LEVEL is set and stderr leads somewhere else. */
export const quietLogger = async ({ secrets }: Settings): Promise<Logger> =>
  process.env.LOG_LEVEL && !process.stderr.isTTY ? createLogger(createRedactor(secrets)) : pino({ level: "silent" });
