import * as clack from "@clack/prompts";
import type { Validate } from "../../adapters/descriptor.ts";
import { type Finding, SetupError } from "../../base/errors.ts";
import { tidyToken } from "../../settings/environment.ts";

export interface Choice<T> {
  value: T;
  label: string;
  hint?: string;
}

interface TextQuestion {
  /** The answer when there is nobody to ask, or when they just press Enter. */
  fallback?: string;
  /** How to answer without a terminal. */
  otherwise?: string;
  hidden?: boolean;
  problem?: Validate;
}

function answered<T>(answer: T | symbol): T {
  if (typeof answer === "symbol") throw new SetupError("Cancelled.", "Nothing was written.");
  return answer;
}

/** Asks a person. Without one it takes each default, or fails and names the flag: it never waits. */
export class Dialog {
  constructor(readonly interactive: boolean) {}

  say(text: string): void {
    if (this.interactive) clack.log.info(text);
    else console.log(text);
  }

  async choose<T extends string>(message: string, choices: Choice<T>[], fallback: T): Promise<T> {
    if (!this.interactive) return fallback;
    return answered(await clack.select<string>({ message, options: choices, initialValue: fallback })) as T;
  }

  /** Any number of `values`. None is chosen beforehand. */
  async chooseSome(message: string, values: string[]): Promise<string[]> {
    if (!this.interactive || values.length === 0) return [];
    const options = values.map((value) => ({ value }));
    return answered<string[]>(await clack.multiselect<string>({ message, options, required: false }));
  }

  async text(message: string, { fallback, otherwise = "", hidden, problem }: TextQuestion): Promise<string> {
    if (!this.interactive) {
      if (fallback === undefined) throw new SetupError(`${message} is missing.`, otherwise);
      return fallback;
    }
    const validate = (typed = "") => {
      if (tidyToken(typed)) return problem?.(tidyToken(typed));
      return fallback === undefined ? "This one is needed. Ctrl-C leaves without writing anything." : undefined;
    };
    const prompt = hidden
      ? clack.password({ message, validate })
      : clack.text({ message, validate, placeholder: fallback });
    return tidyToken(answered<string>(await prompt) ?? "") || (fallback ?? "");
  }

  /** Shows a check's result. False means that the person wants to answer again. */
  async accepts(what: string, check: () => Promise<Finding>): Promise<boolean> {
    const spinner = this.interactive ? clack.spinner() : undefined;
    spinner?.start(`Checking ${what}`);
    const finding = await check().finally(() => spinner?.clear());
    const text = finding.status === "ok" ? finding.detail : `${finding.detail} ${finding.fix}`;
    if (finding.status !== "fail") {
      if (this.interactive) clack.log[finding.status === "ok" ? "success" : "warn"](text);
      else console.log(`${finding.check}: ${text}`);
      return true;
    }
    if (!this.interactive) throw new SetupError(text, "Nothing was written; --no-check skips this test.");
    clack.log.error(text);
    const choices = [
      { value: "again", label: "Try again" },
      { value: "keep", label: "Keep it anyway", hint: "doctor can check it later" },
    ];
    return (await this.choose("What now?", choices, "again")) === "keep";
  }
}
