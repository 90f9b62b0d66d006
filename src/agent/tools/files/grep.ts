import { z } from "zod";
import { withDeadline } from "../../../base/deadline.ts";
import { optional } from "../optional.ts";
import { defineTool } from "../tool.ts";
import { readEffect, readFingerprint } from "./access.ts";
import { SEARCH_MS, Search, searchableFiles } from "./search.ts";
import { sampleOf } from "./text.ts";

const Input = z.object({
  pattern: z.string().min(1).describe("Regex; (?i) ignores case"),
  path: optional(z.string()).describe("File or folder"),
  glob: optional(z.string()),
  context: optional(z.number().min(0).max(20)).describe("Lines around each match"),
});

export const grepTool = defineTool({
  name: "grep",
  description: "Search workspace files, also .gz, PDF, docx, xlsx. Gives path:line:text.",
  input: Input,
  async effect(input, context) {
    const effect = await readEffect(input, context);
    const { path, kind } = await context.workspace.resolve(input.path ?? ".");
    if (kind !== "folder") return effect;
    // Naming the files keeps a search of their folder from getting around a rule on read_file.
    const { open } = await withDeadline(context.signal, SEARCH_MS, (signal) =>
      searchableFiles(context.workspace, path, input.glob, signal),
    );
    return { ...effect, acts: effect.acts.map((act) => ({ ...act, reads: open })) };
  },
  fingerprint: readFingerprint,
  run: ({ pattern, path: asked = ".", glob, context }, { workspace, redactor, signal: stop, outputChars }) =>
    withDeadline(stop, SEARCH_MS, async (signal) => {
      const { path, kind } = await workspace.resolve(asked);
      const search = new Search({ pattern, context }, { workspace, redactor, signal, outputChars });
      if (kind === "folder") {
        await search.folder(path, glob);
      } else {
        // A file that cannot be opened fails the call here. The search would only note it.
        await sampleOf(workspace, path);
        await search.files([path]);
      }
      return search.report();
    }),
});
