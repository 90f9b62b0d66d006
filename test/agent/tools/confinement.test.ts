import { execFileSync } from "node:child_process";
import { mkdirSync, readdirSync, readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { toolHarness } from "./support.ts";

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
    await execFileSync("mkfifo", [at("pipe")]);
    for (const [tool, args] of uses("pipe"))
      await expect(call(tool, args)).rejects.toThrow(/not a (regular file|folder)/);
    expect(await output("grep", { pattern: "." })).toBe("No matches.");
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
