import { z } from "zod";
import { withDeadline } from "../../../base/deadline.ts";
import { plural } from "../../../base/text.ts";
import { optional } from "../optional.ts";
import { defineTool } from "../tool.ts";
import { SEARCH_MS } from "./search.ts";

const MOST_SHOWN = 500;
const NOTICE_CHARS = 100;

export const globTool = defineTool({
  name: "glob",
  description: "List workspace files by pattern, such as *.log (any depth) or src/**/*.ts.",
  input: z.object({ pattern: z.string().min(1), path: optional(z.string()).describe("Folder") }),
  // It shows names only, so nothing about a file's content applies.
  effect: async ({ path = "." }, { workspace }) => ({
    acts: [{ kind: "read", subject: (await workspace.resolve(path)).path, isPath: true }],
  }),
  async run({ pattern, path = "." }, { workspace, signal, outputChars }) {
    const folder = await workspace.resolve(path);
    if (folder.kind !== "folder") throw new Error(`${path} is not a folder.`);
    const files = await withDeadline(signal, SEARCH_MS, (bounded) => workspace.list(folder.path, pattern, bounded));
    let charsLeft = outputChars - NOTICE_CHARS;
    const shown = files.slice(0, MOST_SHOWN).filter((file) => {
      charsLeft -= file.length + 1;
      return charsLeft >= 0;
    });
    const left = files.length - shown.length;
    if (left) shown.push(`[${plural(left, "more file")}. Narrow the pattern.]`);
    return shown.join("\n") || "No files match.";
  },
});
