import { z } from "zod";
import { withDeadline } from "../../../base/deadline.ts";
import { plural } from "../../../base/text.ts";
import { isFolder, listFiles, SEARCH_MS } from "../../../workspace/local/search.ts";
import { optional } from "../optional.ts";
import { defineTool } from "../tool.ts";

const MOST_SHOWN = 500;
const NOTICE_CHARS = 100;

export const globTool = defineTool({
  name: "glob",
  description: "List workspace files by pattern, such as *.log (any depth) or src/**/*.ts.",
  input: z.object({ pattern: z.string().min(1), path: optional(z.string()).describe("Folder") }),
  // It shows names only, so nothing about a file's content applies.
  effect: async ({ path = "." }, { workspace }) => ({
    acts: [{ kind: "read", subject: (await workspace.resolve(path)).relative }],
  }),
  async run({ pattern, path = "." }, { workspace, signal, outputChars }) {
    const folder = await workspace.resolve(path);
    if (!(await isFolder(folder))) throw new Error(`${path} is not a folder.`);
    const files = await withDeadline(signal, SEARCH_MS, (bounded) => listFiles(workspace, folder, pattern, bounded));
    let room = outputChars - NOTICE_CHARS;
    const shown = files.slice(0, MOST_SHOWN).filter((file) => {
      room -= file.length + 1;
      return room >= 0;
    });
    const left = files.length - shown.length;
    if (left) shown.push(`[${plural(left, "more file")}. Narrow the pattern.]`);
    return shown.join("\n") || "No files match.";
  },
});
