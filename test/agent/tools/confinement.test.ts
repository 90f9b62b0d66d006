import { execFileSync } from "node:child_process";
import { existsSync, mkdirSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { keepOutput } from "../../../src/agent/tools/output.ts";
import { LocalWorkspace } from "../../../src/workspace/local/local-workspace.ts";
import { redactor, SECRET, tempFolder, toolHarness } from "./support.ts";

const options = { mediaType: "text/plain", maxBytes: 10 };

describe("confinement", () => {
  const uses = (path: string) =>
    [
      ["read_file", { path }],
      ["write_file", { path, content: "x" }],
      ["edit_file", { path, old_text: "not", new_text: "x" }],
      ["grep", { path, pattern: "." }],
      ["glob", { path, pattern: "*" }],
      ["view_image", { path }],
      ["send_file", { path }],
    ] as const;

  test("no tool leaves the workspace, by any spelling or link", async () => {
    const { at, outside, effect, run } = toolHarness();
    mkdirSync(join(outside, "work-other"));
    symlinkSync(join(outside, "outside.txt"), at("link"));
    symlinkSync("../new.txt", at("dangling"));
    symlinkSync("../work-other", at("folder"));
    const paths = ["../outside.txt", join(outside, "outside.txt"), "link", "dangling", "folder/a", "../work-other/a"];
    for (const [tool, args] of [...paths, "folder/../outside.txt", "missing/../link"].flatMap(uses)) {
      await expect(effect(tool, args)).rejects.toThrow("outside the workspace");
      await expect(run(tool, args)).rejects.toThrow("outside the workspace");
    }
    expect(readdirSync(outside).sort()).toEqual(["outside.txt", "work", "work-other"]);
    expect(readFileSync(join(outside, "outside.txt"), "utf8")).toBe("not yours");
  });

  test("the bot's own files are out of reach inside the workspace", async () => {
    const { at, run, output } = toolHarness({
      "threadhand.yaml": "token",
      "data/store.db": "token",
      "database.md": "token",
    });
    symlinkSync("data", at("alias"));
    for (const [tool, args] of ["threadhand.yaml", "THREADHAND.yaml", "data/store.db", "alias/new"].flatMap(uses)) {
      await expect(run(tool, args)).rejects.toThrow("out of reach");
    }
    expect(await output("glob", { pattern: "*" })).toBe("database.md");
    expect(await output("grep", { pattern: "token" })).toBe("database.md:1:token");
  });

  test("a pipe is refused at once, and a search passes it by", async () => {
    const { at, call, output } = toolHarness();
    execFileSync("mkfifo", [at("pipe")]);
    for (const [tool, args] of uses("pipe"))
      await expect(call(tool, args)).rejects.toThrow(/not a (regular file|folder)/);
    expect(await output("grep", { pattern: "." })).toBe("No matches.");
  });

  test("a loop of links is an error", async () => {
    const { at, workspace } = toolHarness();
    symlinkSync("loop", at("loop"));
    await expect(workspace.resolve("loop")).rejects.toThrow("loop of symbolic links");
  });

  test("effects name the real path, with the caution of either name", async () => {
    const { at, effect } = toolHarness({ ".env": "A=1", "plain.txt": "" });
    symlinkSync(".env", at("notes"));
    symlinkSync("plain.txt", at("id_rsa"));
    symlinkSync("draft.md", at("AGENTS.md"));
    expect(await effect("read_file", { path: "notes" })).toMatchObject({
      acts: [{ kind: "read", subject: ".env" }],
      caution: ".env may hold secrets.",
    });
    expect((await effect("send_file", { path: at("id_rsa") })).caution).toContain("id_rsa");
    expect(await effect("write_file", { path: "./AGENTS.md", content: "" })).toMatchObject({
      acts: [{ kind: "edit", subject: "draft.md" }],
      caution: expect.stringContaining("instructions"),
    });
    expect((await effect("read_file", { path: "a/../plain.txt" })).caution).toBeUndefined();
  });
});

describe("save", () => {
  test("makes its root, and gives safe names that never collide", async () => {
    const workspace = new LocalWorkspace(join(tempFolder(), "a/b"), { hidden: [], unpackedBytes: 1 });
    const names = [
      "../../app.log.gz",
      "app.log.gz",
      ".env",
      "-rf $(x).txt",
      "..",
      "журнал.txt",
      `${"語".repeat(300)}.pdf`,
    ];
    const paths = [];
    for (const name of names) paths.push((await workspace.save("in", name, Buffer.from("x"), options)).path);
    const safe = [
      "app.log.gz",
      "app-2.log.gz",
      ".secrets/env",
      "rf_x_.txt",
      "file",
      "журнал.txt",
      `${"語".repeat(64)}.pdf`,
    ];
    expect(paths).toEqual(safe.map((name) => `in/${name}`));
    expect(readdirSync(join(workspace.root, "in"))).toHaveLength(names.length);
  });

  test("leaves nothing behind past the limit", async () => {
    const { workspace, at } = toolHarness();
    await expect(workspace.save("in", "big", Buffer.alloc(11), options)).rejects.toThrow("over the limit");
    expect(readdirSync(at("in"))).toEqual([]);
  });

  test("never writes or removes through a link", async () => {
    const { workspace, at } = toolHarness({ ".git/hooks/keep": "", "in/other": "" });
    symlinkSync(".git", at("steered"));
    symlinkSync("../target", at("in/a.txt"));
    await expect(workspace.save("steered/hooks", "a", Buffer.from("x"), options)).rejects.toThrow("symbolic link");
    await expect(workspace.remove("steered/hooks")).rejects.toThrow("symbolic link");
    await expect(workspace.remove(".")).rejects.toThrow("not a folder");
    expect((await workspace.save("in", "a.txt", Buffer.from("x"), options)).path).toBe("in/a-2.txt");
    await workspace.remove("steered");
    await workspace.remove("in");
    expect(readdirSync(at("."))).toEqual([".git"]);
    expect(existsSync(at(".git/hooks/keep"))).toBe(true);
  });
});

describe("keepOutput", () => {
  const keep = (output: string, workspace: LocalWorkspace, maxBytes = 2 ** 24) =>
    keepOutput(output, { workspace, session: "s1", call: "c1", redactor }, { outputChars: 1000, maxBytes });

  test("short output is only redacted", async () => {
    const { workspace, root } = toolHarness();
    expect(await keep(`key ${SECRET}`, workspace)).toBe("key [redacted]");
    expect(readdirSync(root)).toEqual([]);
  });

  test("megabytes are clipped to both ends and kept on disk, redacted across every cut", async () => {
    const { workspace, at } = toolHarness();
    const whole = `first\n${`😀😀 ${SECRET}\n`.repeat(100_000)}last`;
    const shown = await keep(whole, workspace);
    expect(shown).toMatch(/^first\n.*The whole is in tool-output\/s1\/c1\.txt.*last$/s);
    expect(shown.length).toBeLessThanOrEqual(1000);
    expect(shown.isWellFormed()).toBe(true);
    expect(readFileSync(at("tool-output/s1/c1.txt"), "utf8") === whole.replaceAll(SECRET, "[redacted]")).toBe(true);
  });

  test("says when only a part, or nothing, could be kept", async () => {
    const [one, other] = [toolHarness(), toolHarness()];
    expect(await keep("x".repeat(2 ** 21), one.workspace, 2 ** 20)).toContain("The first 1 MB are in");
    expect(readFileSync(one.at("tool-output/s1/c1.txt")).length).toBe(2 ** 20);
    writeFileSync(other.at("tool-output"), "");
    expect(await keep("x".repeat(5000), other.workspace)).toContain("could not be saved");
  });
});
