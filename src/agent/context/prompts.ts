import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { messageOf, SetupError } from "../../base/errors.ts";
import { packagePath } from "../../base/paths.ts";
import { readDocument } from "./document.ts";
import type { Skill } from "./skills.ts";

const STANDING = ["AGENTS.md", "SOUL.md", "PROFILE.md"];
const BOOTSTRAP = "BOOTSTRAP.md";

let builtIn: string | undefined;

/** A file that exists but cannot be read stops the run: going on without the team's rules would be worse. */
async function section(folder: string, name: string): Promise<string> {
  const path = join(folder, name);
  const document = await readDocument(path).catch((error) => {
    throw new SetupError(`The prompt file ${path} cannot be used. ${messageOf(error)}`, "Correct or remove it.");
  });
  if (!document) return "";
  // Text between two rules is only front matter if it starts like YAML; otherwise it is the team's words.
  const { frontMatter = "", body } = document;
  const text = (/^\s*[\w-]+:/.test(frontMatter) ? body : `${frontMatter}\n${body}`).trim();
  return text && `# ${name}\n\n${text}`;
}

export async function hasBootstrap(folders: string[]): Promise<boolean> {
  return (await Promise.all(folders.map((folder) => section(folder, BOOTSTRAP)))).some(Boolean);
}

/** The same files give the same bytes, which keeps the provider's cache warm. Later folders have the last word. */
export async function systemPrompt(options: {
  folders: string[];
  skills: Skill[];
  bootstrap: boolean;
}): Promise<string> {
  const { skills, bootstrap } = options;
  const folders = [...new Set(options.folders)];
  builtIn ??= (await readFile(packagePath("config/prompts/system.md"), "utf8")).trim();
  const sections = (names: string[]) =>
    Promise.all(folders.flatMap((folder) => names.map((name) => section(folder, name))));
  const index = skills.map(({ name, description }) => `- ${name}: ${description}`).join("\n");
  return [
    builtIn,
    ...(await sections(STANDING)),
    index && `# Skills\n\nWhen a request fits one of these, call load_skill first and follow it.\n${index}`,
    ...(bootstrap ? await sections([BOOTSTRAP]) : []),
  ]
    .filter(Boolean)
    .join("\n\n");
}
