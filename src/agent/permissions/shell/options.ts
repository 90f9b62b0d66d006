/** An argument as the program gets it. */
export interface Argument {
  value: string;
  /** A glob may produce it. How many it produces, and in what order, is not certain, so it can only be a path. */
  globbed?: boolean;
}

/** How a command touches a path. */
export interface PathAccess {
  path: string;
  /** "name" is its metadata, "names" also that of all below it; "content" and "contents" likewise. */
  shows: "name" | "names" | "content" | "contents";
  followsLinks?: boolean;
  skipsDotfiles?: boolean;
  /** Below `path`, only files with such a name are read, and no folder with such a name is entered. */
  onlyFiles?: string[];
  exceptFolders?: string[];
}

/** Says what a program's arguments would touch, or undefined unless they provably only read. */
export type Reader = (args: Argument[]) => PathAccess[] | undefined;

export interface Parsed {
  /** Whether any of these options, separated by blanks, was given. */
  has(options: string): boolean;
  values(options: string): string[];
  /** Every option, in order. */
  given: [option: string, value: string][];
  operands: Argument[];
  /** The operands after `--`. */
  separated: Argument[];
  /** Whether nothing but operands follows the first operand. */
  optionsFirst: boolean;
  /** What the options touch. */
  accesses: PathAccess[];
}

/**
 * Reads arguments against an allow-list such as "-abc --all -n= -f< --color? -#": `=` takes a value, `<` takes a file
 * to read, `?` may have a value attached, and `-#` admits -5. An abbreviated or unlisted option is refused.
 */
export function grammar(list: string): (args: Argument[]) => Parsed | undefined {
  const takes = new Map<string, string>();
  for (const entry of list.trim().split(/\s+/)) {
    const [, dashes, name = "", value = ""] = /^(--?)(.+?)([=<?]?)$/.exec(entry) ?? [];
    for (const option of dashes === "-" ? name : [name]) takes.set(`${dashes}${option}`, value);
  }

  return (args) => {
    const given: Parsed["given"] = [];
    const accesses: PathAccess[] = [];
    const operands: Argument[] = [];
    const rest = args.toReversed();

    function take(option: string, attached: string | undefined): boolean {
      const kind = takes.get(option);
      if (kind === undefined || (kind === "" && attached !== undefined)) return false;
      const next = attached === undefined && (kind === "=" || kind === "<") ? rest.pop() : { value: attached ?? "" };
      if (!next || next.globbed) return false;
      given.push([option, next.value]);
      // BSD programs stop reading options at the first operand, and would take this value for a file.
      const mayBeFile = attached === undefined && kind === "=" && operands.length > 0 && process.platform !== "linux";
      if (kind === "<" || mayBeFile) accesses.push({ path: next.value, shows: "content" });
      return true;
    }

    function takeCluster(cluster: string): boolean {
      if (/^-\d+$/.test(cluster) && takes.has("-#")) return take("-#", undefined);
      for (let at = 1; at < cluster.length; at++) {
        const option = `-${cluster[at]}`;
        // Some programs drop the = of -f=x and some keep it.
        if (takes.get(option) === "<" && cluster[at + 1] === "=") return false;
        if (takes.get(option)) return take(option, cluster.slice(at + 1) || undefined);
        if (!take(option, undefined)) return false;
      }
      return true;
    }

    for (let arg = rest.pop(); arg && arg.value !== "--"; arg = rest.pop()) {
      const [, long, attached] = /^(--[^=]*)(?:=(.*))?$/s.exec(arg.value) ?? [];
      if (!/^-./s.test(arg.value)) operands.push(arg);
      else if (!(long ? take(long, attached) : takeCluster(arg.value))) return undefined;
    }
    const separated = rest.toReversed();
    const values = (options: string) =>
      given.flatMap(([option, value]) => (options.split(" ").includes(option) ? value : []));
    operands.push(...separated);
    const optionsFirst = operands.every((operand, index) => operand === args.at(index - operands.length));
    return { has: (options) => values(options).length > 0, values, given, operands, separated, optionsFirst, accesses };
  };
}

/** A reader from an allow-list of options and what the operands mean. */
export function program(list: string, operands: (parsed: Parsed) => PathAccess[] | undefined): Reader {
  const parse = grammar(list);
  return (args) => {
    const parsed = parse(args);
    const accesses = parsed && operands(parsed);
    return accesses && [...parsed.accesses, ...accesses];
  };
}

export const touching = (operands: Argument[], shows: PathAccess["shows"], more?: Partial<PathAccess>): PathAccess[] =>
  operands.map(({ value }) => ({ path: value, shows, ...more }));

export const orHere = (operands: Argument[]): Argument[] => (operands.length > 0 ? operands : [{ value: "." }]);
