import { expect, it } from "vitest";
import { z } from "zod";
import { decide } from "../../../src/agent/permissions/decide.ts";
import { CommandToolSettings } from "../../../src/agent/tools/command-settings.ts";
import { commandTool } from "../../../src/agent/tools/commands.ts";
import { scene } from "../permissions/support.ts";

const DEPLOY = {
  description: "Deploy",
  inputs: { service: { enum: ["api", "web"] }, note: { optional: true, description: "Why" } },
  run: ["./deploy.sh", "{{service}}", "{{note}}"],
};

function build(changes = {}) {
  const { home, context } = scene({
    "../deploy.sh": '#!/bin/sh\nprintf "<%s>" "$@" "$KEY" "$THREADHAND_CALL_ID"\n[ "$1" != --broken ]',
    "deploy.sh": "#!/bin/sh\necho planted",
  });
  const settings = CommandToolSettings.parse({ ...DEPLOY, ...changes });
  return { tool: commandTool("deploy", settings, { configDir: home, maxBytes: 1e6 }), context };
}

it("runs the config's script with each value as one argument", async () => {
  const { tool, context } = build({ env: { KEY: "k" } });
  const note = "a b; $(c) {{service}} $&";
  expect(await tool.run({ service: "api", note }, context)).toEqual({ output: `<api><${note}><k><call-7>` });
  expect(await tool.run({ service: "api" }, context)).toEqual({ output: "<api><k><call-7>" });
});

it.each([
  [{ enum: ["a", "--all"] }, "{{x}}", ["a", "--all"], ["b", undefined]],
  [{}, "{{x}}", ["a-b"], ["-rf", "a\0", 1]],
  [{}, "--note={{x}}", ["-rf"], []],
  [{ pattern: "[a-z-]+" }, "{{x}}", ["a-b"], ["--all", "a b", "a\n"]],
  [{ pattern: "^--(all|some)$" }, "{{x}}", ["--all"], ["--none"]],
  [{ type: "integer" }, "{{x}}", [3], [-9, 1.5, "3"]],
  [{ type: "boolean" }, "{{x}}", [false], ["no"]],
])("checks %j in %s", async (x, argument, good, bad) => {
  const { tool } = build({ inputs: { x }, run: ["true", argument] });
  const results = await Promise.all([...good, ...bad].map((value) => tool.input.safeParseAsync({ x: value })));
  expect(results.flatMap(({ data }) => (data ? [data.x] : []))).toEqual(good);
  expect(z.toJSONSchema(tool.input).required).toEqual(["x"]);
});

it("shows the dry run on the card, also when it fails", async () => {
  const preview = async (...dryRun) => {
    const { tool, context } = build({ dryRun });
    return (await tool.preview({ service: "web", note: "a b" }, context)).code;
  };
  expect(await preview("./deploy.sh", "--plan", "{{service}}")).toBe(
    "./deploy.sh web 'a b'\n\n# Dry run:\n<--plan><web><><call-7>",
  );
  expect(await preview("./deploy.sh", "--broken")).toMatch(/FAILED.*Exit code 1/s);
  expect(await preview("./absent.sh")).toMatch(/FAILED.*Could not start/s);
  expect(await preview("seq", "100000")).toMatch(/\n1\n2\n.*characters left out.*\n100000$/s);
});

it("has its own lock, approvals and timeout", async () => {
  const { tool, context } = build({ lock: "deploy:{{service}}", approvals: 2, timeout: "50ms", run: ["sleep", "600"] });
  expect([tool.lock({ service: "api" }), tool.approvals]).toEqual(["deploy:api", 2]);
  expect((await tool.run({ service: "api" }, context)).output).toContain("Timed out");
});

it("lets a rule name its values", () => {
  const { tool, context } = build();
  const verdict = (input) =>
    decide({ mode: "ask", allow: ["deploy(api *)"], ask: [], deny: [] }, "deploy", tool.effect(input, context), [])
      .verdict;
  const calls = [{ service: "api" }, { note: "x y", service: "api" }, { note: "api", service: "web" }];
  expect(calls.map(verdict)).toEqual(["allow", "allow", "ask"]);
});

it.each([
  [{ run: ["a", "{{servce}}"] }, "{{servce}} names no input"],
  [{ lock: "{{toString}}" }, "names no input"],
  [{ run: ["{{note}}"] }, "any program"],
  [{ run: [] }, "Name the program"],
  [{ inputs: { ...DEPLOY.inputs, x: { pattern: "(" } } }, "Not a regular expression"],
])("refuses the config %j", (changes, message) => {
  expect(CommandToolSettings.safeParse({ ...DEPLOY, ...changes }).error?.message).toContain(message);
});

it.each([
  ["^([a-z0-9]+-?)+$", "All of it must match"],
  ["^(?!admin)([a-z0-9]+-?)+$", "took too long"],
])("ends the check of %s on a value that makes it backtrack", async (pattern, message) => {
  const { tool } = build({ inputs: { x: { pattern, description: "Name" } }, run: ["true", "{{x}}"] });
  const { error } = await tool.input.safeParseAsync({ x: "payments-gateway-canary-europe-west-blue2.eu" });
  expect(error.message).toContain(message);
  expect(await tool.input.parseAsync({ x: "payments-gateway" })).toEqual({ x: "payments-gateway" });
  expect(z.toJSONSchema(tool.input).properties.x).toMatchObject({ pattern, description: "Name" });
});

it("takes a filler for an input that was left out, where it can be no value", () => {
  const inputs = {
    region: { enum: ["eu"], optional: true },
    tag: { pattern: "v\\d+", optional: true },
    replicas: { type: "integer", optional: true },
    note: { optional: true, description: "Why" },
  };
  const { tool } = build({ inputs, run: ["true"] });
  expect(tool.input.parse({ region: "", tag: null, replicas: 0, note: "" })).toEqual({ replicas: 0, note: "" });
  const { required, properties } = z.toJSONSchema(tool.input, { io: "input" });
  expect([required, properties.note]).toEqual([undefined, { type: "string", description: "Why" }]);
});

it("names as its settings what decides a call, and not its description", () => {
  const { home } = scene();
  const settingsOf = (changes, configDir = home) =>
    commandTool("deploy", CommandToolSettings.parse({ ...DEPLOY, ...changes }), { configDir, maxBytes: 1 }).settings;
  const changed = [{ env: { TARGET: "production" } }, { run: ["./other.sh"] }, { lock: "a" }, { timeout: "1s" }];
  for (const changes of changed) expect(settingsOf(changes)).not.toEqual(settingsOf({}));
  expect(settingsOf({}, "/elsewhere")).not.toEqual(settingsOf({}));
  expect(settingsOf({ description: "Ship" })).toEqual(settingsOf({}));
});
