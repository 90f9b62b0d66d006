const INTERPRETER = /(^|\/)((ba|da|z)?sh|node|tsx|python[\d.]*|ruby|perl|php)$/;

/** The files that an argv runs: its program, and the script that it hands to an interpreter. */
export function scriptsOf([program = "", ...args]: string[] = []): string[] {
  const script = INTERPRETER.test(program) ? args.find((arg) => !arg.startsWith("-")) : undefined;
  // After -c or -e comes code, not a path.
  const isFile =
    script !== undefined && /^[^\s;|&$(){}]+$/.test(script) && !args.some((arg) => /^-[a-z]*[cem]$/.test(arg));
  return [...(program.includes("/") ? [program] : []), ...(isFile ? [script] : [])];
}

/** One argument as a shell would need it written. */
export const shellWord = (word: string): string =>
  /^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`;
