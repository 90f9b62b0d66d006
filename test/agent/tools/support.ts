import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { onTestFinished } from "vitest";
import { builtInTools } from "../../../src/agent/tools/builtin.ts";
import type { Tool, ToolContext, ToolResult } from "../../../src/agent/tools/tool.ts";
import { createRedactor } from "../../../src/base/redact.ts";
import { LocalWorkspace } from "../../../src/workspace/local/local-workspace.ts";

export const SECRET = "made-up-secret-4f9a1c77";
export const redactor = createRedactor([SECRET]);
export const SHELL = { sandbox: "none", network: true, timeoutMs: 60_000, maxBytes: 1e6 };
export const builtIn = builtInTools({ vision: true, uploadBytes: 100_000, shell: SHELL });

export function writeFiles(folder: string, files: Record<string, string | Uint8Array>): void {
  for (const [path, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, path)), { recursive: true });
    writeFileSync(join(folder, path), content);
  }
}

export function tempFolder(files: Record<string, string | Uint8Array> = {}): string {
  const folder = realpathSync(mkdtempSync(join(tmpdir(), "threadhand-tools-")));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }));
  writeFiles(folder, files);
  return folder;
}

/** A workspace beside a file that it must not reach, and calls made in the order that the agent loop makes them. */
export function toolHarness(files: Record<string, string | Uint8Array> = {}, overrides: Partial<ToolContext> = {}) {
  const outside = tempFolder({ "outside.txt": "not yours" });
  const root = join(outside, "work");
  mkdirSync(root);
  writeFiles(root, files);
  const hidden = [join(root, "threadhand.yaml"), join(root, "data"), outside];
  const workspace = new LocalWorkspace(root, { hidden, unpackedBytes: 2 ** 20 });
  const versions = new Map<string, string>();
  const stop = new AbortController();
  const context: ToolContext = {
    call: "call1",
    session: "s1",
    channel: "slack:C1",
    requester: { id: "slack:U1", name: "Ada" },
    workspace,
    redactor,
    signal: stop.signal,
    lastRead: (path) => versions.get(path),
    outputChars: 2000,
    ...overrides,
  };
  const find = (tool: string | Tool) => (typeof tool === "string" ? builtIn.find((each) => each.name === tool) : tool);
  const step = (method: "effect" | "preview" | "fingerprint" | "run") => async (tool: string | Tool, args: unknown) =>
    find(tool)[method](find(tool).input.parse(args), context);
  async function call(tool: string | Tool, args: unknown): Promise<ToolResult> {
    await step("effect")(tool, args);
    const answer = await step("run")(tool, args);
    const result = typeof answer === "string" ? { output: answer } : answer;
    if (result.read) versions.set(result.read.path, result.read.version);
    return result;
  }
  const output = async (tool: string | Tool, args: unknown) => (await call(tool, args)).output;
  const steps = {
    effect: step("effect"),
    preview: step("preview"),
    fingerprint: step("fingerprint"),
    run: step("run"),
  };
  return { root, outside, workspace, context, stop, call, output, ...steps, at: (path: string) => join(root, path) };
}

export const utf16 = (text: string) => Buffer.from(`\ufeff${text}`, "utf16le");

export const PNG = Buffer.from(
  "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==",
  "base64",
);

/** A one-page PDF that shows `text`. */
export function pdf(text: string): Buffer {
  const content = `BT /F1 12 Tf 20 100 Td (${text}) Tj ET`;
  const objects = [
    "<< /Type /Catalog /Pages 2 0 R >>",
    "<< /Type /Pages /Kids [3 0 R] /Count 1 >>",
    "<< /Type /Page /Parent 2 0 R /MediaBox [0 0 600 200] /Contents 4 0 R /Resources << /Font << /F1 5 0 R >> >> >>",
    `<< /Length ${content.length} >>\nstream\n${content}\nendstream`,
    "<< /Type /Font /Subtype /Type1 /BaseFont /Helvetica >>",
  ];
  const body = objects.map((object, index) => `${index + 1} 0 obj\n${object}\nendobj\n`).join("");
  return Buffer.from(`%PDF-1.4\n${body}trailer\n<< /Root 1 0 R /Size 6 >>\n%%EOF\n`);
}
