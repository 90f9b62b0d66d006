import { join } from "node:path";
import { expect, it } from "vitest";
import { readRunbook } from "../../src/agent/runbooks/files.ts";
import { knownTo } from "../../src/app/runbooks.ts";
import { loadSettings } from "../../src/settings/load.ts";
import { folderWith } from "../support/folder.ts";

const fileWith = (text: string) => join(folderWith({ "a.yaml": text }), "a.yaml");
const load = (text: string) => loadSettings({ config: fileWith(text), env: {} });
const tool = (more: string) => `tools:\n  a: {description: A, run: [a], ${more}}`;

it.each([
  [tool("approvers: [slack:U01], approvals: 2"), /:2 tools.a.approvals: .*1 approver\./],
  [tool("approvers: []"), /:2 tools.a.approvers: List someone/],
  [tool("dryRunMustPass: true"), /:2 tools.a.dryRunMustPass: .*Add `dryRun`/],
  ["defaults:\n  gates: [{rule: Bash(rm *)}]", /:2 defaults.gates\[0\]: .*Did you mean "shell"/],
  ["defaults:\n  gates: [{rule: shell, approvers: [slack:dbas]}]", /:2 .*approvers\[0\]: Slack needs an id/],
])("locates the mistake in %j", (text, message) => expect(load(text)).rejects.toThrow(message));

const readSignOff = async (signOff: string) =>
  (await readRunbook(fileWith(`steps:\n  - {name: A, do: It., signOff: ${signOff}}`), knownTo(await load("")))).steps[0]
    .signOff;

it.each([
  ["{approvers: [dbas]}", /:2 .*starts with its platform/],
  ["{approvers: [slack:U01], approvals: 2}", /:2 .*never come from 1 approver/],
  ["{aprovers: [slack:U01]}", /:2 .*approvers/],
])("locates the mistake in the sign-off %s", (signOff, message) =>
  expect(readSignOff(signOff)).rejects.toThrow(message),
);

it("takes a bare Discord id for an approver, as a number too", async () => {
  const [id, approvers] = ["1234567890123456789", ["discord:1234567890123456789"]];
  expect((await load(tool(`approvers: [${id}]`))).tools.a).toMatchObject({ approvers });
  expect(await readSignOff(`{approvers: [${id}]}`)).toEqual({ approvers });
});
