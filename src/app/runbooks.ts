import { type Known, readRunbook } from "../agent/runbooks/files.ts";
import { type Finding, messageOf } from "../base/errors.ts";
import { plural } from "../base/text.ts";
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

export const checkRunbooks = (settings: Settings, files: string[]): Promise<Finding[]> =>
  Promise.all(
    files.map(async (file): Promise<Finding> => {
      try {
        const { steps } = await readRunbook(file, knownTo(settings));
        return { check: "Runbook", status: "ok", detail: `${file}: ${plural(steps.length, "step")}` };
      } catch (error) {
        return { check: "Runbook", status: "fail", detail: messageOf(error), fix: "Correct the file." };
      }
    }),
  );
