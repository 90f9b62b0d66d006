import type { Finding } from "../../base/errors.ts";
import { createRedactor } from "../../base/redact.ts";
import type { Settings } from "../../settings/load.ts";

export function checkRemoteAgents({ agents, secrets }: Settings): Promise<Finding[]> {
  const remote = Object.entries(agents).flatMap(([name, { a2a }]) => (a2a ? { name, a2a } : []));
  return Promise.all(
    remote.map(async ({ name, a2a }) => {
      const { diagnoseRemoteAgent } = await import("../../agent/peers/a2a/diagnose.ts");
      return diagnoseRemoteAgent(name, a2a, createRedactor(secrets));
    }),
  );
}
