import { type Argument, grammar, type Parsed, type PathAccess } from "./options.ts";

/** A git command that only reads, provided that its repository is safe. */
export interface GitRead {
  /** From `-C`. */
  folder: string;
  accesses: PathAccess[];
  /** The pathspecs of the files whose content it may print; none means all. */
  prints?: string[];
  /** Whether it prints from its revisions alone, also from their parents, or from any commit. */
  depth: "revisions" | "parents" | "history";
  /** The paths in `REVISION:path`. Unless they start with `./` or `../`, they start at the repository's top. */
  stored: string[];
  /** What must not name a blob or a tree, whose content would be shown without the name it has in the workspace. */
  revisions: string[];
  /** Outside a repository, `git diff a b` compares any two paths. */
  compares: string[];
  printsConfig: boolean;
  searches: boolean;
}

const PATCH = "-p -u -U -W --patch --unified --word-diff --color-words --function-context --check --cc";
const SUMMARY =
  "-s --no-patch --quiet --stat --shortstat --numstat --name-only --name-status --summary --raw --dirstat";
const DIFF = `-bpRsuwWz -U? -M? -C? --patch --no-patch --unified? --stat? --shortstat --numstat --dirstat? --summary --raw
  --compact-summary --name-only --name-status --diff-filter? --color? --no-color --word-diff? --color-words? --check
  --ignore-all-space --ignore-space-change --ignore-blank-lines --ignore-space-at-eol --function-context --minimal
  --patience --histogram --find-renames? --no-renames --no-prefix --relative? --abbrev? --full-index --exit-code --quiet
  --no-ext-diff --no-textconv`;
const LOG = `${DIFF} -# -iEFg -n= -S= -G= --max-count= --skip= --since= --after= --until= --before= --author= --committer=
  --grep= --all-match --invert-grep --regexp-ignore-case --oneline --graph --all --branches? --tags? --remotes?
  --decorate? --no-decorate --pretty? --format? --date= --relative-date --abbrev-commit --no-abbrev-commit --merges
  --no-merges --first-parent --reverse --follow --topo-order --date-order --left-right --cherry-pick --ancestry-path
  --parents --source --full-history --simplify-by-decoration --no-walk --cc`;
const REFS = "--sort= --format= --contains? --no-contains? --merged? --no-merged? --points-at= --color? --no-color";
const LISTING = "-l --list --contains --no-contains --merged --no-merged --points-at";

const lists = ({ operands, has }: Parsed) => operands.length === 0 || has(LISTING);
const GETS = "--get --get-all --get-regexp -l --list";

/** Each subcommand's options, and what else must hold. */
const SUBCOMMANDS: Record<string, [options: string, holds?: (parsed: Parsed) => boolean]> = {
  status: ["-sbz -u? --short --branch --long --porcelain? --untracked-files? --ignored? --show-stash --no-renames"],
  diff: [`${DIFF} --cached --staged --merge-base`],
  "diff-tree": [`${DIFF} -r --no-commit-id --root`],
  log: [LOG],
  show: [LOG],
  reflog: [LOG, ({ operands }) => operands.every(({ value }) => value === "HEAD")],
  "reflog show": [LOG],
  "stash list": [LOG],
  "stash show": [DIFF],
  shortlog: ["-# -sne --summary --numbered --email --all --no-merges --since= --until= --author="],
  "rev-list": [`${LOG} --count`],
  "rev-parse": [
    `-q --short? --abbrev-ref? --verify --quiet --symbolic-full-name --show-toplevel --show-prefix --git-dir
     --is-inside-work-tree --is-bare-repository --is-shallow-repository`,
  ],
  blame: ["-eflnpstw -M? -C? -L= --porcelain --line-porcelain --show-email --date="],
  grep: [
    `-# -acEFGhHiIlLnoPpqvwWz -e= -A= -B= -C= --cached --count --line-number --ignore-case --word-regexp --invert-match
     --fixed-strings --extended-regexp --perl-regexp --files-with-matches --name-only --only-matching --heading --break
     --full-name --and --or --not --all-match --color? --no-color --max-depth=`,
  ],
  "ls-files": [
    "-cdimostuz --cached --deleted --modified --others --ignored --stage --unmerged --exclude-standard --full-name --directory --error-unmatch",
  ],
  "ls-tree": ["-dlrtz --name-only --long --full-name --full-tree --abbrev?"],
  "cat-file": ["-epst"],
  "show-ref": ["-dq --heads --tags --head --verify --hash?"],
  "for-each-ref": [`${REFS} --count=`],
  "merge-base": ["-a --all --is-ancestor --fork-point"],
  "name-rev": ["--name-only --tags"],
  "count-objects": ["-vH"],
  "check-ignore": ["-vq --verbose"],
  describe: ["--tags --always --all --long --contains --exact-match --first-parent --abbrev? --match="],
  branch: [`${REFS} -alrv --all --remotes --list --verbose --show-current --no-abbrev`, lists],
  tag: [`${REFS} -l -n? --list`, lists],
  remote: ["-v --verbose", ({ operands }) => operands.length === 0],
  "remote get-url": ["--push --all"],
  "worktree list": ["--porcelain"],
  // Without --local it reads the operator's own config. After the key, even `--get` would be a value to set.
  config: [
    "-lz --local --get --get-all --get-regexp --list --name-only --show-origin --bool --int",
    ({ has, operands, optionsFirst }) =>
      has("--local") &&
      optionsFirst &&
      (has(GETS) || (operands.length === 1 && /^\w.*\.\w/.test(operands[0]?.value ?? ""))),
  ],
};
const GRAMMARS = new Map(
  Object.entries(SUBCOMMANDS).map(([name, [options, holds]]) => [name, { parse: grammar(options), holds }]),
);

