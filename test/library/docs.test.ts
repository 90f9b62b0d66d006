import { spawnSync } from "node:child_process";
import { mkdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { packagePath } from "../../src/base/paths.ts";
import { configFolder } from "../adapters/terminal/harness.ts";
import { runScript } from "../support/process.ts";

const examplesIn = (page: string) =>
  [...readFileSync(packagePath(page), "utf8").matchAll(/^```ts\n(.*?)^```/gms)].map(([, code]) => code);
const current = examplesIn("docs/library.md");
const released = examplesIn("test/fixtures/format-1/library-examples.md");
/** Each once, with its place in its page. A program that was written against an earlier release must keep working. */
const PLACES = new Map([released, current].flatMap((page) => page.map((code, place) => [code, place] as const)));
const examples = [...PLACES.keys()];
const PRINTED = ["Feed the cat.", "HIGH: Checkout is down.", "Ana", "Change freeze.", "Feed the cat."];

const CALLS = {
  "notes.md": { name: "read_file", args: { path: "notes.md" } },
  Triage: { name: "submit", args: { severity: "high", summary: "Checkout is down." } },
  "on call": { name: "on_call", args: { team: "payments" } },
  Restart: { name: "shell", args: { command: "ls" } },
};

/** A project that has the built package installed, with each example as a file. */
async function project() {
  const world = await configFolder({ http: { port: 0 } });
  const put = (path: string, text: string) => writeFileSync(join(world.folder, path), text);
  const installed = join(world.folder, "node_modules/threadhand");
  mkdirSync(installed, { recursive: true });
  put("node_modules/threadhand/package.json", readFileSync(packagePath("package.json"), "utf8"));
  symlinkSync(packagePath(process.env.DIST ?? "dist"), join(installed, "dist"));
  for (const name of ["zod", "@types"])
    symlinkSync(packagePath(`node_modules/${name}`), join(world.folder, "node_modules", name));
  put("work/notes.md", "Feed the cat.");
  for (const [index, code] of examples.entries()) put(`${index}.mts`, code);
  world.model.script(
    ({ prompt, results }) => results[0] ?? { calls: [Object.entries(CALLS).find(([cue]) => prompt.includes(cue))[1]] },
  );
  return world;
}

test.each(examples.map((_, index) => index))("example %i runs, and its process ends by itself", async (index) => {
  const { folder } = await project();
  const { code, stdout, stderr } = await runScript(folder, `${index}.mts`);
  expect(code, stderr).toBe(0);
  expect(stdout).toContain(PRINTED[PLACES.get(examples[index])]);
});

test("the examples pass a strict type check, and a wrong use does not", async () => {
  expect([current.length, released.length]).toEqual([PRINTED.length, PRINTED.length]);
  const { folder } = await project();
  const wrong = `${current[1]}\n// @ts-expect-error\n(await bot.ask("", { schema: Triage })).missing;`;
  writeFileSync(join(folder, "wrong.mts"), wrong);
  const compilerOptions = { strict: true, noEmit: true, module: "nodenext", types: ["node"], skipLibCheck: true };
  writeFileSync(join(folder, "tsconfig.json"), JSON.stringify({ compilerOptions, include: ["*.mts"] }));
  const { status, stdout } = spawnSync(packagePath("node_modules/.bin/tsc"), { cwd: folder, encoding: "utf8" });
  expect([stdout, status]).toEqual(["", 0]);
});
