import { chmodSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { App } from "../../src/app/start.ts";
import type { Recorded } from "../../src/audit/trail.ts";
import type { Platform, User } from "./platform.ts";
import { until } from "./thread.ts";

export const shell = (command: string) => ({ name: "shell", args: { command } });
export const write = (path: string, content = "hi") => ({ name: "write_file", args: { path, content } });
export const deploy = (service = "api") => ({ name: "deploy", args: { service } });

/** A command that marks its start in the workspace, and runs until the story writes the file `go`. */
export const HELD = "touch began; until [ -e go ]; do sleep 0.02; done";

/** A team command that logs each run to deploys.log in the workspace, and then runs `rest` there. */
export function deployTool(folder: string, settings: object = {}, rest = "") {
  const script = [
    "#!/bin/sh",
    'cd "$THREADHAND_WORKSPACE"',
    'if [ "$1" = --plan ]; then echo "would replace 3 pods of $2"; exit; fi',
    'echo "$1" >> deploys.log',
    rest,
  ];
  writeFileSync(join(folder, "deploy.sh"), script.join("\n"));
  chmodSync(join(folder, "deploy.sh"), 0o755);
  const inputs = { service: { enum: ["api", "web"] } };
  return { deploy: { description: "Deploy a service", inputs, run: ["./deploy.sh", "{{service}}"], ...settings } };
}

/** Waits for a message that only this person sees. */
export const toldPrivately = (chat: Platform, user: User, text: string) =>
  until(
    () => chat.messages.find((message) => message.privateTo === user && message.text.includes(text)),
    () => `${user} to be told "${text}": ${JSON.stringify(chat.messages.map((message) => message.text))}`,
  );

/** Waits until the audit trail of a bot in this process has this many records. */
export const audited = (bot: { app?: App }, count: number) =>
  until(
    async () => {
      const records: Recorded[] = [];
      for await (const record of bot.app?.audit.records() ?? []) records.push(record);
      return records.length >= count && records;
    },
    () => `${count} audit records`,
  ) as Promise<Recorded[]>;
