import { readdir } from "node:fs/promises";
import { basename, join } from "node:path";
import { stripVTControlCharacters } from "node:util";
import { parse } from "yaml";
import { z } from "zod";
import { type Finding, messageOf } from "../../base/errors.ts";
import { grouped, head, oneLine, plural } from "../../base/text.ts";
import { readCaution } from "../../workspace/cautions.ts";
import { LocalWorkspace } from "../../workspace/local/local-workspace.ts";
import { readFileTool } from "../tools/files/read.ts";
import { defineTool, type Tool } from "../tools/tool.ts";
import { type Document, readDocument, undefinedIfMissing } from "./document.ts";
import { search } from "./search.ts";

const DESCRIPTION_CHARS = 1024;
const MOST_FOLDERS = 1000;
const MOST_FILES_NAMED = 200;
/** Kept free on a page for the note that ends it. */
const NOTE_CHARS = 200;

export interface Skill {
  name: string;
  description: string;
  instructions: string;
  folder: string;
}

const FrontMatter = z.object({
  name: z.string().trim().optional(),
  description: z.string({ error: "It has no `description`." }).trim().min(1, "Its `description` is empty."),
  "disable-model-invocation": z.string().optional(),
});

function parseFields(frontMatter: string): unknown {
  // Text pasted from a web page or a terminal brings characters that cannot be seen.
  const plain = stripVTControlCharacters(frontMatter).replaceAll("\u00a0", " ").replaceAll("\0", "");
  // People write "description: Use when: ...", which other agents accept and YAML does not.
  const quoted = plain.replace(/^description:[ \t]+([^\s"'|>].*)$/m, "description: >-\n  $1");
  return parse(quoted, { schema: "failsafe", logLevel: "error" }) ?? {};
}

/** Undefined for a skill that asks not to be offered to the model. It is async, so that `parsed` keeps a failure too. */
async function parseSkill(folder: string, { frontMatter, body }: Document): Promise<Skill | undefined> {
  if (frontMatter === undefined) throw new Error("It does not start with front matter between two `---` lines.");
  const fields = FrontMatter.safeParse(parseFields(frontMatter));
  if (!fields.success) throw new Error(fields.error.issues[0]?.message);
  if (/^(true|yes)$/i.test(fields.data["disable-model-invocation"] ?? "")) return undefined;
  const name = fields.data.name || basename(folder);
  if (!/^[\p{L}\p{N}][\p{L}\p{M}\p{N} ._-]{0,63}$/u.test(name)) {
    throw new Error("Its `name` is not up to 64 letters, digits and hyphens.");
  }
  if (!body) throw new Error("It has no instructions after the front matter.");
  return { name, description: oneLine(fields.data.description, DESCRIPTION_CHARS), instructions: body, folder };
}

const parsed = new WeakMap<Document, Promise<Skill | undefined>>();

async function readSkill(folder: string): Promise<Skill | undefined> {
  const document = (await readDocument(join(folder, "SKILL.md"))) ?? (await readDocument(join(folder, "skill.md")));
  if (!document) return undefined;
  if (!parsed.has(document)) parsed.set(document, parseSkill(folder, document));
  return parsed.get(document);
}

async function scan(folder: string) {
  const all = ((await readdir(folder).catch(undefinedIfMissing)) ?? []).filter((name) => !name.startsWith(".")).sort();
  const entries = all.slice(0, MOST_FOLDERS);
  const results = await Promise.allSettled(entries.map((entry) => readSkill(join(folder, entry))));
  const skills: Skill[] = [];
  const skipped: { entry?: string; reason: string }[] = [];
  for (const [index, result] of results.entries()) {
    const entry = entries[index];
    if (result.status === "rejected") skipped.push({ entry, reason: oneLine(messageOf(result.reason), 200) });
    else if (skills.some(({ name }) => name === result.value?.name)) {
      skipped.push({ entry, reason: `Another skill is already named ${result.value?.name}.` });
    } else if (result.value) skills.push(result.value);
  }
  return { skills, skipped, unread: all.slice(MOST_FOLDERS) };
}

/** The usable skills, as they are on disk now. `disabled` may give a skill's name or its folder's. */
export async function listSkills(folder: string | undefined, disabled: string[]): Promise<Skill[]> {
  if (!folder || disabled.includes("load_skill")) return [];
  const { skills } = await scan(folder);
  return skills.filter((skill) => !disabled.includes(skill.name) && !disabled.includes(basename(skill.folder)));
}

/** Tells why each skipped skill was skipped. */
export async function diagnoseSkills(folder: string | undefined): Promise<Finding[]> {
  if (!folder) return [];
  const { skills, skipped, unread } = await scan(folder);
  const findings = skipped.map(
    ({ entry = "", reason }): Finding => ({
      check: `Skill ${entry}`,
      status: "warn",
      detail: `Skipped. ${reason}`,
      fix: `Correct ${join(folder, entry, "SKILL.md")}: front matter with a name and a description, then instructions.`,
    }),
  );
  if (unread.length) {
    const detail = `Only ${grouped(MOST_FOLDERS)} folders are read. Skipped: ${oneLine(unread.join(", "), 200)}`;
    findings.push({
      check: "Skills",
      status: "warn",
      detail,
      fix: `Remove ${plural(unread.length, "folder")} from ${folder}.`,
    });
  }
  const summary: Finding = skills.length
    ? { check: "Skills", status: "ok", detail: plural(skills.length, "skill") }
    : { check: "Skills", status: "warn", detail: "None found.", fix: `Add ${join(folder, "NAME", "SKILL.md")}.` };
  return [summary, ...findings];
}

async function unknownSkill(skills: Skill[], name: string): Promise<Error> {
  const closest = (await search(skills, name)).map((skill) => `\n- ${skill.name}: ${skill.description}`).join("");
  const names = oneLine(skills.map((skill) => skill.name).join(", "), 1000) || "none";
  return new Error(`There is no skill ${name}. ${closest ? `The closest:${closest}` : `Skills: ${names}.`}`);
}

function fileList(files: string[]): string {
  if (!files.length) return "";
  const more = files.length > MOST_FILES_NAMED ? `, and ${grouped(files.length - MOST_FILES_NAMED)} more` : "";
  const scripts = files.some((path) => path.startsWith("scripts/"))
    ? ". They are not in the workspace, so none can be run"
    : "";
  return `\n\n[Files that load_skill can give: ${files.slice(0, MOST_FILES_NAMED).join(", ")}${more}${scripts}]`;
}

/** Long output is clipped in the middle. Instructions must arrive whole, so they come in pages instead. */
function pageOf(text: string, offset: number, outputChars: number): string {
  if (offset >= text.length) throw new Error(`The instructions end at offset ${text.length}.`);
  const rest = text.slice(offset);
  if (rest.length <= outputChars) return rest;
  const most = head(rest, Math.max(NOTE_CHARS, outputChars - NOTE_CHARS));
  const page = most.slice(0, most.lastIndexOf("\n") + 1) || most;
  return `${page}\n[There is more. Before you act, call load_skill again with offset ${offset + page.length}.]`;
}

export const skillTool = (skills: Skill[]): Tool =>
  defineTool({
    name: "load_skill",
    description: "Get a skill's instructions, or one of its files.",
    input: z.object({ name: z.string(), file: z.string().optional(), offset: z.number().optional() }),
    effect: ({ name }) => ({ acts: [{ kind: "read", subject: name }] }),
    async run({ name, file, offset }, context) {
      const skill = skills.find((each) => each.name === name);
      if (!skill) throw await unknownSkill(skills, name);
      // A skill is on the bot's own machine, wherever the channel's workspace is.
      const workspace = new LocalWorkspace(skill.folder, {
        hidden: [],
        unpackedBytes: context.workspace.limits.unpackedBytes,
      });
      if (file) {
        const input = { path: file, offset };
        const within = { ...context, workspace };
        if ((await readFileTool.effect?.(input, within))?.caution) throw new Error(`${file} may hold secrets.`);
        const page = await readFileTool.run(input, within);
        // Its `read` is about the skill's folder, and must not vouch for a workspace file of the same name.
        return typeof page === "string" ? page : { output: page.output, failed: page.failed };
      }
      const all = await workspace.list(".", undefined, context.signal);
      const files = all.filter((path) => path.toLowerCase() !== "skill.md" && !readCaution(path));
      const text = context.redactor.text(skill.instructions + fileList(files));
      return pageOf(text, Math.max(0, Math.floor(offset ?? 0)), context.outputChars);
    },
  });
