import { MARK, type Redactor } from "../../../base/redact.ts";
import type { ToolContext } from "../tool.ts";
import { countLineFeeds, readText } from "./text.ts";

/** Whether a file's text holds a secret. It throws for a file that cannot be read as text. */
export async function holdsSecret(
  path: string,
  redactor: Redactor,
  { workspace, signal }: ToolContext,
): Promise<boolean> {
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

/** The line of `before` with the first secret that `after` lacks. The model saw only a mark in its place. */
export function lineOfLostSecret(before: string, after: string, redactor: Redactor): number | undefined {
  const [opening = "", ...shown] = redactor.text(before).split(MARK);
  let [at, kept] = [opening.length, 0];
  for (const [index, following] of shown.entries()) {
    const isOwnText = before.startsWith(MARK, at);
    const found = index === shown.length - 1 ? before.length - following.length : before.indexOf(following, at + 1);
    const end = isOwnText ? at + MARK.length : found;
    if (!isOwnText) {
      const place = after.indexOf(before.slice(at, end), kept);
      if (place < 0) return countLineFeeds(before.slice(0, at)) + 1;
      kept = place + end - at;
    }
    at = end + following.length;
  }
  return undefined;
}
