import { hostname } from "node:os";
import { formatPerson } from "../audit/people.ts";
import { SetupError } from "../base/errors.ts";
import { BOT } from "../sessions/inbox.ts";
import type { ConfigChange } from "../settings/live.ts";
import type { Settings } from "../settings/load.ts";
import type { Services } from "./services.ts";

/** Changes this process's config, and says in the log and the audit trail what came of it. */
export class Reloader {
  /** The last config that was offered had mistakes. */
  refused = false;
  /** The keys in which the last config that was accepted differs from the running one. */
  needRestart: string[] = [];

  constructor(
    private readonly services: Pick<Services, "live" | "audit" | "redactor" | "log">,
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
      change = await live.change(wanted, (each) => this.#recordChange(each));
    } catch (error) {
      if (!(error instanceof SetupError)) throw error;
      this.refused = true;
      log.error(`The config was refused, and the old one stays:\n${error.message}`);
      await this.#record("refused", { from: live.settings.version }).catch((err) =>
        log.warn({ err }, "the refusal could not be entered in the audit trail"),
      );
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

  async #recordChange(change: ConfigChange): Promise<void> {
    if (!change.keys.length && change.needRestart.every((key) => this.needRestart.includes(key))) return;
    await this.#record(change.keys.length ? "applied" : "needs a restart", change).catch((cause) => {
      throw new Error("The change could not be entered in the audit trail.", { cause });
    });
  }

  /** Values stay out of it, and so do mistakes, which quote them: any of them may be a secret. */
  #record(outcome: string, change: Partial<ConfigChange>): Promise<void> {
    const { audit, redactor } = this.services;
    const args = redactor.deep({ ...change, process: { role: this.role, host: hostname(), pid: process.pid } });
    return audit.add({ kind: "tool", requester: formatPerson(BOT), subject: "config.reload", args, by: [], outcome });
  }
}
