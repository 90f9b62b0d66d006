import { A2A_PROTOCOL_VERSION, AgentCard } from "@a2a-js/sdk";
import type { Runbook, RunbookInput } from "../../agent/runbooks/definition.ts";
import { SetupError } from "../../base/errors.ts";
import { VERSION } from "../../base/paths.ts";
import { policyOf } from "../../channels/policy.ts";
import { BOT } from "../../sessions/inbox.ts";
import type { ApiDeps } from "../deps.ts";

const MODES = ["text/plain", "application/json"];

const ASK = {
  id: "ask",
  name: "Ask",
  description: "Answers a question or does a task with the team's tools. Say what you need in plain words.",
  tags: ["chat-ops"],
};

/** A default is left out, since anybody may read the card. */
function describeInput([name, input]: [string, RunbookInput]): string {
  const facts = [
    input.description,
    input.enum && `one of ${input.enum.join(", ")}`,
    input.pattern && `matching ${input.pattern}`,
    input.default !== undefined && "optional",
  ].filter(Boolean);
  return facts.length ? `${name} (${facts.join("; ")})` : name;
}

function skillOf({ name, description, inputs }: Runbook) {
  const all = Object.entries(inputs);
  const needed = all.flatMap(([key, input]) => (input.default === undefined ? `${key}=${key.toUpperCase()}` : []));
  const takes = all.length ? `\nInputs: ${all.map(describeInput).join(", ")}.` : "";
  return {
    id: `runbook:${name}`,
    name,
    description: (description || `Runs the runbook ${name}.`) + takes,
    tags: ["runbook"],
    examples: [["/run", name, ...needed].join(" ")],
  };
}

/** The bot, and the runbooks that can run in the channel. `url` is that of the JSON-RPC endpoint. */
export async function agentCardOf(deps: ApiDeps, channel: string, url: string): Promise<AgentCard> {
  const { runbooks } = await deps.runbookFolder.menu(policyOf(deps.config(), channel).disable).catch((error) => {
    if (error instanceof SetupError) return { runbooks: [] };
    throw error;
  });
  return AgentCard.fromJSON({
    name: BOT.name,
    description:
      "A team's chat-ops agent. Each task runs in a thread of their chat, where people approve what needs approval.",
    version: VERSION,
    supportedInterfaces: [{ url, protocolBinding: "JSONRPC", protocolVersion: A2A_PROTOCOL_VERSION }],
    capabilities: { streaming: true, pushNotifications: false },
    securitySchemes: { bearer: { httpAuthSecurityScheme: { scheme: "Bearer" } } },
    securityRequirements: [{ schemes: { bearer: { list: [] } } }],
    defaultInputModes: MODES,
    defaultOutputModes: [...MODES, "text/markdown"],
    skills: [ASK, ...deps.redactor.deep(runbooks.map(skillOf))],
  });
}
