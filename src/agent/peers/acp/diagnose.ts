import { answeredWithin } from "../../../base/deadline.ts";
import { oneLine } from "../../../base/text.ts";
import type { ToolContext } from "../../tools/tool.ts";
import { AgentConnection } from "./connection.ts";
import { type Program, prepareHome } from "./program.ts";

const GREETING_MS = 60_000;

/** Starts an agent and greets it, and gives its name and version. It gets no session and no task, so it costs nothing. */
export async function greetAgent(
  name: string,
  program: Program,
  context: Pick<ToolContext, "workspace" | "redactor">,
): Promise<string> {
  await prepareHome(program);
  const connection = new AgentConnection(name, program, context);
  const greeting = await answeredWithin(connection.greet(), GREETING_MS, name).catch((error: Error) => error);
  await connection.close();
  if (greeting instanceof Error) throw new Error(oneLine(`${greeting.message} ${connection.lastWords}`, 700));
  const { name: title = name, version = "" } = greeting.agentInfo ?? {};
  return oneLine(`${title} ${version}`, 80);
}
