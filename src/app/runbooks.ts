import type { Known } from "../agent/runbooks/files.ts";
import { BUILT_IN_TOOLS } from "../settings/cross-checks.ts";
import type { Settings } from "../settings.ts";

/** What a runbook may refer to. `extra` names an embedding program's tools. */
export const knownTo = ({ agents, models, tools, mcp }: Settings, extra: string[] = []): Known => ({
  agents: Object.keys(agents),
  models: Object.keys(models),
  hasTool: (name) =>
    [...BUILT_IN_TOOLS, ...Object.keys(tools), ...extra].includes(name) ||
    Object.keys(mcp).some((server) => name.startsWith(`${server}__`)),
});
