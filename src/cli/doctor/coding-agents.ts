import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { isOffline } from "../../agent/context/situation.ts";
import { programOf } from "../../agent/peers/acp/program.ts";
import type { AcpSettings } from "../../agent/peers/acp/settings.ts";
import { workspaceOf } from "../../app/workspaces.ts";
import { type Finding, messageOf } from "../../base/errors.ts";
import { canonicalJson } from "../../base/ids.ts";
import { createRedactor } from "../../base/redact.ts";
import { policyOf } from "../../channels/policy.ts";
import type { Settings } from "../../settings/load.ts";
import { isRemote } from "../../workspace/settings.ts";

async function checkAgent(settings: Settings, channel: string, name: string, acp: AcpSettings): Promise<Finding> {
  const [check, policy] = [`Agent ${name}`, policyOf(settings, channel)];
  if (isOffline(policy) && (isRemote(policy.remote) || !acp.hosts?.length)) {
    const hosts = isRemote(policy.remote) ? "" : `List its model's host in agents.${name}.acp.hosts, or `;
    const fix = `${hosts}${hosts ? "set" : "Set"} \`network: true\`.`;
    return { check, status: "fail", detail: "It has no network, so it cannot reach its model.", fix };
  }
  if (isRemote(policy.remote))
    return {
      check,
      status: "ok",
      detail: "Not checked: it runs in the remote workspace, and must be installed there.",
    };
  const { greetAgent } = await import("../../agent/peers/acp/diagnose.ts");
  const scratch = await mkdtemp(join(tmpdir(), "threadhand-probe-"));
  const program = programOf(name, acp, { ...settings, dataDir: scratch }, { session: "doctor", isRemote: false });
  const workspace = workspaceOf(settings, channel, join(scratch, "work"));
  try {
    const title = await greetAgent(name, program, { workspace, redactor: createRedactor(settings.secrets) });
    return { check, status: "ok", detail: `${title} starts, and speaks the protocol.` };
  } catch (error) {
    return { check, status: "fail", detail: messageOf(error), fix: `Correct agents.${name}.acp: see docs/agents.md.` };
  } finally {
    await rm(scratch, { recursive: true, force: true });
  }
}

/** Starts each coding agent in a scratch folder, once for each way in which channels confine it. */
export function checkCodingAgents(settings: Settings): Promise<Finding[]> {
  const findings = new Map<string, Promise<Finding>>();
  for (const channel of ["default", ...Object.keys(settings.channels)]) {
    const { sandbox, network, remote, disable } = policyOf(settings, channel);
    const placed = (finding: Finding) =>
      channel === "default" ? finding : { ...finding, detail: `In ${channel}: ${finding.detail}` };
    for (const [name, { acp }] of Object.entries(settings.agents)) {
      const key = canonicalJson([name, sandbox, network, remote]);
      if (!acp || disable.includes(name) || findings.has(key)) continue;
      findings.set(key, checkAgent(settings, channel, name, acp).then(placed));
    }
  }
  return Promise.all(findings.values());
}
