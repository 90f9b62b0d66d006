// These commands go only to the classifier; none of them is run.
import { describe, expect, it } from "vitest";
import { classify } from "../../../src/agent/permissions/shell/classify.ts";
import { lines, scene } from "./support.ts";

const PROJECT = { "lib/a.ts": "a", "lib/b.ts": "b", "var/web.log": "x", "notes.md": "n", ".env.example": "A=" };

async function unasked({ workspace }, commands) {
  const passed = [];
  for (const command of commands) {
    const { acts, caution } = await classify(command, workspace);
    if (!caution && acts.every(({ kind }) => kind === "read")) passed.push(command);
  }
  return passed;
}

const READS = lines`
  ls -lah lib var
  ls *.md 2>/dev/null
  cat lib/*.ts | wc -l
  cat .env.example
  cat lib/../notes.md
  head -5 notes.md; tail -n +2 notes.md
  cd lib && cat ../notes.md
  (cd lib; ls) 2>&1
  LC_ALL=C sort -t, -k2,2nr var/web.log | uniq -c | head
  cut -d$'\t' -f2 var/web.log
  grep -rniE "warn|error$" --include=*.log .
  grep -c -e '-v' -A3 var/web.log
  grep "a\.b[0-9]{1,3}" notes.md
  rg -i -t ts 'todo' lib
  find . -maxdepth 2 \( -name '*.ts' -o -name "*.md" \) -not -path './var/*'
  sed -n '/start/,/end/{s/[0-9]\+/N/g;p}' var/web.log
  sed -e 's|a|b|' -e '$d' notes.md
  sed 's/^[[:space:]]*//; 10q' notes.md
  awk -F: '$3 > 100 && /GET|PUT/ { n[$1]++ } END { for (k in n) print k, n[k] / NR }' var/web.log
  awk '{ printf "%s > %s\n", $1, $2 }' var/web.log
  jq -r --arg name web '.items[] | select(.env == $name)' notes.md
  diff -ru lib var
  tr a-z A-Z < notes.md
  wc -w <<< 'one two'
  test -f notes.md && echo yes
  [ -d lib ] || printf '%s\n' missing
  du -h --max-depth=1 | sort -h
  tree -L 2
  date -u +%F
  xxd -l 16 notes.md
  gzip -dc var/web.log.gz | head
  awk '{ s += $2 } END { print s / 1024 / 1024 }' var/web.log
  ls # rm notes.md
  git --no-pager log -n 3 --format='%h %an' --since="2 days ago" -- lib
  git log -p main..topic
  git -C lib status -sb
  git show --stat HEAD@{1}
  git diff --name-only HEAD~2 HEAD
  git blame -L 1,5 notes.md
  git branch --contains HEAD
  git tag -l 'v*'
  git rev-parse --abbrev-ref HEAD
  git config --local user.name
`;

