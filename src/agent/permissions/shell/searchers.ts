import { type Argument, orHere, type Parsed, type PathAccess, program, type Reader, touching } from "./options.ts";
import { awkOnlyPrints, jqOnlyPrints, sedOnlyPrints } from "./scripts.ts";

/** Splits the operands of a program whose first is its script, unless one of `options` gave that. */
function scripted({ has, values, operands }: Parsed, options = ""): { script: string; files: Argument[] } | undefined {
  if (has(options)) return { script: values(options).join("\n"), files: operands };
  const [first, ...files] = operands;
  return first && !first.globbed ? { script: first.value, files } : undefined;
}

const MOST_FILTERS = 20;
const GREP_OPTIONS = `-# -abcEFGhHiIlLnoPqsvwxzZ -e= -A= -B= -C= -m= --regexp= --after-context= --before-context= --context=
  --max-count= --count --extended-regexp --fixed-strings --perl-regexp --basic-regexp --ignore-case --invert-match
  --word-regexp --line-regexp --line-number --with-filename --no-filename --files-with-matches --files-without-match
  --only-matching --quiet --silent --no-messages --text --byte-offset --null --line-buffered --color? --colour?
  --binary-files= --no-group-separator`;

const grep = program(
  `${GREP_OPTIONS} -rR -f< --file< --recursive --dereference-recursive --include= --exclude= --exclude-dir=`,
  (parsed) => {
    const { has, values } = parsed;
    const files = scripted(parsed, "-e -f --regexp --file")?.files;
    if (!files || !has("-r -R --recursive --dereference-recursive")) return files && touching(files, "content");
    const areSimple = (names: string[]) =>
      names.length <= MOST_FILTERS && names.every((name) => /^[\w.*-]+$/.test(name));
    // Once --exclude is given too, files that match neither may be read.
    const limited = has("--include") && !has("--exclude") && areSimple(values("--include"));
    return touching(orHere(files), "contents", {
      followsLinks: has("-R --dereference-recursive"),
      onlyFiles: limited ? values("--include") : undefined,
      exceptFolders: areSimple(values("--exclude-dir")) ? values("--exclude-dir") : [],
    });
  },
);

const zgrep = program("-acEFhHilnoPvwq -e= -A= -B= -C= -m=", (parsed) => {
  const files = scripted(parsed, "-e")?.files;
  return files?.every(({ value }) => /^[\w./-]+\.gz$/.test(value)) ? touching(files, "content") : undefined;
});

const rg = program(
  `-0abcFHiIlnNopPqsSuUvwx -e= -f< -g= -t= -T= -A= -B= -C= -m= -M= -d= -r= --regexp= --file< --glob= --iglob= --type=
   --type-not= --after-context= --before-context= --context= --max-count= --max-columns= --max-depth= --max-filesize=
   --replace= --sort= --sortr= --color= --count --count-matches --fixed-strings --ignore-case --smart-case
   --case-sensitive --invert-match --word-regexp --line-regexp --line-number --no-line-number --with-filename
   --no-filename --files --files-with-matches --files-without-match --only-matching --quiet --text --multiline
   --multiline-dotall --pcre2 --heading --no-heading --column --vimgrep --json --stats --trim --null --pretty --hidden
   --no-ignore --no-ignore-vcs --no-messages --no-config`,
  (parsed) => {
    if (parsed.has("--files")) return touching(orHere(parsed.operands), "names");
    const files = scripted(parsed, "-e -f --regexp --file")?.files;
    const skipsDotfiles = !parsed.has("-u -g -t --glob --iglob --type --hidden");
    return files && touching(orHere(files), "contents", { skipsDotfiles });
  },
);

const filter =
  (onlyPrints: (script: string) => boolean, options?: string) =>
  (parsed: Parsed): PathAccess[] | undefined => {
    const found = scripted(parsed, options);
    return found && onlyPrints(found.script) ? touching(found.files, "content") : undefined;
  };

const sed = program(
  "-nErsuz -e= --expression= --quiet --silent --regexp-extended --separate --null-data",
  filter(sedOnlyPrints, "-e --expression"),
);

/** Its options end at the program, and ARGV names the files that it reads. */
const awk = program("-F= -v=", (parsed) => {
  const assigned = [...parsed.values("-v"), ...parsed.operands.map(({ value }) => value)];
  return parsed.optionsFirst && !assigned.some((value) => /^(ARG|SYMTAB)/.test(value))
    ? filter(awkOnlyPrints)(parsed)
    : undefined;
});

const jqProper = program(
  `-acCejMnrRsS --raw-output --compact-output --slurp --raw-input --null-input --sort-keys --exit-status --join-output
   --ascii-output --monochrome-output --tab --stream --indent=`,
  (parsed) => (parsed.operands.length === 0 ? [] : filter(jqOnlyPrints)(parsed)),
);

/** `--arg NAME VALUE` is the one option here with two values. */
const jq: Reader = (args) => {
  const at = args.findIndex(({ value }) => value === "--arg" || value === "--argjson");
  if (at < 0) return jqProper(args);
  const unclear = args.slice(0, at + 3).some(({ value, globbed }) => globbed || value === "--" || value === "--indent");
  return unclear ? undefined : jq(args.toSpliced(at, 3));
};

/** The programs that take a pattern or a script. */
export const SEARCHERS = { grep, egrep: grep, fgrep: grep, zgrep, rg, sed, awk, gawk: awk, mawk: awk, jq };
