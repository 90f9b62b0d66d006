import { execFileSync } from "node:child_process";
import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it, onTestFinished } from "vitest";
import { checkWorkspaces } from "../../src/cli/doctor/workspaces.ts";
import { loadSettings } from "../../src/settings/load.ts";
import { cluster } from "../support/cluster.ts";
import { has } from "../support/programs.ts";
import { hasRedis } from "../support/redis.ts";
import { startSsh } from "../support/ssh.ts";
import { PLATFORMS, story } from "../support/story.ts";
import { threadOf, until } from "../support/thread.ts";
import { shell, UNTIL_GO, write } from "../support/tools.ts";

const git = (cwd: string, ...args: string[]) =>
  execFileSync("git", ["-c", "user.name=Owner", "-c", "user.email=owner@example.com", ...args], {
    cwd,
    encoding: "utf8",
  }).trim();

function repository(folder: string) {
  if (!existsSync(join(folder, ".git"))) git(folder, "init", "-q", "-b", "main");
  writeFileSync(join(folder, "app.txt"), "v1\n");
  git(folder, "add", ".");
  git(folder, "commit", "-qm", "First");
  return folder;
}

/** A model that makes each call that its request lists, one to a turn, and then says "Done.". */
const inTurn = (plans: Record<string, object[] | ((request) => object[])>) => (request) => {
  const last = request.messages.findLastIndex(({ role }) => role === "user");
  const plan = Object.entries(plans).find(([word]) => request.prompt.includes(word))[1];
  const call = (typeof plan === "function" ? plan(request) : plan)[
    request.messages.slice(last).filter(({ role }) => role === "tool").length
  ];
  return call ? { calls: [call] } : "Done.";
};
const read = (path: string) => ({ name: "read_file", args: { path } });
const edit = (new_text: string) => ({ name: "edit_file", args: { path: "app.txt", old_text: "v1", new_text } });
const sandbox = (await has("bubblewrap")) ? "bubblewrap" : "none";
const hasSsh = await has("sshd");

describe.each(PLATFORMS)("on %s", (platform) => {
  it("two threads edit, test and commit in one repository at once, without touching each other", async () => {
    const defaults = { isolate: "thread", mode: "accept-edits", sandbox: platform === "slack" ? sandbox : "none" };
    const { bot, model, mention } = await story(platform, { config: { defaults } });
    const original = repository(join(bot.folder, "work"));
    const work = (word: string) => [
      read("app.txt"),
      edit(word),
      shell("git status --short && git diff"),
      shell(`test "$(cat app.txt)" = ${word} && git commit -qam ${word}`),
      shell("git log --format=%s"),
    ];
    model.script(inTurn({ hotfix: work("hotfix"), feature: work("feature") }));
    const files = [{ name: "a.log", content: "x" }];
    const threads = [mention("hotfix", { user: "ana", files }), mention("feature", { user: "ben" })];
    await Promise.all(threads.map((thread) => thread.card("Approve")));
    await bot.restart();
    await Promise.all(threads.map((thread) => thread.click("Approve").then(() => thread.shows("Done."))));

    for (const [word, other] of [
      ["hotfix", "feature"],
      ["feature", "hotfix"],
    ]) {
      const request = model.requests.findLast(({ prompt }) => prompt.includes(word));
      expect(request.results[2]).toMatch(new RegExp(`^ M app.txt\\ndiff.*\\+${word}`, "ms"));
      expect(request.results[4]).toContain(`${word}\nFirst`);
      expect(JSON.stringify(request.messages)).not.toMatch(new RegExp(`${other}|Another thread`));
    }
    const commits = git(original, "log", "--branches=threadhand/*", "--not", "main", "--format=%s by %an");
    expect(commits.toLowerCase().split("\n").sort()).toEqual(["feature by ben", "hotfix by ana"]);
    expect([git(original, "status", "-sb"), readdirSync(original).sort(), bot.file("app.txt")]).toEqual([
      "## main",
      [".git", "app.txt"],
      "v1\n",
    ]);
  });

  it.runIf(hasSsh)(
    "over SSH, a log is attached and searched, an edit is approved and a command is stopped",
    async () => {
      const { bot, model, mention, far } = await overSsh(platform);
      const log = ({ prompt }) => /attachments\/\S+\.log/.exec(prompt)[0];
      model.script(
        inTurn({
          Search: (request) => [
            { name: "grep", args: { pattern: "ERROR", path: log(request) } },
            read("app.txt"),
            edit("v2"),
            { name: "send_file", args: { path: "app.txt" } },
          ],
          Wait: [shell("echo $$ > pid; sleep 600")],
        }),
      );
      const thread = mention("Search this", { files: [{ name: "app.log", content: "ok\nERROR disk full\n" }] });
      await thread.click("Approve");
      await thread.ended();
      expect(model.requests.at(-1).results[0]).toContain("app.log:2:ERROR disk full");
      expect([readFileSync(join(far, "app.txt"), "utf8"), git(far, "status", "--short")]).toEqual([
        "v2\n",
        "M app.txt",
      ]);
      await until(() => thread.messages().some(({ files }) => String(files[0]?.content) === "v2\n"));

      const waiting = mention("Wait");
      await waiting.click("Approve");
      const pid = await until(() => existsSync(join(far, "pid")) && readFileSync(join(far, "pid"), "utf8").trim());
      waiting.stop();
      await waiting.shows("Stopped");
      await until(() => !existsSync(`/proc/${pid}/cwd`));
      expect(readdirSync(join(bot.folder, "work"))).toEqual([]);
      expect(readdirSync(join(bot.folder, "data")).filter((name) => !/\.(db|lock)/.test(name))).toEqual([]);
    },
  );
});

