import { z } from "zod";
import { shellWord } from "../../../base/argv.ts";
import { MARK } from "../../../base/redact.ts";
import { oneLine } from "../../../base/text.ts";
import { megabytes } from "../../../base/units.ts";
import type { Effect } from "../../permissions/effect.ts";
import { classify } from "../../permissions/shell/classify.ts";
import { EDITABLE_BYTES, fileEffect } from "../../tools/files/access.ts";
import { unifiedDiff } from "../../tools/files/diff.ts";
import { maskKeptSecrets } from "../../tools/files/secrets.ts";
import type { Preview, ToolContext } from "../../tools/tool.ts";
import { type ToolCall, textsOf } from "./wire.ts";

const MOST_PATHS = 100;

/** What an agent asks to do, under the name of the bot's tool that does the same, so that the same rules hold. */
export interface Action {
  name: string;
  args: Record<string, unknown>;
  preview: Preview;
  effect(context: ToolContext): Effect | Promise<Effect>;
}

const Folder = z.string().optional().catch(undefined);
const CommandInput = z
  .object({
    command: z.union([z.string(), z.array(z.string()).transform((argv) => argv.map(shellWord).join(" "))]).optional(),
    cwd: Folder,
    workdir: Folder,
    directory: Folder,
    dir_path: Folder,
  })
  .catch({});

function commandAction(call: ToolCall, root: string): Action | undefined {
  // gemini-cli gives the command as the title, and another folder as a text that starts "[in".
  const { command = call.title, ...folders } = CommandInput.parse(call.rawInput);
  if (!command?.trim()) return undefined;
  const named = Object.values(folders).find((folder) => folder && folder !== root && folder !== ".");
  const where = named ? `[in ${named}]` : textsOf(call).find((text) => text.startsWith("[in "));
  return {
    name: "shell",
    args: { command, where },
    preview: {
      title: "Run a shell command",
      code: where ? `# ${where.replace(/\s/g, " ")}\n${command}` : command,
      language: "sh",
    },
    async effect({ workspace }) {
      const effect = await classify(command, workspace);
      // A proof that it only reads holds at the root, and for git only under guards that an agent does not set.
      const isUnproven = where !== undefined || /\bgit\b/.test(effect.acts.map(({ subject }) => subject).join(" "));
      return isUnproven ? { ...effect, acts: effect.acts.map((act) => ({ ...act, kind: "run" })) } : effect;
    },
  };
}

async function effectOnPaths(kind: "read" | "edit", paths: string[], context: ToolContext): Promise<Effect> {
  if (paths.length > MOST_PATHS) throw new Error(`Not run: one request may name ${MOST_PATHS} files.`);
  const effects = await Promise.all(paths.map((path) => fileEffect(kind, path, context)));
  return { acts: effects.flatMap(({ acts }) => acts), caution: effects.find(({ caution }) => caution)?.caution };
}

const relativeTo = (root: string) => (path: string) =>
  path.startsWith(`${root}/`) ? path.slice(root.length + 1) : path;

async function editAction({ content }: ToolCall, root: string, { redactor }: ToolContext): Promise<Action | undefined> {
  const changes = (content ?? []).filter((each) => each.type === "diff");
  if (changes.length === 0) return undefined;
  const paths = changes.map(({ path }) => relativeTo(root)(path));
  const isNew = changes.every(({ oldText }) => !oldText);
  const diffs: string[] = [];
  for (const [at, { oldText, newText }] of changes.entries()) {
    const path = paths[at] ?? "";
    const { before, after } = maskKeptSecrets(path, oldText ?? "", newText, redactor);
    diffs.push(await unifiedDiff(path, typeof oldText === "string" ? before : undefined, after));
  }
  const [path, diff] = [paths.join(", "), diffs.join("\n")];
  return {
    name: isNew ? "write_file" : "edit_file",
    // Arguments that hold the mark are refused, which is meant for a secret that the edit adds and not for one that it keeps.
    args: { path, diff: diff.replaceAll(MARK, "(a secret)") },
    preview: { title: `${isNew ? "Write" : "Edit"} ${path}`, code: diff, language: "diff" },
    effect: (context) => effectOnPaths("edit", paths, context),
  };
}

const Url = z.object({ url: z.url() });

/** For a request that holds neither a command nor a diff. Its card shows all that the agent has said of it. */
function otherAction(agent: string, call: ToolCall, root: string): Action {
  const { kind = "other", title = "", rawInput: input, locations = [] } = call;
  const paths = locations.map(({ path }) => relativeTo(root)(path));
  const notes = textsOf(call);
  const args = { title, ...(paths.length > 0 && { paths }), ...(notes.length > 0 && { notes }), input };
  const preview = {
    title: oneLine(title, 100) || "An unnamed action",
    code: JSON.stringify(args, null, 2),
    language: "json",
  };
  const unknown: Effect = { acts: [{ kind: "run", subject: "", noGrant: true }] };
  const as = (name: string, effect: Action["effect"]) => ({ name, args, preview, effect });
  if (kind === "read" && paths.length > 0) {
    return as("read_file", async (context) => {
      const effect = await effectOnPaths("read", paths, context);
      const found = await Promise.all(paths.map((path) => context.workspace.resolve(path)));
      return found.some(({ kind }) => kind === "folder")
        ? { ...effect, caution: "A folder may hold secrets." }
        : effect;
    });
  }
  if (["edit", "delete", "move"].includes(kind)) {
    return as("edit_file", async (context) => ({
      ...(paths.length > 0 ? await effectOnPaths("edit", paths, context) : unknown),
      caution: `${agent} does not show the change.`,
    }));
  }
  if (kind === "execute") return as("shell", () => unknown);
  if (kind !== "fetch") return as(`${agent}__${/^[a-z_]{1,20}$/.test(kind) ? kind : "other"}`, () => unknown);
  const url = Url.safeParse(input).data?.url;
  return as("web_fetch", () => (url ? { acts: [{ kind: "run", subject: new URL(url).href }] } : unknown));
}

/** `root` is the workspace as the agent knows it. It throws if no card could show the action whole. */
export async function actionOf(agent: string, call: ToolCall, root: string, context: ToolContext): Promise<Action> {
  const known = call.kind === "execute" ? commandAction(call, root) : await editAction(call, root, context);
  const action = known ?? otherAction(agent, call, root);
  if (action.preview.code.length <= EDITABLE_BYTES) return action;
  throw new Error(`Not run: it is over the limit of ${megabytes(EDITABLE_BYTES)}.`);
}

/** Fails without a card, yet as a call, so that the thread and the audit trail show it. */
export function refusedAction(
  agent: string,
  { title = "" }: ToolCall,
  why: unknown,
  { redactor }: ToolContext,
): Action {
  return {
    name: `${agent}__other`,
    args: { title: oneLine(redactor.text(title), 200) },
    preview: { title: "", code: "", language: "" },
    effect: () => Promise.reject(why),
  };
}
