import { KeyedMutex } from "../base/async.ts";
import { SetupError } from "../base/errors.ts";
import { mistakesError } from "../base/issues.ts";
import { changedKeys, withoutRestart } from "./changes.ts";
import { mistakesWhileRunning, type Settings } from "./settings.ts";

/**
 * Builds what `next` needs without putting any of it to use, and throws to refuse the change. What it gives is called
 * once the change holds, and must not throw.
 */
type Prepare = (next: Settings) => Promise<(() => void) | undefined> | (() => void) | undefined;

export interface ConfigChange {
  /** The keys that have changed. */
  keys: string[];
  /** The keys that keep their running values until a restart. */
  needRestart: string[];
  from: string;
  to: string;
}

/** The settings of a running process. A change replaces all of them in one step, or none. */
export class LiveSettings {
  /**
   * Always the same object, whose sections are replaced and never altered. So read `settings.key` at each use. A copy,
   * `{ ...settings }`, stays as it is.
   */
  readonly settings: Settings;
  readonly #followers = new Set<Prepare>();
  readonly #mutex = new KeyedMutex();

  constructor(first: Settings) {
    this.settings = { ...first };
  }

  /** For what is built from the settings once. Gives the way to stop following. */
  onChange(prepare: Prepare): () => void {
    this.#followers.add(prepare);
    return () => this.#followers.delete(prepare);
  }

  /** `record` comes between the checks and the change, so that no change holds unrecorded. */
  change(wanted: Settings, record: (change: ConfigChange) => Promise<void>): Promise<ConfigChange> {
    return this.#mutex.run(async () => {
      const { settings } = this;
      const secrets = [...new Set([...settings.secrets, ...wanted.secrets])];
      const next = { ...withoutRestart(settings, wanted), secrets };
      const [keys, needRestart] = [changedKeys(settings, next), changedKeys(next, wanted)];
      if (needRestart.length) refuseIfIncomplete(next, needRestart);
      const steps = keys.length ? await Promise.all([...this.#followers].map(async (prepare) => prepare(next))) : [];
      const change = { keys, needRestart, from: settings.version, to: wanted.version };
      await record(change);
      if (!keys.length) return change;
      for (const key of Object.keys(settings)) if (!(key in next)) Reflect.deleteProperty(settings, key);
      Object.assign(settings, next);
      for (const step of steps) step?.();
      return change;
    });
  }
}

/** The rest of a file may depend on a key that has to wait, as a trigger does on its platform. */
function refuseIfIncomplete(next: Settings, needRestart: string[]): void {
  const mistakes = mistakesWhileRunning(next);
  if (!mistakes.length) return;
  throw new SetupError(
    `Only a restart can change ${needRestart.join(", ")}, and the rest of the config depends on that:\n${mistakesError("until then", mistakes).problem}\n`,
    "Restart the bot.",
  );
}
