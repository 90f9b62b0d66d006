import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { packagePath } from "../../../src/base/paths.ts";

const read = (path: string) => readFileSync(packagePath(path), "utf8");

test.each([
  ["discord.js", "."],
  ["@discordjs/ws", "."],
  ["@discordjs/rest", "."],
  ["@discordjs/voice", "voice"],
])("the workarounds were checked against this %s", (name, folder) => {
  const { version } = JSON.parse(read(`node_modules/${name}/package.json`));
  expect(
    /Checked against: (.*)\./.exec(read(`src/adapters/discord/${folder}/internals.ts`))?.[1].split(", "),
  ).toContain(`${name} ${version}`);
});
