import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { presetAccessOf } from "../../agent/permissions/inspect/access.ts";
import { GUARDED_PRESETS } from "../../agent/permissions/inspect/environment.ts";
import { type PresetName, presetNamesIn } from "../../agent/permissions/inspect/settings.ts";
import { mainProgramOf } from "../../agent/permissions/shell/presets/presets.ts";
import { workspaceOf } from "../../app/workspaces.ts";
import { type Finding, messageOf } from "../../base/errors.ts";
import { canonicalJson } from "../../base/ids.ts";
import { isInside } from "../../base/paths.ts";
import { oneLine } from "../../base/text.ts";
import { policyOf } from "../../channels/policy.ts";
import type { Settings } from "../../settings/load.ts";
import { isRemote } from "../../workspace/settings.ts";

const TIMEOUT_MS = 20_000;
/** What an account that only looks should not be able to do. */
const TOO_MUCH = ["get secrets", "delete pods", "patch deployments", "create pods --subresource=exec"];
const HAS_SERVER: PresetName[] = ["kubectl", "helm", "docker", "gh", "aws"];

type Verdict = { status: "ok"; detail: string } | { status: "warn" | "fail"; detail: string; fix: string };
type Run = (command: string) => Promise<{ exitCode: number | null; output: string }>;

async function checkAccount(run: Run): Promise<Verdict> {
  const questions = TOO_MUCH.map((act) => `echo "${act}: $(kubectl auth can-i ${act} --request-timeout=4s)"`);
  // Without a context, kubectl would try a default address.
  const { output } = await run(`kubectl config current-context >/dev/null && { ${questions.join("; ")}; }`);
  const answered = (answer: string) => TOO_MUCH.filter((act) => output.includes(`${act}: ${answer}`));
  const [allowed, refused] = [answered("yes"), answered("no")];
  if (allowed.length > 0) {
    const fix = "Give it a service account that is bound to the `view` role; see docs/inspect.md.";
    return { status: "warn", detail: `Its account can do more than look: ${allowed.join(", ")}.`, fix };
  }
  if (refused.length === TOO_MUCH.length) {
    return { status: "ok", detail: `The cluster answers, and its account cannot ${TOO_MUCH.join(", ")}.` };
  }
  const problem = /\[No connection.*/.exec(output)?.[0] ?? output;
  const fix = "Correct the kubeconfig, or `inspectAccess.kubectl.hosts`.";
  return { status: "fail", detail: `The cluster does not answer: ${oneLine(problem, 300)}`, fix };
}

async function checkPreset(settings: Settings, channel: string, preset: PresetName, scratch: string): Promise<Verdict> {
  const { inspect, inspectAccess, sandbox, network, remote, workspace: root } = policyOf(settings, channel);
  if (isRemote(remote)) {
    const detail = "Not checked: it runs in the remote workspace, with the programs and credentials that are there.";
    const fix = "Put read-only credentials there, and set `inspectAccess: {}` for that channel.";
    return inspectAccess?.[preset] ? { status: "warn", detail, fix } : { status: "ok", detail };
  }
  const { env = {}, files = [], hosts = [] } = presetAccessOf(inspect, inspectAccess)[preset] ?? {};
  const [key, program] = [`inspectAccess.${preset}`, mainProgramOf(preset)];
  const exposed = files.find((file) => isInside(file, root) || isInside(root, file));
  if (exposed) {
    const fix = `Move it, and correct \`${key}\`.`;
    return { status: "fail", detail: `${exposed} is not apart from the workspace, where the model writes.`, fix };
  }
  const workspace = workspaceOf(settings, channel, scratch);
  const limits = { timeoutMs: TIMEOUT_MS, maxBytes: 100_000, signal: new AbortController().signal, capture: text };
  const run: Run = (command) => workspace.run(command, { ...limits, env: GUARDED_PRESETS, presets: [preset] });

  const { exitCode, output } = await run(`command -v ${program}`);
  if (exitCode !== 0) {
    const [where, also] =
      sandbox === "none" ? ["on the PATH", ""] : ["in the sandbox", `, or list it in \`${key}.files\``];
    const detail = `There is no ${program} ${where}. ${oneLine(output, 200)}`.trim();
    // For listed URLs, web_fetch still works.
    return { status: preset === "http" ? "warn" : "fail", detail, fix: `Install it in /usr/local/bin${also}.` };
  }
  const hasSocket = preset === "docker" && files.length > 0;
  if (sandbox !== "none" && HAS_SERVER.includes(preset) && !network && hosts.length === 0 && !hasSocket) {
    const fix = `Give it credentials and hosts in \`${key}\`; see docs/inspect.md.`;
    return { status: "fail", detail: `In the sandbox, ${program} can reach no server.`, fix };
  }
  if (preset === "kubectl" && env.KUBECONFIG) return checkAccount(run);
  const hasOwn = !HAS_SERVER.includes(preset) || sandbox !== "none" || Object.keys(env).length > 0;
  return { status: "ok", detail: `${output.trim()}${hasOwn ? "" : ", with the credentials of the bot's user"}.` };
}

/** Tries each preset where its commands would run, once for each way that it is set up. */
export async function checkPresets(settings: Settings): Promise<Finding[]> {
  const uses = new Map<string, { channel: string; preset: PresetName }>();
  for (const channel of ["default", ...Object.keys(settings.channels)]) {
    const { inspect, inspectAccess, sandbox, network, remote } = policyOf(settings, channel);
    for (const preset of presetNamesIn(inspect)) {
      const access = presetAccessOf(inspect, inspectAccess)[preset];
      const key = canonicalJson([preset, access, sandbox, network, remote, settings.channels[channel]?.workspace]);
      if (!uses.has(key)) uses.set(key, { channel, preset });
    }
  }
  if (uses.size === 0) return [];
  const scratch = await mkdtemp(join(tmpdir(), "threadhand-probe-"));
  const findings = [...uses.values()].map(async ({ channel, preset }): Promise<Finding> => {
    const verdict = await checkPreset(settings, channel, preset, scratch).catch(
      (error): Verdict => ({ status: "fail", detail: messageOf(error), fix: `Correct \`inspectAccess.${preset}\`.` }),
    );
    const detail = channel === "default" ? verdict.detail : `In ${channel}: ${verdict.detail}`;
    return { ...verdict, check: `Preset ${preset}`, detail };
  });
  return Promise.all(findings).finally(() => rm(scratch, { recursive: true, force: true }));
}
