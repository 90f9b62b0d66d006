import { grammar } from "../options.ts";
import { type Check, quoted } from "./command-line.ts";

const parse = grammar(
  `-AadefFHjlLTuwx -o= -p= -C= -U= --format= --pid= --ppid= --user= --sort= --forest --no-headers --no-heading --cols=
   --width=`,
);
/** Linux's ps reads a line that it finds wrong again as BSD options, where `e` shows every process's environment. */
const BSD_WITH_E = /^[A-Zacf-hjlmnr-su-x]*e[A-Zace-hjlmnr-su-x]*($|[kopqt\d])/;
/** The uses of -e that it never finds wrong. */
const WITH_E = /^(e[fF]?l?|e[fF]?[HLT]|e[HLT]?o)$/;

export const ps: Check = (written) => {
  // The first word may be BSD options, of which these mean the same with a dash, or only change the layout.
  const [, bsd, takesFields] = /^([acfhjlmruvwxHT]*)(o?)$/.exec(written[0] ?? "-") ?? [];
  const args = bsd === undefined ? written : [...(takesFields ? ["-o"] : []), ...written.slice(1)];
  const parsed = parse(args.map((value) => ({ value })));
  if (!parsed || args.includes("--")) return "one of its options is not on the list";
  const { has, values } = parsed;
  // -u takes a user, except in `ps -aux`.
  const operands = parsed.operands.map(({ value }) => value);
  const names = [...values("-C -U --user"), ...operands];
  const odd =
    operands.find((operand) => !has("-u") && !/^\d+$/.test(operand)) ??
    names.find((name) => !/^\w[\w.,-]*$/.test(name) || BSD_WITH_E.test(name)) ??
    values("-p --pid --ppid --cols --width").find((ids) => !/^\d[\d,]*$/.test(ids)) ??
    values("-o --format --sort").find((fields) => /env/i.test(fields));
  if (odd !== undefined) return `with ${quoted(odd)} it may show the environment of processes`;
  if (!has("-e")) return undefined;

  const letters = [..."eAadfFjlHLTuxpCU"].filter((letter) => has(`-${letter}`)).join("");
  const isSure =
    WITH_E.test(letters + (has("-o --format") ? "o" : "")) &&
    !(has("--forest") && has("-H -L -T")) &&
    !has("--pid --ppid --user") &&
    bsd === undefined &&
    operands.length === 0;
  return isSure ? undefined : "beside these options, -e may show the environment of processes";
};
