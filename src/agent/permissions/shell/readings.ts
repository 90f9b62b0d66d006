import { posix } from "node:path";
import { type ParseAllowance, type ShellStep, stepsOf } from "./parse.ts";
import type { Word } from "./words.ts";

/** All that a step might turn out to run, for deny and ask rules. Too many readings are safe; too few are not. */
export interface Readings {
  aliases: string[];
  unfinished: string[];
  wraps: boolean;
  /** The steps of scripts that it hands to a shell. */
  inner: ShellStep[];
}

const names = (list: string) => new Set(list.split(" "));
const WRAPPERS = names(
  "env sudo doas command builtin exec nohup nice ionice chrt taskset timeout time stdbuf setsid xargs busybox strace " +
    "ltrace unbuffer caffeinate npx bunx uvx unshare nsenter runuser systemd-run su watch parallel script flock chroot ssh",
);
/** Wrappers whose first operand is a lock, a folder or a host, not yet the command. */
const TAKES_A_PLACE = names("flock chroot ssh taskset su runuser script");
/** Programs that hand their arguments to a shell. */
const TAKES_SCRIPTS = names("eval trap watch ssh su runuser script flock parallel");
const SHELLS = names("sh bash dash zsh ksh ash fish csh tcsh");
/** Commands that run text that cannot be read here, or change what a name means. */
const UNREADABLE = names("source . alias hash enable let declare typeset local readonly mapfile readarray fc parallel");
const INTERPRETER = /^(python[\d.]*|node|nodejs|deno|bun|perl|ruby|php|lua)$/;
const INLINE_CODE = /^(-[a-zA-Z]*[ceEpr].*|--eval.*|--print.*|eval|-)$/s;
const MOST_READINGS = 64;
const SUBCOMMAND = /^[a-z][a-z\d-]*$/;
/** As in `gcloud compute instances delete NAME`. */
const MOST_SUBCOMMANDS = 3;
/** Readings past a subcommand's options are many, so a long message in each would use up the allowance. */
const LONGEST_WORD = 200;
const clipped = (word: Word): Word => ({ ...word, value: word.value.slice(0, LONGEST_WORD) });

const isKnown = ({ kind }: Word) => kind === "fixed";
const isOption = (word: Word | undefined) => word !== undefined && /^[-+]/.test(word.value);

/** Where a command or subcommand may begin. Any option may or may not take the next word as its value. */
function candidates(args: Word[], places: number, skips?: RegExp): Word[][] {
  const found: Word[][] = [];
  let left = places;
  for (const [at, word] of args.entries()) {
    if (isOption(word) || skips?.test(word.value)) continue;
    found.push(args.slice(at));
    if (found.length > MOST_READINGS || (!isOption(args[at - 1]) && left-- <= 0)) break;
  }
  return found;
}

/** The arguments without the options that stand before and between subcommands, as in `-v=1 delete -n prod pod`. */
function* pastOptions(args: Word[], subcommands: Word[] = []): Generator<Word[]> {
  const skips = isOption(args[0]);
  for (const [first, ...rest] of skips ? candidates(args, 0) : [args]) {
    if (!first) continue;
    if (skips) yield [...subcommands, first, ...rest];
    if (subcommands.length < MOST_SUBCOMMANDS && SUBCOMMAND.test(first.value))
      yield* pastOptions(rest.map(clipped), [...subcommands, first]);
  }
}

