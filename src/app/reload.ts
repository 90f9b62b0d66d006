import { hostname } from "node:os";
import { formatPerson } from "../audit/people.ts";
import type { AuditRecord } from "../audit/records.ts";
import { randomId } from "../base/ids.ts";
import { BOT } from "../sessions/inbox.ts";
import type { ConfigChange } from "../settings/live.ts";
import type { Settings } from "../settings/load.ts";
import type { Services } from "./services.ts";

/** Values stay out of it, since any of them may be a secret. */
const recordOf = (change: ConfigChange, role: string): AuditRecord => ({
  at: Date.now(),
  // Older releases read the trail too, and would refuse a kind of its own.
  kind: "tool",
  run: "",
  requester: formatPerson(BOT),
  subject: "config.reload",
  args: { ...change, process: { role, host: hostname(), pid: process.pid } },
  by: [],
  outcome: change.keys.length ? "applied" : "needs a restart",
});

/** Gives the way to change this process's config. A config that cannot be used throws a SetupError, and changes nothing. */
export function reloader({ live, redactor, audit, log }: Services, role: string) {
  let recordedForRestart = "";
  async function record(change: ConfigChange): Promise<void> {
    if (!change.keys.length && [recordedForRestart, ""].includes(change.needRestart.join())) return;
    const id = `config-${randomId()}`;
    const auditables = [{ position: 0, record: redactor.deep(recordOf(change, role)) }];
    await audit.catchUp({ id, place: { channel: "", thread: "" }, auditables });
    await audit.forget(id);
  }

  return async (wanted: Settings): Promise<ConfigChange> => {
    // Also those of a config that is then refused, since the reason may quote one.
    redactor.add(wanted.secrets);
    const change = await live.change(wanted, record);
    const { keys, needRestart, to: version } = change;
    recordedForRestart = needRestart.join();
    if (keys.length) log.info({ keys, version }, "config reloaded");
    else if (!needRestart.length) log.info({ version }, "config unchanged");
    if (needRestart.length)
      log.warn(
        { needRestart },
        `A restart is needed to change ${needRestart.join(", ")}. The old values hold until then.`,
      );
    return change;
  };
}
