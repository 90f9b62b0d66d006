import { answeredWithin } from "../../../base/deadline.ts";
import { type Finding, messageOf } from "../../../base/errors.ts";
import { oneLine } from "../../../base/text.ts";
import type { ToolContext } from "../../tools/tool.ts";
import { AgentConnection } from "./connection.ts";
import { type Program, prepareHome } from "./program.ts";

const GREETING_MS = 60_000;

/** Starts an agent and greets it. It is given no session and no task, so it costs nothing. */
export async function diagnoseAgent(
  check: string,
  name: string,
  program: Program,
  context: Pick<ToolContext, "workspace" | "redactor">,
): Promise<Finding> {
  await prepareHome(program);
  const connection = new AgentConnection(name, program, context);
  const greeting = await answeredWithin(connection.greet(), GREETING_MS, name).catch((error: Error) => error);
  await connection.close();
  if (greeting instanceof Error) {
    const detail = oneLine(`${messageOf(greeting)} ${connection.lastWords}`, 700);
    return { check, status: "fail", detail, fix: `Correct agents.${name}.acp: see docs/agents.md.` };
  }
  const { name: title = name, version = "" } = greeting.agentInfo ?? {};
  return { check, status: "ok", detail: `${oneLine(`${title} ${version}`, 80)} starts, and speaks the protocol.` };
}
