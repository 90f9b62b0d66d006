import { z } from "zod";
import { KeyedMutex } from "../../../base/async.ts";
import { decode, encode } from "../../../base/decode.ts";
import type { Redactor } from "../../../base/redact.ts";
import { plural } from "../../../base/text.ts";
import { megabytes } from "../../../base/units.ts";
import { isText } from "../../../workspace/format.ts";
import type { Tool, ToolContext } from "../tool.ts";
import { EDITABLE_BYTES, fileEffect, Path, versionOfBytes } from "./access.ts";
import { unifiedDiff } from "./diff.ts";
import { type FileToWrite, fileToWrite, replace } from "./file-to-write.ts";
import { holdsSecret, lineOfLostSecret } from "./secrets.ts";

/** Threads share a workspace, so checking a file and replacing it must not interleave. */
const writes = new KeyedMutex();

const toLf = (text: string): string => text.replaceAll("\r\n", "\n");
const withEndings = (text: string, { crlf }: FileToWrite): string =>
  crlf ? toLf(text).replaceAll("\n", "\r\n") : text;

function checkSeen({ relative, version, stats }: FileToWrite, context: ToolContext): void {
  if (!stats) return;
  const seen = context.lastRead(relative);
  if (seen === undefined) throw new Error(`${relative} exists. Read it with read_file before changing it.`);
  if (seen !== version) throw new Error(`${relative} has changed since you read it. Read it again first.`);
  if (!(stats.mode & 0o222)) throw new Error(`${relative} is marked read-only.`);
}

/** The model cannot write back what it never saw: a secret, or all but the text of a document. */
async function checkNothingLost(
  target: FileToWrite,
  text: string,
  redactor: Redactor,
  context: ToolContext,
): Promise<void> {
  const { relative, format = "binary" } = target;
  if (format === "binary") return;
  if (!isText(format)) throw new Error(`${relative} is not plain text, and text would destroy it. Write a new file.`);
  const advice = "Change only the text around it, with edit_file. To remove the secret itself, use the shell.";
  if (target.text === undefined) {
    if (await holdsSecret(relative, redactor, context))
      throw new Error(`${relative} holds a secret that this would lose.`);
    return;
  }
  const line = lineOfLostSecret(toLf(target.text), toLf(text), redactor);
  if (line)
    throw new Error(`Line ${line} of ${relative} holds a secret, hidden from you, that this would lose. ${advice}`);
}

function bytesOf(text: string, { relative, bom, encoding }: FileToWrite): Buffer {
  const whole = (bom + text).toWellFormed();
  const bytes = encode(whole, encoding);
  const stored = decode(bytes, encoding);
  if (stored === whole) return bytes;
  const lacking = [...new Set(whole)].find((character) => !stored.includes(character));
  throw new Error(`${relative} is in ${encoding}, which cannot hold "${lacking}".`);
}

/** Both tools differ only in `change`, which gives the file's new text. */
function writingTool<Input extends { path: string }>(
  about: Pick<Tool<Input>, "name" | "description" | "input">,
  verb: string,
  redactor: Redactor,
  change: (input: Input, target: FileToWrite) => string,
): Tool<Input> {
  async function plan(input: Input, context: ToolContext) {
    const target = await fileToWrite(input.path, context);
    checkSeen(target, context);
    const text = change(input, target);
    await checkNothingLost(target, text, redactor, context);
    const bytes = bytesOf(text, target);
    if (bytes.length > EDITABLE_BYTES) throw new Error(`The result is over the limit of ${megabytes(EDITABLE_BYTES)}.`);
    return { target, text, bytes };
  }

  return {
    ...about,
    async effect(input, context) {
      await plan(input, context);
      return fileEffect("edit", input.path, context);
    },
    async preview(input, context) {
      const { target, text } = await plan(input, context);
      const shown = target.crlf ? toLf : (same: string) => same;
      const before = target.stats && (target.text ?? `(all ${plural(target.stats.size, "byte")} of it, not shown)\n`);
      return {
        title: `${target.stats ? verb : "Create"} ${target.relative}`,
        code: await unifiedDiff(target.relative, before && shown(before), shown(text)),
        language: "diff",
      };
    },
    async fingerprint({ path }, context) {
      const { relative, version } = await fileToWrite(path, context);
      return `${relative} ${version}`;
    },
    async run(input, context) {
      const write = async () => {
        const { target, bytes } = await plan(input, context);
        if (context.signal.aborted) throw new Error("Stopped.");
        await replace(target, bytes);
        return {
          output: `${target.stats ? "Updated" : "Created"} ${target.relative} (${plural(bytes.length, "byte")}).`,
          read: { path: target.relative, version: versionOfBytes(bytes) },
        };
      };
      return writes.run(write, (await context.workspace.resolve(input.path)).absolute);
    },
  };
}

export const writeFileTool = (redactor: Redactor) =>
  writingTool(
    {
      name: "write_file",
      description: "Create a file, or overwrite one that you have read.",
      input: z.object({ path: Path, content: z.string() }),
    },
    "Overwrite",
    redactor,
    ({ content }, target) => withEndings(target.bom ? content.replace(/^\ufeff/, "") : content, target),
  );

/** Where an index into `toLf(text)` lies in `text`. */
function rawIndex(text: string, index: number): number {
  let raw = index;
  for (let at = text.indexOf("\r\n"); at >= 0 && at < raw; at = text.indexOf("\r\n", at + 2)) raw++;
  return raw;
}

export const editFileTool = (redactor: Redactor) =>
  writingTool(
    {
      name: "edit_file",
      description: "Replace old_text, which must occur exactly once, in a file that you have read.",
      input: z.object({ path: Path, old_text: z.string().min(1), new_text: z.string() }),
    },
    "Edit",
    redactor,
    (input, target) => {
      const { relative, stats, text, lossy } = target;
      if (!stats) throw new Error(`${relative} does not exist. Create it with write_file.`);
      if (text === undefined) throw new Error(`${relative} is not plain text of up to ${megabytes(EDITABLE_BYTES)}.`);
      if (lossy)
        throw new Error(`${relative} holds bytes that are not valid ${target.encoding}; an edit would lose them.`);
      // The model reads line feeds only, and lines that it does not touch keep their own endings.
      const [seen, old] = [toLf(text), toLf(input.old_text)];
      const at = seen.indexOf(old);
      if (at < 0) throw new Error(`old_text is not in ${relative}. Copy it exactly, with its white space.`);
      if (seen.includes(old, at + 1))
        throw new Error(`old_text occurs more than once in ${relative}. Give more of it.`);
      const inserted = withEndings(input.new_text, target);
      return text.slice(0, rawIndex(text, at)) + inserted + text.slice(rawIndex(text, at + old.length));
    },
  );