/** Whether its arguments can hold a program in some other language. */
function runsHiddenCode(name: string, values: string[]): boolean {
  const any = (pattern: RegExp) => values.some((value) => pattern.test(value));
  if (INTERPRETER.test(name)) return values.length === 0 || any(INLINE_CODE);
  if (/^[gmn]?awk$/.test(name)) return any(/system|\||^-f/);
  if (name === "sed") return any(/(^|[\s\d$/;{}!|#,gip])e[gip\d]*($|[\s;}])/);
  if (name === "git") return any(/^(-[cx]$|--config-env|--exec|--upload-pack|--receive-pack|alias\.|foreach$)/);
  if (name === "env") return any(/^(-\w*S|--s)/);
  // Bash evaluates what is in an array subscript, even if it was quoted.
  return /^(printf|test|\[|read|unset|wait|export)$/.test(name) && any(/\w\[/);
}

export function readingsOf(step: ShellStep, budget: ParseAllowance): Readings {
  const [aliases, unfinished] = [new Set<string>(), new Set<string>()];
  const inner: ShellStep[] = [];
  let wraps = false;
  let left = MOST_READINGS;

  function note(values: string[], words: Word[], openEnded: boolean): void {
    if (budget.characters < 0) return void unfinished.add("");
    const text = values.join(" ");
    aliases.add(text);
    budget.characters -= text.length / 4 + words.length;
    const unknown = words.findIndex((word) => !isKnown(word));
    if (unknown < 0 && !openEnded) return;
    const stem = /^[\w./-]*/.exec(words[unknown]?.text ?? "")?.[0];
    unfinished.add(unknown < 0 ? `${text} ` : [...values.slice(0, unknown), stem].join(" "));
    // An unknown word may also come to nothing.
    if (unknown > 0) aliases.add(values.slice(0, unknown).join(" "));
  }

  function readScript(script: string, known: boolean): void {
    const steps = stepsOf(script, budget);
    if (!steps || !known) unfinished.add("");
    for (const part of steps ?? []) {
      inner.push(part);
      readStep(part);
    }
  }

  function readShell(args: Word[], input: string | undefined): void {
    const flag = args.findIndex(({ value }) => /^-[a-zA-Z]*c/.test(value));
    const scripts = flag < 0 ? [] : candidates(args.slice(flag), 0);
    for (const [script] of scripts) if (script) readScript(script.value, isKnown(script));
    if (scripts.length === 0) readScript(input ?? "", false);
  }

  function read(words: Word[], input: string | undefined, openEnded: boolean): void {
    const [program, ...args] = words;
    if (!program) return;
    if (--left < 0 || budget.characters < 0) return void unfinished.add("");
    // Some file systems ignore letter case.
    const name = posix.basename(program.value).replace(/^git-/, "git ").toLowerCase();
    const values = args.map(({ value }) => value);
    note([program.value, ...values], words, openEnded);
    note([name, ...values], words, openEnded);
    for (const rest of pastOptions(args)) {
      note([name, ...rest.map(({ value }) => value)], [program, ...rest], openEnded);
      if (budget.characters < 0) return void unfinished.add("");
    }
    if (!isKnown(program) || UNREADABLE.has(name) || runsHiddenCode(name, values)) unfinished.add("");

    wraps ||= WRAPPERS.has(name) || SHELLS.has(name) || TAKES_SCRIPTS.has(name);
    if (SHELLS.has(name)) readShell(args, input);
    if (TAKES_SCRIPTS.has(name) && input) readScript(input, false);
    if (name === "eval") readScript(values.join(" "), args.every(isKnown));
    else if (TAKES_SCRIPTS.has(name)) {
      for (const word of args.filter(({ value }) => /[\s;&|$`]/.test(value)))
        readScript(word.value.replace(/^(--[\w-]+=|-c)/, ""), isKnown(word));
    }
    if (WRAPPERS.has(name)) {
      // With xargs -I, any argument may be replaced.
      const replaces = name === "xargs" && values.some((value) => /^(-\w*[IiJ]|--r)/.test(value));
      const commands = candidates(args, TAKES_A_PLACE.has(name) ? 1 : 0, /^(\w+=|[\d.]+[smhd]?$)/);
      // With no command, it takes one from xargs, or starts a shell that reads its input.
      const takesInput = commands.length === 0 && (openEnded || /^(sudo|doas|su)$/.test(name));
      if (replaces || takesInput || args.some((word) => isOption(word) && !isKnown(word))) unfinished.add("");
      for (const rest of commands) {
        read(rest, input, openEnded || name === "xargs");
      }
    }
    for (const [at, value] of name === "find" ? values.entries() : []) {
      if (!/^-(exec|ok)(dir)?$/.test(value) || left < 0) continue;
      wraps = true;
      const end = values.findIndex((value, index) => index > at && (value === ";" || value === "+"));
      const command = args.slice(at + 1, end < 0 ? undefined : end);
      read(
        command.map((word) => (word.value.includes("{}") ? { ...word, kind: "variable" } : word)),
        undefined,
        false,
      );
    }
  }

  function readStep({ words, assignments, input, opaque, text }: ShellStep): void {
    read(words, input, false);
    // Arithmetic and ${x@P} run what a variable holds; these variables make programs run others.
    const evaluates = opaque && /\(\(|\$\[|\$\{!|@P|\[\[|\$\{\w+(\[|:[^-=+?])/.test(text);
    const steers = [...assignments, ...words.map(({ value }) => value)].some((value) =>
      /^(BASH_\w+|ENV|PS4|LD_PRELOAD|GIT_(CONFIG\w*|SSH\w*|EXTERNAL_DIFF|EDITOR))\+?=|^\w+\[.*\]\+?=/.test(value),
    );
    if (evaluates || steers) unfinished.add("");
  }

  readStep(step);
  aliases.delete(step.text);
  return { aliases: [...aliases], unfinished: [...unfinished], wraps, inner };
}