/** The options with which `git show` goes on to commits that it was not given. */
const WALKS =
  "-# -n -g --max-count --all --branches --tags --remotes --graph --follow --ancestry-path --simplify-by-decoration";

function depthOf(name: string, { has }: Parsed, objects: string[]): GitRead["depth"] {
  const walks = /log|stash|rev-list/.test(name) || objects.some((object) => /\.\.|@\{|\^[!@-]|^\^/.test(object));
  if (walks || has("--merge-base") || (name === "show" && has(WALKS))) return "history";
  return name === "diff" || name === "grep" ? "revisions" : "parents";
}

function printsContent(name: string, { has, operands }: Parsed): boolean {
  if (name === "grep") return true;
  if (name === "show" || name === "cat-file") {
    if (operands.length > 0 && operands.every(({ value }) => STORED.test(value)) && !has(WALKS)) return false;
    if (name === "cat-file") return has("-p") || operands.length > 1;
  }
  if (name === "diff" || name === "show") return has(PATCH) || !has(SUMMARY);
  return /log|stash|rev-list|diff-tree/.test(name) && has(`${PATCH} -S -G`);
}

/** `REVISION:path`, in the one form that needs no more parsing. Two dots further on would make it a range. */
const STORED = /^([\w/~^-]+(?:\.[\w/~^-]+)*):((?:\.\.\/)*(?!.*\.\.)[^:]+)$/s;

export function readGit(all: Argument[]): GitRead | undefined {
  const values = all.map(({ value }) => value);
  let [at, folder] = [0, "."];
  for (; values[at]?.startsWith("-"); at++) {
    if (values[at] === "-C" && folder === ".") folder = values[++at] ?? "";
    else if (!/^(--no-pager|-P|--no-optional-locks)$/.test(values[at] ?? "")) return undefined;
  }
  const length = GRAMMARS.has(`${values[at]} ${values[at + 1]}`) ? 2 : 1;
  const name = values.slice(at, at + length).join(" ");
  const args = all.slice(at + length);
  const known = /\s/.test(values[at] ?? "") ? undefined : GRAMMARS.get(name);
  const parsed = known?.parse(args);
  if (!parsed || known?.holds?.(parsed) === false || all.slice(0, at + length).some((arg) => arg.globbed))
    return undefined;

  // Git reads its options in several passes, so what looks like one must be one. Signatures are checked by gpg.
  const options = args.slice(0, args.length - parsed.separated.length).filter(({ value }) => /^--?[a-z]/i.test(value));
  if (options.some((option) => !known?.parse([option, { value: "x" }]))) return undefined;
  if (values.some((value) => /%[-+ ]?G|%\(\*?(signature|describe)/.test(value))) return undefined;

  const pattern = name === "grep" && !parsed.has("-e") ? 1 : 0;
  // Before grep's pattern, and in cat-file, `--` only ends the options: no pathspecs follow it.
  const pathspecs = parsed.separated.length;
  if (pathspecs > 0 && (name === "cat-file" || parsed.operands.length - pathspecs < pattern)) return undefined;
  const paths = parsed.operands.slice(pattern).map(({ value }) => value);
  const prints = printsContent(name, parsed);
  const shows = prints || /^(show|cat-file|blame)$/.test(name) ? "content" : "name";
  const named = name === "config" ? [] : paths;
  const objects = shows === "content" ? paths.slice(0, paths.length - pathspecs) : [];
  const stored = objects.filter((object) => object.includes(":"));
  if (stored.some((object) => !STORED.test(object))) return undefined;
  // Beside `REVISION:folder`, a pathspec starts at that folder. With --follow, it leads on to a file's earlier names.
  const narrowed = stored.length === 0 && name !== "show" && !parsed.has("--follow");
  return {
    folder,
    accesses: [...parsed.accesses, ...named.map((path): PathAccess => ({ path, shows }))],
    prints: prints ? (narrowed ? parsed.separated.map(({ value }) => value) : []) : undefined,
    depth: depthOf(name, parsed, objects),
    stored: stored.map((object) => object.replace(STORED, "$2")),
    revisions: objects.flatMap((object) =>
      object
        .replace(STORED, "$1")
        .replace(/^\^/, "")
        .split(/\.{2,3}/),
    ),
    compares: name === "diff" && paths.length > 1 ? paths : [],
    printsConfig: /^(config|remote)/.test(name),
    searches: name === "grep",
  };
}
