// A secret must be redacted before text is cut or quoted, since a part of one no longer looks like a secret.
import { randomBytes } from "node:crypto";
import { gzipSync } from "node:zlib";
import { describe, expect, test } from "vitest";
import { CommandToolSettings } from "../../../src/agent/tools/command-settings.ts";
import { commandTool } from "../../../src/agent/tools/commands.ts";
import { createRedactor } from "../../../src/base/redact.ts";
import { start } from "./mcp-support.ts";
import { SECRET, toolHarness, utf16 } from "./support.ts";

const BODY = Array.from({ length: 20 }, () => randomBytes(48).toString("base64"));
const KEY = ["BEGIN", "END"].map((word) => `-----${word} PRIVATE KEY-----`).join(`\n${BODY.join("\n")}\n`);
const VALUES = `tls: |\n${KEY.replace(/^/gm, "  ")}\nreplicas: 1\n`;
const keyParts = (text: string) =>
  BODY.filter((line) => text.includes(line.slice(0, 16)) || text.includes(line.slice(-16)));

describe.each([
  ["plain text", (text) => text],
  ["CRLF", (text) => text.replaceAll("\n", "\r\n")],
  ["UTF-16", utf16],
  ["a .gz", gzipSync],
])("a private key in %s", (_, stored) => {
  test("is on no page, and lines keep their numbers", async () => {
    const { output } = toolHarness({ a: stored(VALUES) });
    const page = (args) => output("read_file", { path: "a", ...args });
    expect(await page({ offset: 5 })).toBe("[redacted]\nreplicas: 1\n[Lines 5-24. End of file.]");
    expect(await page({ offset: 5, column: 9, limit: 2 })).toBe("[redacted]\n[Lines 5-6. Continue with offset 7.]");
    expect(await page({ offset: -4 })).toBe("[redacted]\nreplicas: 1\n[Lines 21-24. End of file.]");
    expect(await page({ limit: 3 })).toBe("tls: |\n  [redacted]\n[Lines 1-3. Continue with offset 4.]");
  });

  test("is in no line that grep shows", async () => {
    const { output } = toolHarness({ a: stored(VALUES) });
    for (const path of ["a", "."]) {
      expect(await output("grep", { path, pattern: "replicas", context: 2 })).toBe(
        "a-22-[redacted]\na-23-[redacted]\na:24:replicas: 1",
      );
      expect(keyParts(await output("grep", { path, pattern: "." }))).toEqual([]);
    }
  });
});

test("a key is hidden wherever the file's chunks end", async () => {
  for (const lines of [131_060, 130_700, 130_380, 131_072]) {
    const { output } = toolHarness({ a: "x\n".repeat(lines) + VALUES + "y\n".repeat(50_000) });
    expect(await output("read_file", { path: "a", offset: lines + 20, limit: 5 })).toMatch(
      /^\[redacted\]\nreplicas: 1\n\[Lines/,
    );
    const found = await output("grep", { pattern: "^  " });
    expect([keyParts(found), found.split("\n").length]).toEqual([[], 22]);
  }
});

test("a secret is hidden where a line is cut inside it", async () => {
  const { output } = toolHarness({ a: `${"x".repeat(390)}${SECRET}!` });
  expect(await output("read_file", { path: "a", column: 395 })).toMatch(/^\[redacted\]!/);
  expect(await output("grep", { pattern: "x" })).toContain("x[redacted]…");
});

describe("an edit's card", () => {
  async function cardOf(content, edit, overrides = {}) {
    const { call, preview } = toolHarness({ a: content }, overrides);
    await call("read_file", { path: "a" });
    return (await preview("edit_file", { path: "a", old_text: "replicas: 1", new_text: "replicas: 2", ...edit })).code;
  }

  test("masks a key in its context", async () => {
    expect(await cardOf(VALUES, {})).toBe(
      `--- a\n+++ a\n@@ -21,4 +21,4 @@\n${" [redacted]\n".repeat(3)}-replicas: 1\n+replicas: 2`,
    );
  });

  test("masks a configured secret of several lines", async () => {
    const secret = "first-marker\nsecond-marker";
    expect(await cardOf(`${secret}\nreplicas: 1\n`, {}, { redactor: createRedactor([secret]) })).not.toContain(
      "marker",
    );
  });

  test("does not mask what the model adds, even where that completes a key", async () => {
    const [header, footer] = [KEY.split("\n")[0], KEY.split("\n").at(-1)];
    expect(await cardOf(`${header}\nreplicas: 1\n`, { new_text: `run this\n${footer}` })).toContain("+run this");
  });
});

describe("a team command's card", () => {
  async function cardOf(settings, values, secrets = []) {
    const { outside, context } = toolHarness({}, { redactor: createRedactor(secrets) });
    const tool = commandTool("job", CommandToolSettings.parse({ description: "Job", ...settings }), {
      configDir: outside,
      maxBytes: 1e6,
    });
    return (await tool.preview(values, context)).code;
  }

  test("hides a secret that quoting would change, and shows the model's values", async () => {
    const [secret, value] = ["Xk9'marker-Zq81", "a1b2c3d4".repeat(4)];
    const settings = { inputs: { x: {} }, run: ["true", `--password=${secret}`, "Bearer {{ x }}"] };
    expect(await cardOf(settings, { x: value }, [secret])).toBe(`true '--password=[redacted]' 'Bearer ${value}'`);
  });

  test("hides a key where the middle of a dry run is left out", async () => {
    const dryRun = ["sh", "-c", 'seq 9999; echo "$KEY"; seq 2100'];
    const card = await cardOf({ run: ["true"], dryRun, env: { KEY } }, {});
    expect(card).toMatch(/characters left out.*\[redacted\]/s);
    expect(keyParts(card)).toEqual([]);
  });
});

test("the end of what a failing MCP server said holds no part of a key", async () => {
  const script = 'echo "$KEY" >&2; printf "%01300d failed\\n" 0 >&2; exit 1';
  const [finding] = await start({ broken: { command: "sh", args: ["-c", script], env: { KEY } } }).servers.diagnose();
  expect(finding.detail).toContain("It said: [redacted] 000");
});
