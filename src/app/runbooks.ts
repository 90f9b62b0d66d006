import { withoutRealtime } from "../agent/models/choices.ts";
import { readRunbook } from "../agent/runbooks/files.ts";
import { BadInput, RunbookFolder } from "../agent/runbooks/folder.ts";
import type { Known } from "../agent/runbooks/references.ts";
import { isPeer } from "../agent/team.ts";
import { BUILT_IN_TOOLS } from "../agent/tools/builtin.ts";
import { type Finding, messageOf } from "../base/errors.ts";
import { plural } from "../base/text.ts";
import { policyOf } from "../channels/policy.ts";
import { deciderMistakes } from "../settings/deciders.ts";
import { PlatformId } from "../settings/ids.ts";
import type { Settings } from "../settings/load.ts";
import { usesBody } from "../triggers/body-inputs.ts";

/** What a runbook may refer to. `extra` names an embedding program's tools. */
export const knownTo = ({ agents, models, tools, mcp }: Settings, extra: string[] = []): Known => ({
  agents: Object.keys(agents),
  peers: Object.entries(agents).flatMap(([name, agent]) => (isPeer(agent) ? name : [])),
  models: Object.keys(withoutRealtime(models)),
  hasTool: (name) =>
    [...BUILT_IN_TOOLS, ...Object.keys(tools), ...extra].includes(name) ||
    Object.keys(mcp).some((server) => name.startsWith(`${server}__`)),
  spell: (id) => PlatformId.safeParse(id).data ?? id,
  signerMistakes: deciderMistakes,
  inputsOf: (name) => (name === "shell" ? { command: {} } : tools[name]?.inputs),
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

/** The triggers whose runbook could not start, which would otherwise show only when one fires. */
export async function checkTriggers(settings: Settings): Promise<Finding[]> {
  const runbookFolder = new RunbookFolder(settings, () => knownTo(settings));
  const findings: Finding[] = [];
  for (const [name, { runbook, inputs = {}, channel }] of Object.entries(settings.triggers)) {
    if (!runbook) continue;
    const { disable } = policyOf(settings, channel);
    const check = async ([input, value]: [string, string]) =>
      runbookFolder.job(runbook, { [input]: value }, disable).catch((error) => {
        // What a webhook's body will hold is checked when it comes.
        if (!(error instanceof BadInput && usesBody(value))) throw error;
      });
    await Promise.all([runbookFolder.job(runbook, {}, disable), ...Object.entries(inputs).map(check)]).catch(
      (error) => {
        const detail = `triggers.${name}: ${messageOf(error)}`;
        findings.push({ check: "Runbook", status: "fail", detail, fix: "Correct the trigger or its runbook." });
      },
    );
  }
  return findings;
}
