import { z } from "zod";
import { clip, oneLine } from "../../../base/text.ts";
import { search } from "../../context/search.ts";
import { defineTool, type Tool } from "../tool.ts";

const INDEX_CHARS = 4000;

/** Lets the model load the schemas of tools by name or keyword. Until then, only their names cost tokens. */
export const loaderTool = (tools: Tool[]): Tool =>
  defineTool({
    name: "load_tools",
    description: `Make more tools callable, by name or by keyword search. Available: ${clip(
      tools.map((tool) => tool.name).join(", "),
      INDEX_CHARS,
    )}`,
    input: z.object({ names: z.array(z.string()).max(20).optional(), query: z.string().max(200).optional() }),
    effect: () => ({ acts: [{ kind: "read", subject: "" }] }),
    async run({ names = [], query }) {
      const named = tools.filter((tool) => names.includes(tool.name));
      const found = [...new Set([...named, ...(query ? await search(tools, query) : [])])];
      if (!found.length) throw new Error("No tool matches. Give exact `names`, or other keywords as `query`.");
      const unknown = names.filter((name) => !named.some((tool) => tool.name === name));
      const lines = [
        ...found.map((tool) => `Loaded ${tool.name}: ${oneLine(tool.description, 120)}`),
        ...unknown.map((name) => `There is no ${name}.`),
      ];
      return { output: lines.join("\n"), loaded: found.map((tool) => tool.name) };
    },
  });