async function overSsh(platform, defaults = {}) {
  const ssh = await startSsh();
  onTestFinished(ssh.close);
  const settings = ssh.settings();
  mkdirSync(settings.dir, { recursive: true });
  const world = await story(platform, { config: { defaults: { remote: { ssh: settings }, ...defaults } } });
  return { ...world, ssh, far: repository(settings.dir) };
}

it.runIf(hasSsh)(
  "a remote thread gets a worktree too, a lost connection is an unknown outcome, and doctor tries the host",
  async () => {
    const { bot, model, mention, far, ssh } = await overSsh("slack", { isolate: "thread" });
    model.script(
      inTurn({ Go: [shell("git branch --show-current"), shell("echo so far; echo ran >> ../runs; sleep 600")] }),
    );
    const thread = mention("Go");
    await thread.click("Approve");
    await thread.shows(/^so far/m);
    ssh.cut();
    await thread.shows("outcome is unknown");
    await thread.ended();
    expect(model.requests.at(-1).results).toEqual([
      expect.stringContaining("threadhand/"),
      expect.stringMatching(/Outcome unknown.*so far/s),
    ]);
    expect(readFileSync(`${far}-threads/runs`, "utf8")).toBe("ran\n");

    model.script(() => "Hello.");
    expect((await bot.cli("doctor")).stdout).toMatch(
      /ok +Workspace +.*-threads on the host 127.0.0.1 can be written.*a git worktree of/,
    );
    writeFileSync(ssh.settings().knownHostsFile, "");
    expect((await bot.cli("doctor")).stdout).toMatch(/fail +Workspace .*\n.*ssh-keyscan/);
  },
);

it("a worktree's commands cannot make git run something unasked or outside the sandbox", async () => {
  const { bot, model, mention } = await story("slack", { config: { defaults: { isolate: "thread", sandbox } } });
  const original = repository(join(bot.folder, "work"));
  git(original, "remote", "add", "origin", "https://made-up-token@example.com/app.git");
  const plant = `echo x >> ${original}/.git/config; echo x > ${original}/.git/hooks/post-checkout; git pack-refs --all; git init -q other; echo gitdir: other/.git > .git`;
  model.script(
    inTurn({
      Remotes: [shell("git remote -v")],
      Plant: [shell(sandbox === "none" ? plant.replace(/.*--all; /, "") : plant), shell("git status")],
    }),
  );
  expect((await mention("Remotes").card("Approve")).text).toContain("holds a password or token");

  const thread = mention("Plant");
  await thread.click("Approve");
  await until(() =>
    thread.messages().some(({ text, controls }) => controls.includes("Approve") && text.includes("git status")),
  );
  expect(readFileSync(join(original, ".git/config"), "utf8")).not.toMatch(/^x$/m);
  expect(existsSync(join(original, ".git/hooks/post-checkout"))).toBe(false);
  expect(git(original, "branch").split("\n")).toHaveLength(3);
});

it.runIf(hasSsh)("a file is sent although its host is out of reach for a moment", async () => {
  const { bot, chat, model, mention, ssh } = await overSsh("slack");
  const { knownHostsFile } = ssh.settings();
  const known = readFileSync(knownHostsFile);
  model.script(({ results }) => {
    if (!results.length) return { calls: [{ name: "send_file", args: { path: "app.txt" } }] };
    writeFileSync(knownHostsFile, "");
    ssh.cut();
    return "Sent.";
  });
  chat.fail({ on: "upload", with: { retryAfter: 1 } });
  const thread = mention("Send it");
  await until(() => bot.log().includes("cannot be reached"));
  writeFileSync(knownHostsFile, known);
  await until(() => thread.messages().some(({ files }) => String(files[0]?.content) === "v1\n"));
  expect(thread.text()).not.toContain("could not be sent");
});

