import { readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { SetupError } from "../base/errors.ts";
import { digest } from "../base/ids.ts";
import { readText } from "./environment.ts";
import { configFileOf, loadSettingsFrom, type Settings } from "./load.ts";
import type { ProcessRole } from "./roles.ts";

function digestOf(file: string): string {
  try {
    return digest(readFileSync(file, "latin1"));
  } catch {
    return "unreadable";
  }
}

/** The files that a process takes its settings from. They stay the same ones, even if one is removed or another appears. */
export class ConfigFiles {
  readonly #file: string | undefined;

  constructor(
    config: string | undefined,
    private readonly role: ProcessRole,
  ) {
    this.#file = configFileOf(config);
  }

  /** Stands for the config's text, which the processes of a cluster have in common. */
  configDigest(): string {
    return this.#file ? digestOf(this.#file) : "";
  }

  /** Stands for all their text. Contents are compared, since times and inodes miss some ways to replace a file. */
  digest(): string {
    return `${this.configDigest()} ${digestOf(join(this.#file ? dirname(this.#file) : ".", ".env"))}`;
  }

  load(): Settings {
    return loadSettingsFrom(this.#file, { role: this.role });
  }

  /** An empty file is a valid config, but in a running bot it is one that is half saved, and would drop every rule. */
  loadAgain(): Settings {
    if (this.#file && !/^\s*[^#\s]/m.test(readText(this.#file))) {
      throw new SetupError(`${this.#file} is empty.`, "Save it again, or write {} for a config of defaults alone.");
    }
    return this.load();
  }
}
