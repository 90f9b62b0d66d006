import { z } from "zod";
import { KeyedMutex } from "../../../base/async.ts";
import { decode, encode } from "../../../base/decode.ts";
import { plural } from "../../../base/text.ts";
import { megabytes } from "../../../base/units.ts";
import { isText } from "../../../workspace/format.ts";
import type { Tool, ToolContext } from "../tool.ts";
import { EDITABLE_BYTES, fileEffect, Path, versionOfBytes } from "./access.ts";
import { unifiedDiff } from "./diff.ts";
import { type FileToWrite, fileToWrite } from "./file-to-write.ts";
import { holdsSecret, maskKeptSecrets } from "./secrets.ts";

/** Threads share a workspace, so checking a file and replacing it must not interleave. */
const writes = new KeyedMutex();

const toLf = (text: string): string => text.replaceAll("\r\n", "\n");
const withEndings = (text: string, { crlf }: FileToWrite): string =>
  crlf ? toLf(text).replaceAll("\n", "\r\n") : text;

function checkSeen({ path, version, exists, readOnly }: FileToWrite, context: ToolContext): void {
  if (!exists) return;
  const seen = context.lastRead(path);
  if (seen === undefined) throw new Error(`${path} exists. Read it with read_file before changing it.`);
  if (seen !== version) throw new Error(`${path} has changed since you read it. Read it again first.`);
  if (readOnly) throw new Error(`${path} is marked read-only.`);
}

/** Refuses a write that would lose what the model never saw: a secret, or a document's formatting. */
async function checkNothingLost(target: FileToWrite, text: string, context: ToolContext): Promise<void> {
  const { path, format = "binary" } = target;
  if (format === "binary") return;
  if (!isText(format)) throw new Error(`${path} is not plain text, and text would destroy it. Write a new file.`);
  if (target.text !== undefined) maskKeptSecrets(path, toLf(target.text), toLf(text), context.redactor);
  else if (await holdsSecret(path, context)) throw new Error(`${path} holds a secret that this would lose.`);
}

function bytesOf(text: string, { path, bom, encoding }: FileToWrite): Buffer {
  const whole = (bom + text).toWellFormed();
  const bytes = encode(whole, encoding);
  const stored = decode(bytes, encoding);
  if (stored === whole) return bytes;
  const lacking = [...new Set(whole)].find((character) => !stored.includes(character));
  throw new Error(`${path} is in ${encoding}, which cannot hold "${lacking}".`);
}

/** write_file and edit_file differ only in `change`, which gives the file's new text. */
function writingTool<Input extends { path: string }>(
  about: Pick<Tool<Input>, "name" | "description" | "input">,
  verb: string,
  change: (input: Input, target: FileToWrite) => string,
): Tool<Input> {
  async function prepare(input: Input, context: ToolContext) {
    const target = await fileToWrite(context.workspace, input.path);
    checkSeen(target, context);
    const text = change(input, target);
    await checkNothingLost(target, text, context);
    const bytes = bytesOf(text, target);
    if (bytes.length > EDITABLE_BYTES) throw new Error(`The result is over the limit of ${megabytes(EDITABLE_BYTES)}.`);
    return { target, text, bytes };
  }

  return {
    ...about,
    writes: true,
    async effect(input, context) {
      await prepare(input, context);
      return fileEffect("edit", input.path, context);
    },
    async preview(input, context) {
      const { target, text } = await prepare(input, context);
      const shown = target.crlf ? toLf : (same: string) => same;
      const old = target.text ?? `(all ${plural(target.bytes, "byte")} of it, not shown)\n`;
      const { before, after } = maskKeptSecrets(target.path, shown(old), shown(text), context.redactor);
      return {
        title: `${target.exists ? verb : "Create"} ${target.path}`,
        code: await unifiedDiff(target.path, target.exists ? before : undefined, after),
        language: "diff",
      };
    },
    async fingerprint(input, { workspace }) {
      const { path, version } = await fileToWrite(workspace, input.path);
      return `${path} ${version}`;
    },
    async run(input, context) {
      const { workspace } = context;
      const write = async () => {
        const { target, bytes } = await prepare(input, context);
        if (context.signal.aborted) throw new Error("Stopped.");
        await workspace.write(target.path, bytes);
        return {
          output: `${target.exists ? "Updated" : "Created"} ${target.path} (${plural(bytes.length, "byte")}).`,
          read: { path: target.path, version: versionOfBytes(bytes) },
        };
      };
      return writes.run(write, `${await workspace.identity()}/${(await workspace.resolve(input.path)).path}`);
    },
  };
}

export const writeFileTool = writingTool(
  {
    name: "write_file",
    description: "Create a file, or overwrite one that you have read.",
    input: z.object({ path: Path, content: z.string() }),
  },
  "Overwrite",
  ({ content }, target) => withEndings(target.bom ? content.replace(/^\ufeff/, "") : content, target),
);

/** Where an index into `toLf(text)` lies in `text`. */
function rawIndex(text: string, index: number): number {
  let raw = index;
  for (let at = text.indexOf("\r\n"); at >= 0 && at < raw; at = text.indexOf("\r\n", at + 2)) raw++;
  return raw;
}

export const editFileTool = writingTool(
  {
    name: "edit_file",
    description: "Replace old_text, which must occur exactly once, in a file that you have read.",
    input: z.object({ path: Path, old_text: z.string().min(1), new_text: z.string() }),
  },
  "Edit",
  (input, target) => {
    const { path, exists, text, lossy } = target;
    if (!exists) throw new Error(`${path} does not exist. Create it with write_file.`);
    if (text === undefined) throw new Error(`${path} is not plain text of up to ${megabytes(EDITABLE_BYTES)}.`);
    if (lossy) throw new Error(`${path} holds bytes that are not valid ${target.encoding}; an edit would lose them.`);
    // The model reads line feeds only, and lines that it does not touch keep their own endings.
    const [seen, old] = [toLf(text), toLf(input.old_text)];
    const at = seen.indexOf(old);
    if (at < 0) throw new Error(`old_text is not in ${path}. Copy it exactly, with its white space.`);
    if (seen.includes(old, at + 1)) throw new Error(`old_text occurs more than once in ${path}. Give more of it.`);
    const inserted = withEndings(input.new_text, target);
    return text.slice(0, rawIndex(text, at)) + inserted + text.slice(rawIndex(text, at + old.length));
  },
);
