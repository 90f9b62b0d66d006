import { oneLine } from "../../base/text.ts";
import type { ToolContext } from "./tool.ts";

/** Makes commits name the person who asked. `EMAIL` is the committer's only where git's config has none. */
export const authorOf = ({ id, name }: ToolContext["requester"]) => ({
  GIT_AUTHOR_NAME: /[\p{L}\p{N}]/u.test(name) ? oneLine(name, 100).replaceAll("\0", "") : id,
  GIT_AUTHOR_EMAIL: `${id.replace(/[^\w-]/g, ".")}@threadhand.invalid`,
  GIT_COMMITTER_NAME: "Threadhand",
  EMAIL: "bot@threadhand.invalid",
});
