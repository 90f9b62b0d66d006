import { join } from "node:path";
import { describe } from "vitest";
import { LocalWorkspace } from "../../../src/workspace/local/local-workspace.ts";
import { tempFolder } from "../../agent/tools/support.ts";
import { has } from "../../support/programs.ts";
import { workspaceContract } from "../contract.ts";

const local = (sandbox?: { network: boolean }) => (hidden: string[]) => {
  const root = join(tempFolder(), "a/work");
  return new LocalWorkspace(root, { hidden: hidden.map((path) => join(root, path)), unpackedBytes: 1, sandbox });
};

describe("a local workspace", () => workspaceContract(local()));
describe.runIf(await has("bubblewrap"))("a local workspace with a sandbox", () =>
  workspaceContract(local({ network: false })),
);
