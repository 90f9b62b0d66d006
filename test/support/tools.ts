import { chmodSync, writeFileSync } from "node:fs";
import { join } from "node:path";

export const shell = (command: string) => ({ name: "shell", args: { command } });
export const write = (path: string, content = "hi") => ({ name: "write_file", args: { path, content } });
export const deploy = (service = "api") => ({ name: "deploy", args: { service } });

/** A command that marks its start in the workspace, and runs until the story writes the file `go`. */
export const UNTIL_GO = "touch began; until [ -e go ]; do sleep 0.02; done";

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
