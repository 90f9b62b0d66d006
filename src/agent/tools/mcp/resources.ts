import type { Prompt } from "@modelcontextprotocol/client";
import { z } from "zod";
import { oneLine } from "../../../base/text.ts";
import type { Act, Effect } from "../../permissions/effect.ts";
import { defineTool, type Tool, type ToolContext } from "../tool.ts";
import type { Connection } from "./connection.ts";
import { toResult } from "./result.ts";
import { ownToolName, readerOf } from "./tool.ts";

const MOST_LISTED = 200;
const DESCRIPTION_CHARS = 200;
const FRESH = { cacheMode: "bypass" } as const;
/** A JSON-RPC error code. */
const NO_SUCH_METHOD = -32601;

const Query = z.object({ query: z.string().max(200).optional().describe("Only those with this text") });
const PromptInput = z.object({
  name: z.string().min(1).max(1000),
  // Some providers refuse an object whose keys are not listed.
  arguments: z
    .array(z.object({ name: z.string(), value: z.string() }))
    .max(100)
    .optional(),
});

/** The query is applied here, so a listing sends the server nothing that the model wrote. */
function listing(entries: [name: string, ...about: (string | undefined)[]][], query = "", { redactor }: ToolContext) {
  const lines = entries
    .map(([name, ...about]) => [name, ...about.map((text) => text && oneLine(redactor.text(text), DESCRIPTION_CHARS))])
    .map((parts) => parts.filter(Boolean).join(" · "))
    .filter((line) => line.toLowerCase().includes(query.toLowerCase()));
  const more = lines.length > MOST_LISTED ? [`[${lines.length - MOST_LISTED} more. Narrow it with \`query\`.]`] : [];
  return [...lines.slice(0, MOST_LISTED), ...more].join("\n") || "[None.]";
}

/** A server may decode an address and resolve its dots, so rules that restrict see those readings too. */
function readingsOf(uri: string): Pick<Act, "aliases" | "exact"> {
  const decoded = uri.replace(/(%[\da-f]{2})+/gi, (codes) => Buffer.from(codes.replaceAll("%", ""), "hex").toString());
  const slashed = decoded.replaceAll("\\", "/").replace(/[\t\r\n]/g, "");
  const resolved = [uri, slashed].flatMap((each) => (URL.canParse(each) ? new URL(each).href : []));
  return { aliases: [decoded, ...resolved], exact: /(^|[/:=])\.\.\s*([/?#;]|$)/.test(slashed) || /%25/.test(uri) };
}

function signatureOf({ name, arguments: inputs = [] }: Prompt): string {
  return `${name}(${inputs.map((input) => input.name + (input.required ? "" : "?")).join(", ")})`;
}

/** By the tool's name. `kind` is what reading from this server counts as. */
export function effectsOf(kind: "read" | "run") {
  const lists = (): Effect => ({ acts: [{ kind: "read", subject: "" }] });
  return {
    list_resources: lists,
    list_prompts: lists,
    read_resource: ({ uri }: { uri: string }): Effect => ({ acts: [{ kind, subject: uri, ...readingsOf(uri) }] }),
    get_prompt: ({ name }: z.infer<typeof PromptInput>): Effect => ({ acts: [{ kind, subject: name }] }),
  };
}

function basicsOf<Name extends keyof ReturnType<typeof effectsOf>>(server: Connection, name: Name) {
  const kind = server.settings.trust || name.startsWith("list_") ? "read" : "run";
  const effect = effectsOf(kind)[name];
  return {
    name: ownToolName(server, name),
    group: server.name,
    peer: server.name,
    settings: server.identity,
    mildest: kind,
    effect,
  } as const;
}

export function resourceTools(server: Connection): Tool[] {
  return [
    defineTool({
      ...basicsOf(server, "list_resources"),
      input: Query,
      description: `List the resources and URI templates of ${server.name}.`,
      async run({ query }, context) {
        const [{ resources }, { resourceTemplates }] = await server.request(context, (client, options) =>
          Promise.all([
            client.listResources(undefined, { ...options, ...FRESH }),
            // Many servers that have no templates do not know the method.
            client.listResourceTemplates(undefined, { ...options, ...FRESH }).catch((error) => {
              if (error.code !== NO_SUCH_METHOD) throw error;
              return { resourceTemplates: [] };
            }),
          ]),
        );
        const all = [...resourceTemplates.map((each) => ({ ...each, uri: each.uriTemplate })), ...resources];
        return listing(
          all.map(({ uri, name, title, mimeType, description }) => [uri, title ?? name, mimeType, description]),
          query,
          context,
        );
      },
    }),
    defineTool({
      ...basicsOf(server, "read_resource"),
      description: `Read a resource of ${server.name}, or open a link that it gave.`,
      input: z.object({ uri: z.string().min(1).max(8000) }),
      async run({ uri }, context) {
        const { contents } = await server.request(context, (client, options) =>
          client.readResource({ uri }, { ...options, ...FRESH }),
        );
        const content = contents.flatMap((resource) => [
          ...(contents.length > 1 ? [{ type: "text", text: `[${resource.uri}]` } as const] : []),
          { type: "resource", resource } as const,
        ]);
        return toResult({ content }, context);
      },
    }),
  ];
}

export function promptTools(server: Connection): Tool[] {
  return [
    defineTool({
      ...basicsOf(server, "list_prompts"),
      input: Query,
      description: `List the prompts of ${server.name}.`,
      async run({ query }, context) {
        const { prompts } = await server.request(context, (client, options) =>
          client.listPrompts(undefined, { ...options, ...FRESH }),
        );
        const inputsOf = ({ arguments: inputs = [] }: Prompt) =>
          inputs.map(({ name, description }) => description && `${name}: ${description}`);
        return listing(
          prompts.map((prompt) => [signatureOf(prompt), prompt.description, ...inputsOf(prompt)]),
          query,
          context,
        );
      },
    }),
    defineTool({
      ...basicsOf(server, "get_prompt"),
      description: `Read a prompt of ${server.name}.`,
      input: PromptInput,
      async run({ name, arguments: given = [] }, context) {
        const values = Object.fromEntries(given.map((each) => [each.name, each.value]));
        const { messages } = await server.request(context, (client, options) =>
          client.getPrompt({ name, arguments: values }, options),
        );
        // The messages stay a tool's output, so that a server cannot speak as a person in the thread.
        const content = messages.flatMap((each) => [{ type: "text", text: `[${each.role}]` } as const, each.content]);
        return toResult({ content }, context, readerOf(server));
      },
    }),
  ];
}
