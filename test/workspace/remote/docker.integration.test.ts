import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import { tempFolder } from "../../agent/tools/support.ts";
import { has } from "../../support/programs.ts";
import { run, workspaceContract } from "../contract.ts";
import { farArgv } from "./far-process.ts";
import { remoteOf } from "./support.ts";

const { TEST_DOCKER_IMAGE: image, TEST_DOCKER_COMMAND: command } = process.env;

if (image) {
  describe("a workspace in a container", () =>
    workspaceContract(async (hidden) => {
      const remote = await remoteOf({ docker: { image, command } }, { channel: "test:contract" });
      onTestFinished(() => remote.machine.backend.container.destroy());
      return remote.fresh(hidden);
    }));
} else {
  test.skip("the contract on a running engine: set TEST_DOCKER_IMAGE to an image with bash and git", () => {});
}

// This shows what the bot asks of the program. It cannot show that an engine agrees.
test.runIf(await has("bubblewrap"))(
  "asks for no network, no privileges and limits, and removes an idle container",
  async () => {
    const folder = tempFolder();
    const script = `#!/bin/sh
cd ${folder}; echo "$*" >> calls
case $1 in
  container) cat state 2>/dev/null || { echo "Error: No such container" >&2; exit 1; } ;;
  run) echo true > state ;;
  rm) rm -f state ;;
  exec) shift 3; exec ${farArgv(join(folder, "volume"), "/var/tmp").join(" ")} "$@" ;;
esac`;
    writeFileSync(join(folder, "engine"), script, { mode: 0o755 });
    const calls = (verb: string) =>
      readFileSync(join(folder, "calls"), "utf8").match(new RegExp(`^${verb} .*`, "gm")) ?? [];
    const { workspace, files } = await remoteOf({
      docker: { image: "ops:3", command: join(folder, "engine"), idle: "1s" },
    });

    await run(workspace, "touch a");
    const flags =
      "--network=none --cap-drop=ALL --security-opt=no-new-privileges --user=1000:1000 --memory=2048m --cpus=2";
    expect(calls("run")[0].split(" ")).toEqual(expect.arrayContaining(flags.split(" ")));
    await expect.poll(() => calls("rm")).toHaveLength(1);
    expect([(await run(workspace, "ls")).output, await files()]).toEqual(["a\n", { exist: true }]);
    expect(calls("run")).toHaveLength(2);
  },
);
