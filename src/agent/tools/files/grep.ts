import { z } from "zod";
import { withDeadline } from "../../../base/deadline.ts";
import { fileCaution } from "../../../workspace/cautions.ts";
import { isFolder, listFiles, SEARCH_MS } from "../../../workspace/local/search.ts";
import { optional } from "../optional.ts";
import { defineTool } from "../tool.ts";
import { readEffect, readFingerprint } from "./access.ts";
import { Search } from "./search.ts";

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
    const place = await context.workspace.resolve(input.path ?? ".");
    if (!(await isFolder(place))) return effect;
    // Naming the files keeps a search of their folder from getting around a rule on read_file.
    const files = await withDeadline(context.signal, SEARCH_MS, (signal) =>
      listFiles(context.workspace, place, input.glob, signal),
    );
    const root = (await context.workspace.resolve(".")).absolute;
    return {
      ...effect,
      acts: effect.acts.map((act) => ({ ...act, reads: files.filter((file) => !fileCaution(root, file)) })),
    };
  },
  fingerprint: readFingerprint,
  run: (input, context) =>
    withDeadline(context.signal, SEARCH_MS, async (signal) => {
      const { workspace } = context;
      const place = await workspace.resolve(input.path ?? ".");
      const search = new Search(input, { ...context, signal }, (await workspace.resolve(".")).absolute);
      if (await isFolder(place)) {
        await search.folder(place);
      } else {
        await (await workspace.open(place.relative)).close();
        await search.file(place.relative);
      }
      return search.report();
    }),
});
