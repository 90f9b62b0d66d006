import { posix } from "node:path";
import { type Command, forEachChild, parse, type Redirection, type SyntaxNode } from "unbash";
import { type Word, wordOf } from "./words.ts";

/** One simple command, or a construct such as a loop, which has no words. */
export interface ShellStep {
  /** As written, less spare blanks and redirects that touch no file. */
  text: string;
  words: Word[];
  assignments: string[];
  /** The files of its redirects. */
  reads: Word[];
  writes: Word[];
  /** It has redirects or an environment of its own, so its words are not all of it. */
  hasExtras: boolean;
  /** It does something that its words and files do not show. */
  opaque: boolean;
  /** The text it is given as input. */
  input?: string;
  /** Every folder it might run in, from the workspace. */
  folders: string[];
}

/** Bounds on the work for one command, the scripts that it hands to `sh -c` included. */
export const newParseAllowance = () => ({ characters: 32_000, nodes: 4000, steps: 300 });
export type ParseAllowance = ReturnType<typeof newParseAllowance>;

const DEEPEST = 60;
const MOST_FOLDERS = 16;
const CONSTRUCTS = /^(If|For|ArithmeticFor|Select|While|Case|Function|Coproc|TestCommand|ArithmeticCommand)$/;

/** Whether a script has too much nesting to parse. The parser reads ahead at each level, so its time is not linear. */
function isTangled(source: string): boolean {
  const count = (pattern: RegExp) => source.match(pattern)?.length ?? 0;
  const openings = count(/[$<>(]\(|<<|`/g);
  if (count(/[|&;]/g) > 1000 || count(/[<>"']/g) > 4000) return true;
  return openings > 48 || openings ** 2 * source.length > 4_000_000 || count(/[({[]/g) * source.length > 10_000_000;
}

function touchesNothing(redirect: Redirection): boolean {
  if (redirect.type !== "Redirect" || redirect.descriptor?.type === "FileDescriptorVariable") return false;
  const target = redirect.target?.text ?? "";
  return target === "/dev/null" || (/^[<>]&$/.test(redirect.operator) && /^[012]$/.test(target));
}

function addRedirect(step: ShellStep, redirect: Redirection): void {
  step.hasExtras = true;
  if (redirect.descriptor?.type === "FileDescriptorVariable") step.opaque = true;
  if (redirect.type === "HereDoc") {
    const { body, delimiter, closing } = redirect;
    step.input = body.text;
    step.text += ` ${body.text}`;
    step.opaque ||=
      !closing || !/^\w+$/.test(delimiter?.value ?? "") || (!delimiter?.quoted && /[$`\\]/.test(body.text));
    return;
  }
  const target = redirect.target && wordOf(redirect.target);
  step.opaque ||= !target || target.kind === "variable" || target.kind === "computed";
  if (!target) return;
  if (redirect.type === "HereString") step.input = target.value;
  else (redirect.operator === "<" ? step.reads : step.writes).push(target);
}

/** Where a `cd` leads. The classifier accepts only the form that is read here. */
function destinations({ words: [program, target], folders }: ShellStep): string[] | undefined {
  if (program?.value !== "cd" || !target) return undefined;
  return folders.map((folder) => (posix.isAbsolute(target.value) ? target.value : posix.join(folder, target.value)));
}

/** Every step of a script, however deeply nested. Undefined if it is malformed or beyond the budget. */
export function stepsOf(script: string, budget: ParseAllowance): ShellStep[] | undefined {
  const steps: ShellStep[] = [];
  const visited = new Set(["."]);
  let sound = true;

  function addStep(text: string, folders: string[], rest: Partial<ShellStep>): ShellStep {
    const step = {
      text,
      folders,
      words: [],
      assignments: [],
      reads: [],
      writes: [],
      hasExtras: false,
      opaque: false,
      ...rest,
    };
    steps.push(step);
    if (--budget.steps < 0) sound = false;
    return step;
  }

  function addCommand({ name, prefix, args, redirects }: Command, source: string, folders: string[]): ShellStep {
    const words = [...(name ? [name] : []), ...args].map(wordOf);
    const assignments = prefix.flatMap((item) => (item.type === "Assignment" ? item.text : []));
    const real = redirects.filter((redirect) => !touchesNothing(redirect));
    const text = [
      ...assignments,
      ...words.map((word) => word.text),
      ...real.map(({ pos, end }) => source.slice(pos, end)),
    ];
    const opaque = words.some(({ kind }) => kind === "computed");
    const step = addStep(text.join(" "), folders, { words, assignments, opaque, hasExtras: assignments.length > 0 });
    for (const redirect of real) addRedirect(step, redirect);
    return step;
  }

  /** `certain` is where an `&&` chain has surely got to; otherwise any earlier `cd` may or may not have happened. */
  function visit(node: SyntaxNode, outer: string, depth: number, certain?: string[]): string[] | undefined {
    if (depth > DEEPEST || --budget.nodes < 0 || (node.type === "Script" && node.errors?.length)) sound = false;
    if (!sound) return undefined;
    const source = (node.type === "Script" && node.source) || outer;
    const folders = certain ?? [...visited];
    let moved: string[] | undefined;
    if (node.type === "Command") {
      moved = destinations(addCommand(node, source, folders));
      for (const folder of moved ?? []) visited.add(folder);
      if (visited.size > MOST_FOLDERS) sound = false;
    } else if (node.type === "Redirected") {
      for (const redirect of node.redirects.filter((redirect) => !touchesNothing(redirect))) {
        addRedirect(addStep(source.slice(redirect.pos, redirect.end), folders, { opaque: true }), redirect);
      }
    } else if (CONSTRUCTS.test(node.type)) addStep(source.slice(node.pos, node.end), folders, { opaque: true });

    if (node.type === "AndOr" && !node.operators.includes("||")) {
      let here = certain;
      for (const link of node.commands) {
        const first = steps.length;
        const next = visit(link, source, depth + 1, here);
        here = next ?? (steps.slice(first).some(destinations) ? undefined : here);
      }
    } else {
      const handsDown = node.type === "Pipeline" ? certain : undefined;
      forEachChild(node, (child) => void visit(child, source, depth + 1, handsDown));
    }
    return moved;
  }

  budget.characters -= script.length;
  // Bash sometimes keeps a final backslash and sometimes drops it.
  if (budget.characters < 0 || isTangled(script) || script.endsWith("\\")) return undefined;
  try {
    visit(parse(script), script, 0);
  } catch {
    return undefined;
  }
  return sound ? steps : undefined;
}
