import { expect, onTestFinished, test } from "vitest";
import { HELPER_ARGV } from "../../../src/workspace/remote/backend.ts";
import { Helper, joined } from "../../../src/workspace/remote/helper.ts";
import { connectThrough } from "../../../src/workspace/remote/program.ts";
import { folderWith } from "../../support/folder.ts";

/** bash itself loses a signal only once in thousands, so this `kill` loses the first one that it is given. */
const LOSSY_KILL = 'BASH_FUNC_kill%%=() { if [[ $lost ]]; then builtin kill "$@"; else lost=1; fi; }';

test.each(["run", "dialog"])("a %s ends with its command, even if its watcher misses a signal", async (operation) => {
  const helper = await Helper.start(connectThrough(["env", LOSSY_KILL, ...HELPER_ARGV]));
  onTestFinished(() => helper.close());
  expect(await joined(helper.request([operation, folderWith({}), 600, crypto.randomUUID(), "echo done"]))).toBe(
    "done\n",
  );
});
