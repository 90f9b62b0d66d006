import { SetupError } from "../../base/errors.ts";
import { suggest } from "../../base/suggest.ts";
import { oneLine } from "../../base/text.ts";
import { inputProblem } from "./definition.ts";
import { readRunbook, runbookFiles, runbookName } from "./files.ts";
import type { RunbookJob } from "./progress.ts";
import type { Known } from "./references.ts";

const MOST_ON_MENU = 100;

/** A value that a runbook does not take. */
export class BadInput extends SetupError {
  constructor(
    readonly input: string,
    problem: string,
  ) {
    super(`${input} ${problem}.`, "Give another value.");
  }
}

/** The runbook folder, read afresh each time so that edits need no restart. Mistakes throw a SetupError. */
export class RunbookFolder {
  constructor(
    private readonly settings: { runbooks?: string },
    private readonly knownNow: () => Known,
  ) {}

  get folder(): string | undefined {
    return this.settings.runbooks;
  }

  get known(): Known {
    return this.knownNow();
  }

  /** Inputs that are left out are asked for once the run begins. */
  async job(name: string, inputs: Record<string, string>, disabled: string[]): Promise<RunbookJob> {
    const files = await this.#files(disabled);
    const file = files.find((each) => runbookName(each) === name);
    if (!file)
      throw new SetupError(`There is no runbook "${oneLine(name, 60)}" here.`, suggest(name, files.map(runbookName)));
    const runbook = await readRunbook(file, this.known);
    for (const [key, value] of Object.entries(inputs)) {
      const input = Object.hasOwn(runbook.inputs, key) ? runbook.inputs[key] : undefined;
      const names = Object.keys(runbook.inputs);
      if (!input)
        throw new SetupError(`${name} has no input "${key}".`, names.length ? suggest(key, names) : "It takes none.");
      const problem = inputProblem(input, value);
      if (problem) throw new BadInput(key, problem);
    }
    return { type: "runbook", runbooks: [runbook], inputs };
  }

  /** One broken file does not take the others off the menu. */
  async menu(disabled: string[]): Promise<RunbookJob> {
    const files = (await this.#files(disabled)).slice(0, MOST_ON_MENU);
    const read = await Promise.allSettled(files.map((file) => readRunbook(file, this.known)));
    const runbooks = read.flatMap((result) => (result.status === "fulfilled" ? [result.value] : []));
    if (!runbooks.length)
      throw new SetupError("No runbook here is valid.", "Run `threadhand runbook check` to see why.");
    return { type: "runbook", runbooks, menu: true, inputs: {} };
  }

  async #files(disabled: string[]): Promise<string[]> {
    const files = (await runbookFiles(this.folder)).filter((file) => !disabled.includes(runbookName(file)));
    if (files.length) return files;
    throw new SetupError(
      "There are no runbooks here.",
      "Put NAME.yaml files in a folder, and name it under runbooks in the config.",
    );
  }
}