const OTHERS = [
  ...lines`
  cat notes.md >| copy
  cat notes.md &> copy
  cat notes.md >& copy
  cat <> notes.md
  { ls; } > listing
  cat <(rm notes.md)
  cat {notes.md,../x}
  cat $HOME/x
  cat "$HOME/x"
  cat a=~/x
  cat .*/x
  cat ../*
  cat lib/../../x
  cat /proc/self/cwd/notes.md
  cat < /dev/tcp/127.0.0.1/9
  cat $'\056\056/x'
  cat @(notes.md)
  echo $((x))
  echo "$[x]"
  [[ x -eq 1 ]]
  test -v 'a[$(id)]'
  printf -v x y
  printf %n x
  PATH=lib ls
  PATH=lib; ls
  ls() { :; }; ls
  for f in a; do cat $f; done
  cd; ls
  cd -; ls
  cd lib; cat ../notes.md
  cd lib || cat ../notes.md
  lib/cat notes.md
  ls -L lib
  ls /
  ls 'unclosed
  tail -f var/web.log
  tail +1f var/web.log
  gunzip var/web.log.gz
  gzip -dc ../x.gz
  awk '{ print length /"/; system("id"); x = /"/ }'
  sort --compress-program=x notes.md
  sort -uo notes.md notes.md
  sort --files0-from=notes.md
  uniq lib/*.ts
  xxd notes.md copy
  xxd notes.md -p
  date -s now
  date 01010000
  file -C -m notes.md
  strings @notes.md
  sha256sum -c notes.md
  diff --from-file=../x notes.md
  grep -f ../x notes.md
  grep -f../x notes.md
  grep -e a ../x
  grep -r a ..
  rg --pre lib/a.ts x
  rg -L x
  find -L . -name x
  find . -fprint out
  find . -newer ../x
  find . .. -name x
  sed -ni p notes.md
  sed p notes.md -i
  sed -f notes.md notes.md
  sed 'r ../x' notes.md
  sed -e p -e 'W out' notes.md
  sed 's/a/b/ w out' notes.md
  sed 's/[/]/b/w out/' notes.md
  sed * notes.md
  awk -f lib/a.ts
  awk '{ print $1 >> "out" }'
  awk '{ printf("%s", $1) > "out" }'
  awk '{ print | "sh" }'
  awk 'BEGIN { getline x < "../x" }'
  awk 'BEGIN { ARGV[1] = "../x"; ARGC = 2 } 1'
  awk '{ if (1) /"/; system("id"); /"/ }'
  awk '/[^]/"]/ { system("id") } /"/'
  awk 1 ../x
  jq -n env
  jq -n '$ENV.HOME'
  jq -n 'import "../x" as $x; $x'
  jq --rawfile a ../x -n '$a'
  git -c core.pager=x log
  git --git-dir=../x log
  git diff --no-index ../x notes.md
  git diff ../x notes.md
  git diff --ext-diff
  git log --grep --output=out
  git log --format=%G?
  git branch topic
  git branch -m topic
  git tag -d v1
  git remote show origin
  git reflog expire --all
  git stash drop
  git config --global --list
  git config --local a.b --get
  git config --local a.b --
  git blame --contents ../x notes.md
  git fetch
  constructor
`,
  "ca\\\nt ../x",
  'echo "$\\\n(id)"',
  "echo $\\\n(id)",
  'echo "`id`"',
  "cat <<END\n`id`\nEND",
  "cat <<END\nunclosed",
  "ls '\n'\\",
  "awk '{ print $1,\n $2 > \"out\" }'",
];

describe.each(["an empty folder", "a repository"])("in %s", (where) => {
  const place = () => {
    const made = scene(where === "a repository" ? PROJECT : {});
    if (where === "a repository") made.commit();
    return made;
  };
  it("runs what only reads", async () => expect(await unasked(place(), READS)).toEqual(READS));
  it("asks about everything else", async () => {
    const others = OTHERS.filter((command) => where === "a repository" || !/^uniq lib/.test(command));
    expect(await unasked(place(), others)).toEqual([]);
  });
});

