import type { Card, Run } from "../../../agent/log/state.ts";
import type { FileRef } from "../../../workspace/files.ts";
import type { View } from "../../adapter.ts";

/** One message that belongs on the screen. */
export interface WantedMessage {
  /** `post.page`, or `post.name` for a message that follows the pages. */
  key: string;
  /** The index of its post in the session. */
  post: number;
  /** Its place within that post. */
  page: number;
  content: { view: View } | { file: FileRef } | { attachment: { name: string; text: string } };
  /**
   * "draft" will change by itself, and its frames may be dropped. "resting" changes only when a person acts, or when a
   * later page does. "card" and "final" must arrive, and so must the last text of a "notice".
   */
  kind: "draft" | "resting" | "card" | "final" | "notice";
  /** Of a text that can be laid out anew: a page, the file with the rest, or the line that says where the rest is. */
  part?: "page" | "file" | "end";
  /** Changes when its post's text deserves a new try after a refusal. */
  version?: string;
  /** If it is not on the screen yet, it is worth posting only from this time on. */
  postFrom: number;
  /** It will never change again. */
  closed: boolean;
  run?: Run;
  card?: Card;
}

/** An item before it has its place. With a `name`, its key does not depend on the number of pages before it. */
export type Unplaced = Omit<WantedMessage, "key" | "post" | "page"> & { name?: string };

export const NEVER = Number.POSITIVE_INFINITY;
