import { MARK, type Redactor } from "../../../base/redact.ts";
import type { ToolContext } from "../tool.ts";
import { countLineFeeds, readText } from "./text.ts";

/** Whether a file's text holds a secret. It throws for a file that cannot be read as text. */
export async function holdsSecret(path: string, { workspace, signal, redactor }: ToolContext): Promise<boolean> {
  const stream = redactor.stream();
  let unconfirmed = "";
  for await (const piece of readText(workspace, path, signal)) {
    unconfirmed += piece;
    const safe = stream.push(piece);
    if (!unconfirmed.startsWith(safe)) return true;
    unconfirmed = unconfirmed.slice(safe.length);
  }
  return stream.flush() !== unconfirmed;
}

/**
 * Both versions of a file, with each line of its secrets masked, so that a diff can be cut from them. Throws if `after`
 * lacks one of them. A secret that only `after` has stays as it is, because a card must not hide what the model wrote.
 */
export function maskKeptSecrets(path: string, before: string, after: string, redactor: Redactor) {
  const masked = { before: "", after: "" };
  let [inBefore, inAfter] = [0, 0];
  for (const [start, end] of redactor.spans(before)) {
    const secret = before.slice(start, end);
    const kept = after.indexOf(secret, inAfter);
    if (kept < 0) {
      throw new Error(
        `Line ${countLineFeeds(before.slice(0, start)) + 1} of ${path} holds a secret, hidden from you, that this would lose. ` +
          "Change only the text around it, with edit_file. To remove the secret itself, use the shell.",
      );
    }
    const mask = secret.replace(/[^\n]+/g, MARK);
    masked.before += before.slice(inBefore, start) + mask;
    masked.after += after.slice(inAfter, kept) + mask;
    [inBefore, inAfter] = [end, kept + secret.length];
  }
  return { before: masked.before + before.slice(inBefore), after: masked.after + after.slice(inAfter) };
}
