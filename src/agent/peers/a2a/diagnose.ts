import type { Finding } from "../../../base/errors.ts";
import { messageOf } from "../../../base/errors.ts";
import { randomId } from "../../../base/ids.ts";
import type { Redactor } from "../../../base/redact.ts";
import { oneLine } from "../../../base/text.ts";
import { failedAs } from "./failure.ts";
import { RemoteAgent } from "./remote-agent.ts";
import type { A2aSettings } from "./settings.ts";

const LOOPBACK = /^(localhost|127\.[\d.]+|\[::1\])$/;

/** Reads the agent's card and tries its credentials. It starts no task. */
export async function diagnoseRemoteAgent(name: string, settings: A2aSettings, redactor: Redactor): Promise<Finding> {
  const check = `Agent ${name}`;
  const remote = new RemoteAgent(name, settings, new AbortController().signal);
  try {
    const { name: title, supportedInterfaces } = await (await remote.connect()).getAgentCard();
    // A card is often public. That an invented task is not found shows that the credentials pass.
    await remote.task(randomId()).catch((error) => {
      if (!failedAs(error, "refused")) throw error;
    });
    const { origin, protocol, hostname } = new URL(supportedInterfaces[0]?.url ?? settings.url);
    if (protocol === "https:" || LOOPBACK.test(hostname)) {
      return { check, status: "ok", detail: `"${oneLine(title, 80)}" answers at ${origin}.` };
    }
    const detail = `Tasks and credentials go to ${origin} unencrypted.`;
    return { check, status: "warn", detail, fix: `Use an https:// address in agents.${name}.a2a.` };
  } catch (error) {
    const fix = `Check that the agent is running, and that agents.${name}.a2a describes it.`;
    return { check, status: "fail", detail: oneLine(redactor.text(messageOf(error)), 400), fix };
  }
}
