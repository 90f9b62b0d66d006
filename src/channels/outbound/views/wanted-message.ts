import type { Card, Run } from "../../../agent/log/state.ts";
import type { FileRef } from "../../../workspace/files.ts";
import type { View } from "../../adapter.ts";

/** One message that belongs on the screen. A post in the log (a reply, card, notice or file) may need several. */
export interface WantedMessage {
  /** `post.page`, or `post.name` for a message that follows the pages. */
  key: string;
  /** The index of its post in the session. */
  post: number;
  /** Its place within that post. */
  page: number;
  content: { view: View } | { file: FileRef } | { attachment: { name: string; text: string } };
  /**
   * A "draft" is the page that is being written, and its redraws may be skipped. "idle" is any other page of an
   * unfinished reply. "card" and "final" must arrive, and so must the last text of a "notice". A "notification" is
   * posted once, and never edited or posted again.
   */
  kind: "draft" | "idle" | "card" | "final" | "notice" | "notification";
  /** Its role in a text that can be laid out anew: a page, the file with the rest, or the closing line. */
  part?: "page" | "file" | "end";
  /** Changes when its post's text deserves a new try after a refusal. */
  version?: string;
  /** If it is not on the screen yet, it is worth posting only between these times. */
  postFrom: number;
  postUntil?: number;
  /** Earlier posts that it is shown in place of, and that are finished when its own is. */
  standsFor?: number[];
  /** Posted anew, it would land below the answer. So its last edit waits for room, and comes after those of answers. */
  staysInPlace?: boolean;
  /** It will never change again. */
  closed: boolean;
  run?: Run;
  card?: Card;
}

/** A wanted message before it has its key. With a `name`, its key does not depend on the number of pages before it. */
export type Unplaced = Omit<WantedMessage, "key" | "post" | "page"> & { name?: string };

export const NEVER = Number.POSITIVE_INFINITY;
