import { readFileSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { isRestricted } from "../../../src/agent/permissions/decide.ts";
import { sendFileTool } from "../../../src/agent/tools/files/share.ts";
import { keepOutput } from "../../../src/agent/tools/output.ts";
import { redactor, SECRET, toolHarness } from "./support.ts";

describe("a file that holds a secret", () => {
  const key = ["-----BEGIN ", "-----\nbWFkZSB1cCBmb3IgYSB0ZXN0\n-----END ", "-----"].join("PRIVATE KEY");
  const text = `# shown as [redacted]\nurl: /?key=${SECRET}&retries=3\n${key}\nalso: ${SECRET}\nreplicas: 1\n`;
  async function afterReading(content = text) {
    const place = toolHarness({ a: content });
    await place.call("read_file", { path: "a" });
    return place;
  }

  test("keeps it through edits around it", async () => {
    const { call, at } = await afterReading();
    await call("edit_file", { path: "a", old_text: "replicas: 1", new_text: "replicas: 2" });
    await call("edit_file", { path: "a", old_text: "retries=3", new_text: "retries=5" });
    await call("edit_file", { path: "a", old_text: "also:", new_text: "spare:" });
    const expected = text.replace("replicas: 1", "replicas: 2").replace("=3", "=5").replace("also", "spare");
    expect(readFileSync(at("a"), "utf8")).toBe(expected);
  });

  test.each([
    ["write_file", { content: redactor.text(text) }, 2],
    ["write_file", { content: redactor.text(text).replaceAll("[redacted]", "<token>") }, 2],
    ["write_file", { content: "replicas: 2\n" }, 2],
    ["edit_file", { old_text: "bWFkZSB1", new_text: "x" }, 3],
    ["edit_file", { old_text: "77\nreplicas", new_text: "\nreplicas" }, 6],
  ])("does not lose it to %s %j", async (tool, args, line) => {
    const { effect, run, at } = await afterReading();
    await expect(effect(tool, { path: "a", ...args })).rejects.toThrow(`Line ${line} of a holds a secret`);
    await expect(run(tool, { path: "a", ...args })).rejects.toThrow("holds a secret");
    expect(readFileSync(at("a"), "utf8")).toBe(text);
  });

  test("is not overwritten even if it is too large to edit", async () => {
    const { call } = await afterReading(`${"x\n".repeat(2 ** 21)}${SECRET}`);
    await expect(call("write_file", { path: "a", content: "" })).rejects.toThrow("holds a secret");
  });
});

describe("a copy takes a person to read, as its original does", () => {
  async function expectGuarded({ effect, output }, path) {
    expect((await effect("read_file", { path })).caution).toContain("may hold secrets");
    expect(await output("grep", { pattern: "marker" })).toMatch(/^No matches/);
  }

  test.each([".env", ".env.production", ".npmrc", "id_rsa", "credentials.json"])("an attached %s", async (name) => {
    const place = toolHarness();
    const save = () => place.workspace.save("attachments/s1", name, Buffer.from("marker"), { maxBytes: 9 });
    for (const { path } of [await save(), await save()]) await expectGuarded(place, path);
  });

  test("a sent .env, which keeps its name in the thread", async () => {
    const place = toolHarness({ ".env": "marker" });
    const { send } = await place.call("send_file", { path: ".env" });
    expect(send.name).toBe(".env");
    await expectGuarded(place, send.path);
  });

  test("one that an earlier release saved", () =>
    expectGuarded(toolHarness({ "tool-output/s0/env": "marker" }), "tool-output/s0/env"));

  test("what a restricted call saves", async () => {
    const place = toolHarness({ ".kube/config": "marker" }, { restricted: true });
    await expectGuarded(place, (await place.call("send_file", { path: ".kube/config" })).send.path);
    const shown = await keepOutput("marker\n".repeat(99), place.context, { outputChars: 200, maxBytes: 1e6 });
    await expectGuarded(place, /is in (\S+);/.exec(shown)[1]);
  });

  test("a call is restricted by a caution or an ask rule on the file", async () => {
    const { effect } = toolHarness();
    const policy = { mode: "ask", allow: [], ask: ["read_file(hr/**)"], deny: [] };
    const restricted = async (path) => isRestricted(policy, await effect("send_file", { path }));
    expect(await Promise.all([".kube/config", "hr/pay.csv", "notes.md"].map(restricted))).toEqual([true, true, false]);
  });
});

test("send_file is refused at once where the chat takes no files", async () => {
  const tool = sendFileTool(0);
  await expect(toolHarness({ a: "1" }).effect(tool, { path: "a" })).rejects.toThrow("takes no files");
});
