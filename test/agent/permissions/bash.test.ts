import { spawnSync } from "node:child_process";
import { readdirSync } from "node:fs";
import fc from "fast-check";
import { expect, it } from "vitest";
import { newParseAllowance, stepsOf } from "../../../src/agent/permissions/shell/parse.ts";
import { bashArgv } from "../../../src/workspace/local/process/run.ts";
import { scene } from "./support.ts";

// The only command that these pieces can spell is `a`, which does not exist; `>a` would leave a file in the scene.
const PIECES = [
  ..."a  ''\"\"\\\\\n$`(){},~*?[]#;=!é\r\t",
  "$'",
  '$"',
  "\\\n",
  ">a",
  "$(>a)",
  "`>a`",
  "<<a",
  "{a,a}",
  "\\t",
];

it("reads a plain command's words exactly as bash does", () => {
  const { root } = scene();
  const tails = fc.array(fc.constantFrom(...PIECES), { minLength: 1, maxLength: 7 });
  const plain = fc.sample(tails, { seed: 11, numRuns: 1000 }).flatMap((pieces) => {
    const command = `printf '<%s>' a ${pieces.join("")}`;
    const [step, ...more] = stepsOf(command, newParseAllowance()) ?? [];
    const isPlain = step && !more.length && !step.hasExtras && step.words.every(({ kind }) => kind === "fixed");
    return isPlain
      ? [
          [
            command,
            step.words
              .slice(2)
              .map(({ value }) => `<${value}>`)
              .join(""),
          ],
        ]
      : [];
  });
  expect(plain.length).toBeGreaterThan(100);
  const differing = plain.flatMap(([command, expected]) => {
    const [program, ...args] = bashArgv(command);
    const { stdout } = spawnSync(program, args, { cwd: root, encoding: "utf8" });
    return stdout === expected ? [] : [{ command, expected, stdout }];
  });
  expect(differing).toEqual([]);
  expect(readdirSync(root)).toEqual([]);
});