it("members and a runbook's check share the thread's worktree, and a fork is told that it has another", async () => {
  const check = "git add member.txt && git commit -qm Checked";
  const { bot, chat, model, mention } = await story("slack", {
    files: {
      "runbooks/save.yaml": `description: Save\nsteps: [{ name: Save, do: Nothing, verify: { run: ${check} } }]`,
    },
    config: {
      runbooks: "./runbooks",
      agents: { scribe: { description: "Writes", prompt: "You write." } },
      defaults: { isolate: "thread", mode: "bypass", sandbox },
    },
    start: false,
  });
  git(join(bot.folder, "work"), "init", "-q", "-b", "main");
  expect((await bot.cli("doctor")).stdout).toMatch(/fail +Workspace .*a commit to start from/);
  const original = repository(join(bot.folder, "work"));
  await bot.start();
  const delegate = { name: "delegate", args: { agent: "scribe", task: "Write" } };
  model.script(inTurn({ Nothing: [], List: [shell("ls")], Write: [write("member.txt")], Lead: [delegate] }));
  const thread = mention("Lead");
  await thread.ended();
  thread.say("/run save", { user: "ben" });
  await thread.ended(2);
  expect(git(original, "log", "--all", "--not", "main", "--format=%s by %an")).toBe("Checked by ben");

  thread.say("/fork");
  const fork = threadOf(chat, await until(() => chat.messages.find(({ text }) => text.includes("ana forked"))));
  await fork.shows("edits and attachments stay");
  fork.say("List");
  await fork.ended();
  expect(model.requests.at(-1).results.at(-1)).toContain(">\napp.txt\n\n<");
});

it.runIf(hasRedis && sandbox !== "none")(
  "in a repository that holds the bot's own files, a sandboxed worktree can commit, stash and rebase, and harms nothing",
  async () => {
    const { bot, model, mention, add } = await cluster("slack", {
      files: { "prompts/SOUL.md": "Be kind." },
      config: { prompts: "./prompts", defaults: { workspace: ".", isolate: "thread", mode: "bypass", sandbox } },
    });
    const original = repository(bot.folder);
    await add("start");
    const other = "git init -q /tmp/other && for m in a b; do git -C /tmp/other commit -qm $m --allow-empty; done";
    model.script(
      inTurn({
        Go: [
          shell("git status --short"),
          shell("echo v2 > app.txt && git stash -q && git stash pop -q && git commit -qam Fix && git rebase -qf main"),
          shell(`${other}; git fetch --depth 1 file:///tmp/other HEAD:refs/heads/shallow`),
        ],
      }),
    );
    await mention("Go").ended();
    const [status, committed, fetched] = model.requests.at(-1).results;
    expect(status + committed).toMatch(/^(<data[^>]*>\n\(no output\)\n<\/data>){2}$/);
    expect(fetched).toContain("shallow.lock");
    expect(git(original, "log", "--all", "--not", "main", "--format=%s", "--name-status")).toBe("Fix\n\nM\tapp.txt");
    expect(git(original, "status", "--short")).toBe("");
  },
);

it.runIf(sandbox !== "none")("in a shared checkout, no commit deletes the files that the sandbox hides", async () => {
  const { bot, model, mention } = await story("slack", {
    files: { "work/prompts/SOUL.md": "Be kind." },
    config: { prompts: "./work/prompts", defaults: { mode: "bypass", sandbox } },
  });
  const original = repository(join(bot.folder, "work"));
  const commit = "echo v2 > app.txt; git add -A; git -c user.name=Bot -c user.email=bot@example.com commit -qam Fix";
  model.script(inTurn({ Go: [shell(commit)] }));
  await mention("Go").ended();
  expect(git(original, "show", "--format=%s", "--name-status")).toBe("Fix\n\nM\tapp.txt");
  expect(
    await checkWorkspaces(await loadSettings({ config: join(bot.folder, "threadhand.yaml"), env: {} })),
  ).toMatchObject([{ status: "warn", detail: expect.stringContaining("hides prompts/SOUL.md from git") }]);
});

it("a repository around the bot's data neither shows it nor is found from a thread's empty folder", async () => {
  const defaults = { isolate: "thread", mode: "bypass" };
  const { bot, model, mention } = await story("slack", { config: { defaults }, start: false });
  const around = repository(bot.folder);
  await bot.start();
  model.script(inTurn({ Go: [shell("git switch -c other")] }));
  await mention("Go").ended();
  expect(model.requests.at(-1).results[0]).toContain("not a git repository");
  expect(git(around, "status", "-sb")).toBe("## main");
});

