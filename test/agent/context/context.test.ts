import { symlinkSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import { z } from "zod";
import { hasBootstrap, systemPrompt } from "../../../src/agent/context/prompts.ts";
import { diagnoseSkills, listSkills, skillTool } from "../../../src/agent/context/skills.ts";
import { packagePath } from "../../../src/base/paths.ts";
import { Memory } from "../../../src/memory/memory.ts";
import { openSqlite } from "../../../src/store/sqlite.ts";
import { builtIn, redactor, SECRET, tempFolder, toolHarness, utf16, writeFiles } from "../tools/support.ts";

const SKILL = "---\nname: deploy\ndescription: Ship a café build\n---\n\nStep one.\nStep two.\n";
const prompt = (folders: string[], bootstrap = false) => systemPrompt({ folders, skills: [], bootstrap });

function openMemory(file = join(tempFolder(), "store.db")) {
  const store = openSqlite(file);
  onTestFinished(() => store.close());
  const memory = new Memory(store, redactor);
  const [save, search] = memory.tools();
  const inChannel = (channel: string) => {
    const { output } = toolHarness({}, { channel });
    return { save: (text: string) => output(save, { text }), search: (query: string) => output(search, { query }) };
  };
  return { memory, file, inChannel };
}

describe("skills", () => {
  test.each([
    ["as is", SKILL],
    ["with a BOM and CRLF", `\ufeff${SKILL.replaceAll("\n", "\r\n")}`],
    ["in UTF-16", utf16(SKILL)],
    ["in Windows-1252", Buffer.from(SKILL, "latin1")],
    ["after blank lines, with trailing spaces", `\n\n${SKILL.replaceAll("---", "--- ")}`],
    [
      "with a folded description and other keys",
      SKILL.replace("Ship a ", ">\n  Ship a\n  ").replace("name", "license: MIT\nname"),
    ],
    ["with a wrapped description", SKILL.replace("Ship a ", "Ship a\n  ")],
    ["pasted from a web page", SKILL.replaceAll(": ", ":\u00a0")],
    ["without a name", SKILL.replace("name: deploy\n", "")],
  ])("a skill is read %s", async (_, content) => {
    expect(await listSkills(tempFolder({ "deploy/SKILL.md": content }), [])).toMatchObject([
      { name: "deploy", description: "Ship a café build", instructions: "Step one.\nStep two." },
    ]);
  });

  test("a description may hold a colon or a hash without quotes", async () => {
    const [skill] = await listSkills(
      tempFolder({ "a/SKILL.md": SKILL.replace("Ship a", "Use when: #ops wants a") }),
      [],
    );
    expect(skill.description).toBe("Use when: #ops wants a café build");
  });

  test("a bad skill is skipped with its reason, and the rest work", async () => {
    const folder = tempFolder({
      "README.md": "not a skill",
      "a/SKILL.md": SKILL,
      "b/SKILL.md": SKILL,
      "c/SKILL.md": "Just text",
      "d/SKILL.md": "---\nname: d\n---\nText",
      "e/SKILL.md": "---\nname: [\n---\nText",
      "f/SKILL.md": SKILL.replace("deploy", "f\ndisable-model-invocation: true"),
    });
    expect((await listSkills(folder, [])).map(({ name }) => name)).toEqual(["deploy"]);
    expect((await diagnoseSkills(folder)).map(({ check, detail }) => `${check}: ${detail}`)).toEqual([
      "Skills: 1 skill",
      expect.stringMatching(/^Skill b: .*already named deploy/),
      expect.stringMatching(/^Skill c: .*front matter/),
      expect.stringMatching(/^Skill d: .*no `description`/),
      expect.stringMatching(/^Skill e: .*line \d/),
    ]);
  });

  test("new and changed skills are found without a restart, unless disabled", async () => {
    const folder = join(tempFolder(), "skills");
    expect(await listSkills(folder, [])).toEqual([]);
    writeFiles(folder, { "deploy/SKILL.md": SKILL });
    expect(await listSkills(folder, [])).toHaveLength(1);
    writeFiles(folder, { "deploy/SKILL.md": SKILL.replace("Ship", "Release") });
    expect((await listSkills(folder, []))[0].description).toMatch(/^Release/);
    expect(await listSkills(folder, ["deploy"])).toEqual([]);
  });

  test("the prompt holds only name and description; load_skill gives the rest, from that folder only", async () => {
    const folder = tempFolder({
      "deploy/SKILL.md": SKILL,
      "deploy/ref/a.md": "Details",
      "deploy/.env": "K=1",
      other: "x",
    });
    symlinkSync("../other", join(folder, "deploy/link"));
    const skills = await listSkills(folder, []);
    const text = await systemPrompt({ folders: [], skills, bootstrap: false });
    expect(text).toContain("- deploy: Ship a café build");
    expect(text).not.toContain("Step one");
    const load = (args: object) => toolHarness().call(skillTool(skills), { name: "deploy", ...args });
    expect((await load({})).output).toBe("Step one.\nStep two.\n\n[Files that load_skill can give: ref/a.md]");
    expect(await load({ file: "ref/a.md" })).toEqual({ output: "Details" });
    for (const file of ["../other", "link"]) await expect(load({ file })).rejects.toThrow("outside");
    await expect(load({ file: ".env" })).rejects.toThrow("secrets");
    await expect(load({ name: "other" })).rejects.toThrow("Skills: deploy");
  });

  test("the sample skill loads", async () => {
    const tool = skillTool(await listSkills(packagePath("config/skills"), []));
    expect(await toolHarness().output(tool, { name: "incident-triage" })).toMatch(/can give: references\/update.md\]$/);
  });
});

