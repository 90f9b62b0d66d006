import { describe, expect, it } from "vitest";
import { decide } from "../../../src/agent/permissions/decide.ts";
import { classify } from "../../../src/agent/permissions/shell/classify.ts";
import { builtIn } from "../tools/support.ts";
import { lines, scene } from "./support.ts";

const toolOf = (name) => builtIn.find((tool) => tool.name === name);

/** A call is a shell command, or a tool's name and arguments. */
async function verdictOf({ workspace, context }, rules, call) {
  const [name, args] = typeof call === "string" ? ["shell"] : call;
  const effect = args ? await toolOf(name).effect(args, context) : await classify(call, workspace);
  return decide({ mode: "ask", allow: [], ask: [], deny: [], ...rules }, name, effect, []).verdict;
}

async function expectAll(place, rules, calls, verdict) {
  const got = [];
  for (const call of calls) got.push([call, await verdictOf(place, rules, call)]);
  expect(got).toEqual(calls.map((call) => [call, verdict]));
}

describe("spellings that a file system may take for the same path", () => {
  it.each([
    ["hr", "HR"],
    ["HR", "hr"],
    ["caf\u00e9", "CAFE\u0301"],
    ["cafe\u0301", "caf\u00e9"],
    ["straße", "STRASSE"],
    ["οδος", "ΟΔΟΣ"],
    ["hr", "h\u200cr"],
  ])("a rule on %s restricts %s, and does not allow it", async (folder, spelled) => {
    const path = `${spelled}/pay.csv`;
    const place = scene({ [path]: "1" });
    const write = ["write_file", { path: `${spelled}/new`, content: "" }];
    const calls = [
      ["read_file", { path }],
      ["send_file", { path }],
      ["grep", { pattern: "1" }],
      `cat ${path}`,
      "grep -r 1 .",
      write,
    ];
    for (const verdict of ["deny", "ask"]) {
      const rules = { mode: "accept-edits", [verdict]: [`read_file(${folder}/**)`, `edit_file(${folder})`] };
      await expectAll(place, rules, calls, verdict);
    }
    await expectAll(place, { allow: [`write_file(${folder}/**)`] }, [write], "ask");
  });

  it("holds for cautions and the bot's own files, but not for a command's options", async () => {
    const place = scene({}, ["skills"]);
    await expectAll(place, {}, [["read_file", { path: ".ſsh/config" }]], "ask");
    await expect(place.workspace.resolve("ſkills/a")).rejects.toThrow("out of reach");
    await expectAll(place, { deny: ["shell(git branch -D *)"] }, ["git branch -d a"], "ask");
  });
});

describe("git history", () => {
  function withMoved(path) {
    const place = scene({ [path]: "marker\n", "lib/a.ts": "1" });
    place.commit();
    place.git("tag", "old");
    place.git("mv", path, "moved.txt");
    place.git("commit", "-m", "Move");
    place.git("tag", "move");
    for (const content of ["2", "3"]) {
      place.put("lib/a.ts", content);
      place.git("commit", "-am", "Change");
    }
    return place;
  }
  const reaching = lines`
    git diff old -- "*pay*"
    git diff old
    git diff old..HEAD -- . ":!lib"
    git diff old...HEAD
    git diff HEAD@{3} -- ":(icase)*PAY*"
    git -C lib diff old -- ":/*pay*"
    git show move
    git show -4
    git show --all HEAD:lib/a.ts
    git show move^!
    git log -p
    git log -p --follow -- moved.txt
    git log -Smarker --oneline
    git grep marker old
    git diff-tree -p move
  `;
  const harmless = lines`
    git diff
    git diff HEAD~1
    git show
    git log --stat
    git log -p -- lib
    git diff old -- lib
    git grep marker
  `;

  it.each([
    ["hr/pay.txt", "deny"],
    ["conf/pay.key", "ask"],
  ])("does not give away %s under a name that it once had", async (path, verdict) => {
    const place = withMoved(path);
    const rules = { deny: ["read_file(hr/**)"] };
    await expectAll(place, rules, reaching, verdict);
    await expectAll(place, rules, harmless, "allow");
    await expectAll(place, rules, ["git show HEAD:lib/a.ts..move"], "ask");
  });

  it("sees a file whose removal is staged, and one that lives only in a stash", async () => {
    const place = scene({ ".env": "marker", a: "1" });
    place.commit();
    place.git("rm", ".env");
    await expectAll(place, {}, ["git diff --cached", "git diff HEAD"], "ask");
    const other = scene({ a: "1" });
    other.commit();
    other.put(".env", "marker");
    other.git("stash", "-u");
    await expectAll(other, {}, ["git show stash^3", "git log -p --all", "git show stash@{0}^3"], "ask");
  });
});

describe("a git config", () => {
  const path = "api/.git/config";
  const reading = [
    ["read_file", { path }],
    ["send_file", { path }],
    ["grep", { pattern: "url", path }],
    ...lines`
      cat api/.git/config
      cat < api/.git/conf*
      grep -r url .
      rg -uu url
      git -C api remote -v
      git -C api remote get-url origin
      cd api && git config --local --list
      git -C api config remote.origin.url
      cd api && git ls-remote --get-url
    `,
  ];
  function withConfig(key, value) {
    const place = scene();
    place.git("init", "api");
    place.git("-C", "api", "config", key, value);
    return place;
  }
  const rules = { allow: ["shell(git *)"] };

  it.each([
    ["remote.origin.url", "https://ana:marker@example.com/a.git"],
    ["remote.origin.url", "https://marker@example.com/a.git"],
    ["remote.origin.pushurl", "ftp://ana:marker@example.com/a.git"],
    ["url.https://marker@example.com/.insteadOf", "https://example.com/"],
    ["http.https://example.com/.extraheader", "AUTHORIZATION: basic marker"],
  ])("asks by every route if %s holds a login", async (key, value) => {
    const place = withConfig(key, value);
    await expectAll(place, rules, reading, "ask");
    const found = await toolOf("grep").run({ pattern: "marker", path: "api/.git", glob: "config" }, place.context);
    expect(found).toBe(`No matches.\n[Skipped 1 file that may hold secrets: ${path}.]`);
  });

  it("is read unasked if it holds none", () =>
    expectAll(withConfig("remote.origin.url", "ssh://git@example.com:22/a.git"), rules, reading, "allow"));
});