describe("a workspace that is not trusted", () => {
  it("follows links, globs and recursion", async () => {
    const place = scene({ ...PROJECT, "../far/x.txt": "x", "lib/out.txt": "-> ../../far/x.txt", door: "-> ../far" });
    const asking = lines`
      cat lib/out.txt
      wc -l < lib/out.txt
      cat lib/*.txt
      cat l?b/[o]ut.txt
      cat */x.txt
      cat door/../notes.md
      ls door/
      cd door && ls
      cd lib; cat out.txt
      grep -R x lib
      diff lib var
    `;
    expect(await unasked(place, [...asking, "grep -r x lib"])).toEqual(["grep -r x lib"]);
  });

  it.runIf(process.platform === "linux")("refuses a link that leads each process somewhere else", async () => {
    const place = scene(PROJECT);
    place.put("mirror", `-> /proc/self/root${place.root}/notes.md`);
    place.put("plain", `-> ${place.root}/notes.md`);
    expect(await unasked(place, ["cat mirror", "cat plain"])).toEqual(["cat plain"]);
  });

  it("refuses a glob that would become an option", async () => {
    expect(await unasked(scene({ "-delete": "", a: "" }), ["find *", "sort *", "cat ./*"])).toEqual(["cat ./*"]);
  });

  it("asks before a secret or one of the bot's files is shown", async () => {
    const files = { ...PROJECT, ".env": "A=1", "var/plain": "-> ../.env", "own/bot.yaml": "", "own/data/db": "" };
    const place = scene(files, ["own/bot.yaml", "own/data"]);
    const asking = [
      "cat .env",
      "cat .e*",
      "cat var/plain",
      "grep -r A",
      "grep -r A own",
      "cat own/*",
      "ls -R own",
      "rg --hidden A var .",
    ];
    const passing = ["ls -la", "grep -r A lib", "grep -r --include='*.ts' A ."];
    expect(await unasked(place, [...asking, ...passing])).toEqual(passing);
  });

  it("knows that ripgrep skips dotfiles unless an ignore file brings them back", async () => {
    const place = scene({ ...PROJECT, ".env": "A=1" });
    expect(await unasked(place, ["rg A", "rg -g '*' A"])).toEqual(["rg A"]);
    place.put(".ignore", "!.env");
    expect(await unasked(place, ["rg A"])).toEqual([]);
  });

  it.each([
    ["a monitor", ({ git }) => git("config", "core.fsmonitor", "./x")],
    ["a filter", ({ git }) => git("config", "filter.a.clean", "./x")],
    ["a diff driver", ({ git }) => git("config", "diff.a.textconv", "./x")],
    ["an include", ({ git }) => git("config", "includeIf.gitdir:/.path", "../x")],
    ["another work tree", ({ git }) => git("config", "core.worktree", "../..")],
    ["a lazy fetch", ({ git }) => git("config", "remote.origin.promisor", "true")],
    ["a hook", ({ put }) => put(".git/hooks/post-index-change", "")],
    ["borrowed objects", ({ put }) => put(".git/objects/info/alternates", "/x")],
    ["a link", ({ put }) => put(".git/refs/heads/x", "-> /x")],
    ["a submodule", ({ git }) => git("update-index", "--add", "--cacheinfo", `160000,${"1".repeat(40)},sub`)],
    ["a gitdir file", ({ put }) => put("lib/.git", "gitdir: ../../x")],
    ["a bare repository", ({ put }) => put("lib/HEAD", "ref: refs/heads/main")],
  ])("does not run git in a repository with %s", async (_, spoil) => {
    const place = scene(PROJECT);
    place.commit();
    place.git("config", "someeditor.theme", "dark");
    expect(await unasked(place, ["cd lib && git status"])).toHaveLength(1);
    spoil(place);
    expect(await unasked(place, ["cd lib && git status"])).toEqual([]);
  });

  it("does not let git find a repository above the workspace", async () => {
    const place = scene();
    place.git("init", "..");
    expect(await unasked(place, ["git log"])).toEqual([]);
  });

  it("does not let git print one of them by its id, or from another folder", async () => {
    const place = scene({ ...PROJECT, "bot.yaml": "token", ".kube/config": "key" }, ["bot.yaml"]);
    place.commit();
    const [blob, tree, commit] = ["HEAD:bot.yaml", "HEAD:.kube", "HEAD"].map((name) =>
      String(place.git("rev-parse", "--short", name)).trim(),
    );
    const asking = [
      "git -C lib show HEAD:bot.yaml",
      "cd lib && git cat-file -p HEAD:bot.yaml",
      "git -C lib cat-file -p -- HEAD:bot.yaml",
      "git -C lib show HEAD:../bot.yaml",
      "git -C lib show -s :0:bot.yaml",
      "git show HEAD:bot.yaml..HEAD:notes.md",
      "git diff HEAD:.kube HEAD:lib -- config",
      "git grep -- token",
      `git show --stat ${blob}`,
      `git show -s v1-0-g${blob}`,
      `git show ${tree}:config`,
      `git diff ${blob} -- notes.md`,
      `git diff ${tree}..HEAD -- config`,
      `git grep key ${tree} -- config`,
    ];
    const passing = [
      `git show --stat ${commit}`,
      `git show ${commit}:notes.md`,
      "git -C lib show HEAD:./a.ts",
      "git grep a -- lib",
    ];
    expect(await unasked(place, [...asking, ...passing])).toEqual(passing);
  });

  it("finds every file that a pattern with many stars may mean", async () => {
    const place = scene({ ...PROJECT, "var/banana.key": "" });
    const passing = ["cat var/b*a*a*a*a*", "cat var/banana.k*key", "grep -r --include='*n*n*n*' a var"];
    const asking = ["cat var/b*a*a*a*", "cat var/*.key", "cat var/banana*.key", "grep -r --include='*n*n*' a var"];
    expect(await unasked(place, [...asking, ...passing])).toEqual(passing);
  });

  it("does not let git print a tracked secret", async () => {
    const place = scene({ ...PROJECT, ".env": "A=1" });
    place.commit();
    const passing = ["git log --stat", "git diff -- lib", "git show HEAD:notes.md"];
    const asking = ["git show", "git show HEAD:.env", "git log -p", "git grep A", "git blame .env", "git diff"];
    expect(await unasked(place, [...asking, ...passing])).toEqual(passing);
  });
});

it("gives up on what is too deep or too large to read", async () => {
  const { workspace } = scene();
  for (const command of [
    `echo ${"$(".repeat(5000)}`,
    `${"( ".repeat(500)}ls${" )".repeat(500)}`,
    "ls;".repeat(40_000),
  ]) {
    expect((await classify(command, workspace)).acts).toMatchObject([{ kind: "run", unfinished: [""] }]);
  }
});