describe("prompt files", () => {
  test("global files come before the channel's, and a change shows at once", async () => {
    const global = tempFolder({
      "SOUL.md": utf16("Calm.\r\n"),
      "AGENTS.md": "---\ntitle: x\n---\nRules.",
      "PROFILE.md": " ",
    });
    const channel = tempFolder({ "AGENTS.md": "---\nNever on Fridays\n---\nLocal." });
    const folders = [global, channel, join(global, "missing")];
    expect(await prompt(folders)).toBe(
      `${await prompt([])}\n\n# AGENTS.md\n\nRules.\n\n# SOUL.md\n\nCalm.\n\n# AGENTS.md\n\nNever on Fridays\n\nLocal.`,
    );
    writeFiles(channel, { "AGENTS.md": "Changed." });
    expect(await prompt(folders)).toMatch(/Changed\.$/);
  });

  test("BOOTSTRAP.md is there only for the first conversation", async () => {
    const folders = [tempFolder({ "BOOTSTRAP.md": "Ask what the team runs." })];
    expect([await hasBootstrap(folders), await hasBootstrap([tempFolder()])]).toEqual([true, false]);
    expect(await prompt(folders, true)).toContain("Ask what the team runs.");
    expect(await prompt(folders)).toBe(await prompt([]));
  });

  test("rules that cannot be read are an error, not an absence", async () => {
    await expect(prompt([tempFolder({ "AGENTS.md": "x".repeat(2 ** 20 + 1) })])).rejects.toThrow(
      "AGENTS.md cannot be used",
    );
  });

  test("the default prompt and these tools leave room in a small window", async () => {
    const tools = [...builtIn, skillTool([]), ...openMemory().memory.tools()].map(({ name, description, input }) => {
      const { $schema: _, ...parameters } = z.toJSONSchema(input, { io: "input" });
      return { type: "function", function: { name, description, parameters } };
    });
    expect(JSON.stringify(tools).length).toBeLessThanOrEqual(5400);
    expect((await prompt([])).length).toBeLessThanOrEqual(1500);
  });
});

describe("memory", () => {
  test("a fact is found again after a restart, by rough words and in any script", async () => {
    const first = openMemory();
    for (const text of ["Deploys freeze on Fridays", "db-3 is the billing database", "数据库在周五备份"]) {
      await first.inChannel("slack:C1").save(text);
    }
    const { search } = openMemory(first.file).inChannel("slack:C1");
    expect(await search("when is the deploy freze?")).toMatch(/^\[\w{8}, Ada, [\d-]{10}\] Deploys freeze on Fridays/);
    expect(await search("备份")).toMatch(/^[^\n]*数据库在周五备份$/);
    expect(await search("kafka")).toBe("No memory matches.");
    expect((await search("")).split("\n")).toHaveLength(3);
  });

  test("nothing crosses to another channel, even one whose id starts the same", async () => {
    const { memory, inChannel } = openMemory();
    await inChannel("web:a:b").save("private fact");
    const [{ id }] = await memory.list("web:a:b");
    for (const channel of ["web:a", "web:a:bc"]) {
      expect(await inChannel(channel).search("private")).toBe("Nothing is remembered in this channel.");
      expect([await memory.forget(channel, id), await memory.forget(channel, `b:${id}`)]).toEqual([false, false]);
    }
    expect(await memory.forget("web:a:b", id)).toBe(true);
    expect(await memory.list("web:a:b")).toEqual([]);
  });

  test("secrets and repeats are not stored, and a channel's memories are bounded", async () => {
    const { memory, inChannel } = openMemory();
    const { save } = inChannel("slack:C1");
    await Promise.all([save(`key ${SECRET}`), save(`key ${SECRET}`)]);
    expect(await memory.list("slack:C1")).toMatchObject([{ text: "key [redacted]", by: "Ada" }]);
    await expect(save("x".repeat(1001))).rejects.toThrow();
    await Promise.allSettled(Array.from({ length: 505 }, (_, index) => save(`fact ${index}`)));
    expect(await memory.list("slack:C1")).toHaveLength(500);
    await expect(save("one more")).rejects.toThrow("/memory");
  });
});
