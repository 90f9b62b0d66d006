import { z } from "zod";
import { Deciders } from "../agent/permissions/settings.ts";
import { RESERVED_TOOLS } from "../agent/tools/builtin.ts";
import type { Tool as FullTool } from "../agent/tools/tool.ts";
import { messageOf, SetupError } from "../base/errors.ts";
import { PlatformId } from "../settings/ids.ts";
import type { Settings } from "../settings/load.ts";

export interface ToolContext {
  /** Unique to this call and stable across restarts, so it serves as an idempotency key. */
  call: string;
  channel: string;
  requester: { id: string; name: string };
  /** Aborts when the run is stopped. The tool must then return. */
  signal: AbortSignal;
}

export interface Tool<Input = unknown> {
  name: string;
  description: string;
  /** A zod object. */
  input: z.ZodType<Input>;
  /** Your word that it changes nothing, so it runs without asking. */
  readOnly?: boolean;
  /** Distinct approvers needed, where that is more than the channel's. */
  approvals?: number;
  /** Who decides, in place of the channel's approvers. With this, or `selfApproval: false`, every call asks. */
  approvers?: string[];
  selfApproval?: boolean;
  /** A change freeze does not refuse it. */
  duringFreeze?: boolean;
  /** A string goes to the model as it is, anything else as JSON, and a throw as a failed result. */
  run(input: Input, context: ToolContext): unknown;
}

const Definition = z.strictObject({
  name: z
    .string()
    .regex(/^(?!.*__)[A-Za-z][\w-]{0,63}$/, "Use a letter, then up to 63 letters, digits, - or single _."),
  description: z.string().min(1),
  input: z.unknown(),
  readOnly: z.boolean().optional(),
  ...Deciders.shape,
  approvers: z.array(PlatformId).min(1).optional(),
  duringFreeze: z.boolean().optional(),
  run: z.function(),
});

/** JSON Schema of what `schema` accepts. `what` names it in the error. */
export function jsonSchemaOf(schema: z.ZodType, what: string) {
  try {
    const { $schema: _, ...json } = z.toJSONSchema(schema, { io: "input" });
    return json;
  } catch (error) {
    throw new SetupError(
      `${what} cannot be shown to a model: ${messageOf(error)}.`,
      "Use a zod 4 schema of JSON values.",
    );
  }
}

/**
 * Checks a tool, and types `run` by its `input`. Throws a SetupError if the tool is not valid. Unless it is `readOnly`,
 * each call asks for approval like a built-in tool's. A call that a crash cut short is never made again.
 *
 * @example
 * const page = defineTool({
 *   name: "page",
 *   description: "Page the person on call for a team.",
 *   input: z.object({ team: z.string() }),
 *   run: ({ team }, { call, signal }) => pager.send(team, { idempotencyKey: call, signal }),
 * });
 */
export function defineTool<Input>(tool: Tool<Input>): Tool<Input> {
  const what = `The tool ${JSON.stringify(tool.name)}`;
  const { error } = Definition.safeParse(tool);
  if (error) throw new SetupError(`${what} is not valid:\n${z.prettifyError(error)}\n`, "See docs/library.md.");
  if (jsonSchemaOf(tool.input, `${what}'s input`).type !== "object") {
    throw new SetupError(`${what} does not take an object.`, "Wrap its input in z.object({ ... }).");
  }
  if (tool.readOnly && tool.approvals) {
    throw new SetupError(`${what} is read-only, so its approvals would never be asked for.`, "Remove one of the two.");
  }
  return tool;
}

export function fullTools(tools: Tool[], settings: Settings): FullTool[] {
  const taken = new Set([...RESERVED_TOOLS, ...[settings.tools, settings.mcp, settings.agents].flatMap(Object.keys)]);
  return tools.map(defineTool).map((tool) => {
    const { name, description, input, approvals, selfApproval, duringFreeze, readOnly } = tool;
    if (taken.has(name)) throw new SetupError(`The tool name ${name} is taken.`, "Choose another.");
    taken.add(name);
    return {
      name,
      description,
      input,
      ofTeam: true,
      approvals,
      approvers: tool.approvers?.map((id) => PlatformId.parse(id)),
      selfApproval,
      duringFreeze,
      ...(readOnly && { effect: () => ({ acts: [{ kind: "read", subject: "" }] }) }),
      async run(args, { call, channel, requester, signal }) {
        const context = { call, channel, requester: { id: requester.id, name: requester.name }, signal };
        const result = await tool.run(args, context);
        return typeof result === "string" ? result : (JSON.stringify(result) ?? "");
      },
    };
  });
}
