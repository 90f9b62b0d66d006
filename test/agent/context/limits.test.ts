import { expect, test } from "vitest";
import { systemPrompt } from "../../../src/agent/context/prompts.ts";
import { diagnoseSkills, listSkills, skillTool } from "../../../src/agent/context/skills.ts";
import { tempFolder, toolHarness } from "../tools/support.ts";

const range = (length: number) => Array.from({ length }, (_, i) => String(i).padStart(4, "0"));
const skill = (description: string, body = "Do it.") => `---\ndescription: ${description}\n---\n${body}`;
const manySkills = (count: number) =>
  tempFolder(
    Object.fromEntries(
      range(count).map((n) => [
        `s${n}/SKILL.md`,
        skill(`${n === "0042" ? "Rotate keys. " : ""}${"Words. ".repeat(36)}`),
      ]),
    ),
  );

test.each([
  [40, /^- s0039: (Words. ){35}Words.$/m],
  [100, /^- s0099: Words.*…$/m],
  [500, /Keywords in place of a name.*\ns0000, .*s0499$/],
])("%d skills add at most 16,200 characters to the prompt", async (count, shown) => {
  const skills = await listSkills(manySkills(count), []);
  const [bare, full] = await Promise.all(
    [[], skills].map((each) => systemPrompt({ folders: [], skills: each, bootstrap: false })),
  );
  expect(full.length - bare.length).toBeLessThanOrEqual(16_200);
  expect(full).toMatch(shown);
});

test("a thousand folders are read, the rest are named, and keywords find a skill among them", async () => {
  const folder = manySkills(1002);
  const skills = await listSkills(folder, []);
  expect(skills).toHaveLength(1000);
  expect((await diagnoseSkills(folder))[1]).toMatchObject({
    status: "warn",
    detail: expect.stringContaining("s1000, s1001"),
  });
  await expect(toolHarness().call(skillTool(skills), { name: "rotate keys" })).rejects.toThrow("- s0042: Rotate keys.");
});

test("long instructions come whole, in pages that are never clipped, and a cut list of files says so", async () => {
  const body = `${range(900).join("\n")}\n${"🙂".repeat(3000)}`;
  const files = Object.fromEntries(range(203).map((n) => [`long/scripts/${n}.py`, ""]));
  const tool = skillTool(await listSkills(tempFolder({ "long/SKILL.md": skill("Long", body), ...files }), []));
  const { output } = toolHarness();
  let whole = "";
  for (let offset = 0; !Number.isNaN(offset); ) {
    const page = await output(tool, { name: "long", offset });
    expect([page.length <= 2000, page.isWellFormed()]).toEqual([true, true]);
    const [text, next] = page.split(/\n\[There is more.* offset (\d+)\.\]$/);
    whole += text;
    offset = Number(next);
  }
  expect(whole.slice(0, body.length)).toBe(body);
  expect(whole).toMatch(/\.py, and 3 more\. .*none can be run\]$/);
  await expect(output(tool, { name: "long", offset: 99_999 })).rejects.toThrow("end at offset");
});
