import { existsSync, readdirSync, readFileSync, statSync, utimesSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { keepOutput } from "../../../src/agent/tools/output.ts";
import { shellTool } from "../../../src/agent/tools/shell.ts";
import { LocalWorkspace } from "../../../src/workspace/local/local-workspace.ts";
import { scene } from "../permissions/support.ts";
import { redactor, SECRET, SHELL, toolHarness } from "./support.ts";

const MB = 2 ** 20;

function shell(savedBytes?: number) {
  const { root, context } = scene();
  const workspace = new LocalWorkspace(root, { hidden: [], unpackedBytes: 1, savedBytes });
  const tool = shellTool({ ...SHELL, maxBytes: 50 * MB });
  const run = async (command, call = "a") => (await tool.run({ command }, { ...context, workspace, call })).output;
  return { root, run, saved: (name = "") => join(root, "tool-output/s", name) };
}

it("writes output to disk, redacted, while the command still runs", async () => {
  const { root, run, saved } = shell();
  const running = run(`yes 'é ${SECRET}' | head -200000; until [ -e go ]; do sleep 0.05; done; echo last; exit 3`);
  await expect
    .poll(() => existsSync(saved("a.txt")) && statSync(saved("a.txt")).size > 2 * MB, { timeout: 20_000 })
    .toBe(true);
  writeFileSync(join(root, "go"), "");
  const shown = await running;
  expect(shown).toMatch(/^é \[redacted\]\n.*The whole is in tool-output\/s\/a.txt.*last\n\[Exit code 3.\]$/s);
  expect(shown.length).toBeLessThanOrEqual(10_000);
  expect(readFileSync(saved("a.txt"), "utf8") === `${"é [redacted]\n".repeat(200_000)}last\n`).toBe(true);
});

it("loses nothing of commands that end before the disk has caught up", async () => {
  const { run, saved } = shell();
  const calls = ["a", "b", "c", "d", "e", "f"];
  await Promise.all(calls.map((call) => run(`yes | head -c ${MB}`, call)));
  expect(calls.map((call) => statSync(saved(`${call}.txt`)).size)).toEqual(calls.map(() => MB));
});

it("keeps all saved output within its limit: the oldest goes, and what is recent stays", async () => {
  const { run, saved } = shell(2.5 * MB);
  const fill = (call) => run(`yes | head -c ${MB}; echo last`, call);
  await fill("a");
  await fill("b");
  expect(await fill("c")).toMatch(/could not be saved: .*limits.savedOutputMb.*last\n$/s);
  utimesSync(saved("a.txt"), 1000, 1000);
  utimesSync(saved("b.txt"), 2000, 2000);
  expect(await fill("d")).toContain("The whole is in");
  expect(readdirSync(saved()).sort()).toEqual([".gitignore", "b.txt", "d.txt"]);
});

describe("keepOutput", () => {
  const keep = (output: string, workspace: LocalWorkspace, maxBytes = 2 ** 24) =>
    keepOutput(output, { workspace, session: "s1", call: "c1", redactor }, { outputChars: 1000, maxBytes });

  it("short output is only redacted", async () => {
    const { workspace, root } = toolHarness();
    expect(await keep(`key ${SECRET}`, workspace)).toBe("key [redacted]");
    expect(readdirSync(root)).toEqual([]);
  });

  it("megabytes are clipped to both ends and kept on disk, redacted across every cut", async () => {
    const { workspace, at } = toolHarness();
    const whole = `first\n${`😀😀 ${SECRET}\n`.repeat(100_000)}last`;
    const shown = await keep(whole, workspace);
    expect(shown).toMatch(/^first\n.*The whole is in tool-output\/s1\/c1\.txt.*last$/s);
    expect(shown.length).toBeLessThanOrEqual(1000);
    expect(shown.isWellFormed()).toBe(true);
    expect(readFileSync(at("tool-output/s1/c1.txt"), "utf8") === whole.replaceAll(SECRET, "[redacted]")).toBe(true);
  });

  it("says when only a part, or nothing, could be kept", async () => {
    const [one, other] = [toolHarness(), toolHarness()];
    expect(await keep("x".repeat(2 ** 21), one.workspace, 2 ** 20)).toContain("The first 1 MB are in");
    expect(readFileSync(one.at("tool-output/s1/c1.txt")).length).toBe(2 ** 20);
    writeFileSync(other.at("tool-output"), "");
    expect(await keep("x".repeat(5000), other.workspace)).toContain("could not be saved");
  });
});
