import { hostname } from "node:os";
import { formatPerson } from "../audit/people.ts";
import type { AuditRecord } from "../audit/records.ts";
import { SetupError } from "../base/errors.ts";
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

/** Changes this process's config, and says in the log and the audit trail what came of it. */
export class Reloader {
  /** The last config that was offered had mistakes. */
  refused = false;
  /** The keys in which the last config that was accepted differs from the running one. */
  needRestart: string[] = [];

  constructor(
    private readonly services: Services,
    private readonly role: string,
  ) {}

  /** Undefined if the config is refused. It throws only for a fault that may pass, such as the store's. */
  async reload(load: () => Settings | Promise<Settings>): Promise<ConfigChange | undefined> {
    const { live, redactor, log } = this.services;
    let change: ConfigChange;
    try {
      const wanted = await load();
      // Also those of a config that is then refused, since the reason may quote one.
      redactor.add(wanted.secrets);
      change = await live.change(wanted, (each) => this.#record(each));
    } catch (error) {
      if (!(error instanceof SetupError)) throw error;
      this.refused = true;
      log.error(`The config was refused, and the old one stays:\n${error.message}`);
      return undefined;
    }
    const { keys, needRestart, to: version } = change;
    [this.refused, this.needRestart] = [false, needRestart];
    if (keys.length) log.info({ keys, version }, "config reloaded");
    else if (!needRestart.length) log.info({ version }, "config unchanged");
    if (needRestart.length)
      log.warn(
        { needRestart },
        `A restart is needed to change ${needRestart.join(", ")}. The old values hold until then.`,
      );
    return change;
  }

  async #record(change: ConfigChange): Promise<void> {
    const { audit, redactor } = this.services;
    if (!change.keys.length && change.needRestart.every((key) => this.needRestart.includes(key))) return;
    const id = `config-${randomId()}`;
    const auditables = [{ position: 0, record: redactor.deep(recordOf(change, this.role)) }];
    await audit.catchUp({ id, place: { channel: "", thread: "" }, auditables }).catch((cause) => {
      throw new Error("The change could not be entered in the audit trail.", { cause });
    });
    // The cursor only takes room.
    await audit.forget(id).catch(() => {});
  }
}
