import { expect, test, vi } from "vitest";
import { systemPrompt } from "../../../src/agent/context/prompts.ts";
import { fakeTimers } from "../../support/clock.ts";
import { everything, node, odd, real, start } from "./mcp-support.ts";
import { PNG } from "./support.ts";

const text = (said: string) => ({ type: "text", text: said });

test("a structured result is added to the text, unless the text already says it", async () => {
  const { use } = start({ odd });
  const output = async (content: object[], structuredContent: object) =>
    (await use("odd__answer", { content, structuredContent })).output;
  expect(await output([text("Found 2.")], { ids: [7, 9] })).toBe('Found 2.\n{"ids":[7,9]}');
  expect(await output([], { ids: [] })).toBe('{"ids":[]}');
  expect(await output([text('{ "b": 2, "a": 1 }')], { a: 1, b: 2 })).toBe('{ "b": 2, "a": 1 }');
  expect(await output([text("plain")], { result: "plain" })).toBe("plain");
  expect(await output([text("7"), text("9")], { result: [7, 9] })).toBe("7\n9");
});

test("a result that misses its own schema is still that of a finished call", async () => {
  const { use } = start({ odd });
  const content = [text("Ticket 42 was created.")];
  expect(await use("odd__answer", { content, structuredContent: { id: 42 } })).toEqual({
    output: 'Ticket 42 was created.\n{"id":42}',
    failed: false,
  });
  expect(await use("odd__answer", { content })).toEqual({ output: "Ticket 42 was created.", failed: false });
});

test("eight images are shown, and any more are saved and named", async () => {
  const content = Array(9).fill({ type: "image", mimeType: "image/png", data: PNG.toString("base64") });
  const { image, moreImages, output } = await start({ odd }).use("odd__answer", { content });
  expect(new Set([image, ...moreImages].map(({ path }) => path)).size).toBe(8);
  expect(output.split("\n").map((line) => line.includes("not shown"))).toEqual([...Array(8).fill(false), true]);
});

test("a link says what it is, and whether only the server can open it", async () => {
  const link = (uri: string) => ({ type: "resource_link", name: "log", uri, description: "Last night" });
  const { output } = await start({ odd }).use("odd__answer", { content: [link("https://a.test/1"), link("db://1")] });
  expect(output).toMatch(/^\[log: https:\/\/a.test\/1 \(Last night\)\]\n\[log: db:\/\/1 .*own tools/);
});

test("progress keeps a call alive past `timeout`, up to `maxDuration`", async () => {
  const { use, heard } = start({ odd: { ...odd, timeout: "2m", maxDuration: "5m" } });
  fakeTimers("Timeout");
  const ended = expect(use("odd__toil")).rejects.toThrow(/still at work after 5m.*outcome is unknown/);
  await expect.poll(heard).toContain("toil");
  for (let minute = 0; minute < 5; minute++) {
    // The server reports progress just before it answers this call.
    await use("odd__pid");
    vi.advanceTimersByTime(60_000);
  }
  await ended;
  await expect.poll(heard).toContain("notifications/cancelled");
});

test("a server's instructions are quoted in the prompt, and a tool that runs only as a task is left out", async () => {
  const { servers, names } = start({ demo: everything, files: node(real("filesystem"), ".") });
  const prompt = async (disabled: string[]) =>
    systemPrompt({ folders: [], skills: [], servers: await servers.instructions(disabled), bootstrap: false });
  expect(await prompt([])).toMatch(/# MCP server demo\n\n.*\n> # Everything Server/);
  expect(await prompt(["demo"])).not.toContain("# MCP server");
  expect(await names()).not.toContain("demo__simulate-research-query");
  expect((await servers.diagnose())[0].detail).toMatch(/left out.*simulate-research-query/);
});

test("a tool carries all that decides where its calls go", async () => {
  const { tool, configDir } = start({ odd: { ...odd, env: { TARGET: "staging" } } });
  expect((await tool("odd__pid")).settings).toEqual({ ...odd, env: { TARGET: "staging" }, cwd: configDir });
});