it("a thread still reaches its files after the repository is gone", async () => {
  const defaults = { isolate: "thread", mode: "bypass", sandbox };
  const { bot, model, mention } = await story("slack", { config: { defaults } });
  const original = repository(join(bot.folder, "work"));
  model.script(({ results }) => {
    if (results.length === 1) rmSync(original, { recursive: true });
    return results.length < 2 ? { calls: [shell(results.length ? "cat app.txt" : "echo half > app.txt")] } : "Done.";
  });
  await mention("Go").ended();
  expect(model.requests.at(-1).results[1]).toContain("half");
});

it("retention removes a worktree, and says where work stays that it would lose", async () => {
  const { bot, model, mention } = await story("slack", { config: { defaults: { isolate: "thread", mode: "bypass" } } });
  const original = repository(join(bot.folder, "work"));
  model.script(
    inTurn({
      Look: [shell("ls")],
      Edit: [shell("echo half > app.txt")],
      Commit: [shell("git commit -q --allow-empty -m Fix")],
      Switch: [shell("git switch -qc hotfix && git commit -q --allow-empty -m Hotfix")],
    }),
  );
  const threads = ["Look", "Edit", "Commit", "Switch"].map((text) =>
    mention(text, { files: [{ name: "a.log", content: "x" }] }),
  );
  await Promise.all(threads.map((thread) => thread.ended()));
  bot.configure({ retention: "1s" });
  await bot.restart();

  const [, kept] = /not committed.* stays in (.*)\.$/.exec(
    (await threads[1].shows("not committed")).text.replaceAll("\\", ""),
  );
  const [branch] = /threadhand\/\w+/.exec((await threads[2].shows("not pushed")).text);
  await threads[3].shows("they stay on the branch hotfix.");
  const branches = () => git(original, "branch", "-vv");
  await until(
    () => branches().split("\n").length === 4,
    () => `four branches: ${branches()}\n${threads[0].text()}\n${bot.log()}`,
  );
  expect([readdirSync(kept).sort(), readFileSync(join(kept, "app.txt"), "utf8")]).toEqual([
    [".git", "app.txt", "attachments"],
    "half\n",
  ]);
  expect(git(original, "log", "-1", "--format=%s", branch)).toBe("Fix");
  expect(git(original, "worktree", "list").split("\n")).toHaveLength(2);
  expect(threads[0].text()).not.toContain("forgotten");
});

it("in a shared workspace the model hears of another thread at work, and the bot's files stay out of git status", async () => {
  const { bot, model, mention } = await story("slack", {
    config: { dataDir: "./work/data", defaults: { mode: "bypass" } },
    start: false,
  });
  const original = repository(join(bot.folder, "work"));
  bot.write("attachments/0123456789abcd/of-an-earlier-release.log", "x");
  bot.write("attachments/cafe/of-the-team.png", "x");
  await bot.start();
  model.script(inTurn({ Alone: [shell("seq 100000")], Long: [shell(UNTIL_GO)], Meanwhile: [shell("ls")] }));
  await mention("Alone", { files: [{ name: "a.log", content: "x" }] }).ended();
  expect(git(original, "status", "--short", "-uall")).toBe("?? attachments/cafe/of-the-team.png");
  expect(JSON.stringify(model.requests.at(-1).messages)).not.toContain("Another thread");

  mention("Long");
  await until(() => bot.file("began") === "");
  await mention("Meanwhile").ended();
  expect(model.requests.at(-1).prompt).toContain("Another thread is at work");
  expect(JSON.stringify(model.requests.at(-1).messages).split("Another thread")).toHaveLength(2);
});

it.runIf(process.platform === "linux")(
  "the next start names a command that outlived a killed bot, but no server that a finished one left",
  async () => {
    const { bot, model, mention } = await story("slack", { process: true, config: { defaults: { mode: "bypass" } } });
    const server =
      "setsid sh -c 'touch up; while [ -e up ]; do sleep 0.1; done' >/dev/null 2>&1 & until [ -e up ]; do sleep 0.02; done";
    model.script(inTurn({ Go: [shell(server), shell(`echo $$ > pid; ${UNTIL_GO}; touch ended`)] }));
    const thread = mention("Go");
    await until(() => bot.file("began") === "");
    await bot.restart();
    await thread.ended();
    bot.write("go", "");
    expect((await thread.shows("is still running")).text).toContain(`kill ${bot.file("pid").trim()}`);
    expect(thread.count("is still running")).toBe(1);
    await until(() => bot.file("ended") === "");
  },
);
