import { execFileSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { packagePath } from "../../src/base/paths.ts";
import { callsThenSays, PLATFORMS, story } from "../support/story.ts";
import { threadOf, until } from "../support/thread.ts";

const ROTATE = `
description: Rotate a key
inputs: { service: { description: Which service } }
steps:
  - name: Write the key
    do: Create the key for {{service}}.
    verify: { run: 'test -s "$INPUT_SERVICE.txt" || { echo "no key file for $INPUT_SERVICE"; exit 1; }' }
    attempts: 2
    rollback: { run: 'echo "undone $INPUT_SERVICE" >> undo.txt' }
  - name: Announce
    do: Draft the announcement.
    signOff: true
`;

const withRunbook = (platform, text = ROTATE, { defaults = {}, config = {}, ...options } = {}) =>
  story(platform, {
    files: { "runbooks/rotate.yaml": text },
    config: { runbooks: "./runbooks", defaults: { allow: ["write_file"], ...defaults }, ...config },
    ...options,
  });

const writeKey = { calls: [{ name: "write_file", args: { path: "api.txt", content: "k" } }] };
const asked = (model, text) => model.requests.filter(({ prompt }) => prompt.includes(text));

describe.each(PLATFORMS)("a runbook on %s", (platform) => {
  it("retries with the check's feedback, survives a kill, and ends when a person signs off", async () => {
    const { bot, model, mention, chat } = await withRunbook(platform, ROTATE, { process: true });
    let killed = false;
    model.script(({ prompt, results }) => {
      if (prompt.includes("Draft the announcement")) return killed ? "The key is new." : { end: "hang" };
      if (!prompt.includes("no key file for api")) return "All done, trust me.";
      return results.length ? "Wrote api.txt." : writeKey;
    });
    const thread = mention("/run rotate service=api");
    await until(() => asked(model, "Draft the announcement").length);
    await bot.stop();
    killed = true;
    await bot.start();

    await thread.click("Sign off", "dee");
    await until(() => chat.messages.some(({ privateTo }) => privateTo === "dee"));
    await thread.click("Sign off", "ben");
    const checklist = await thread.shows("Completed; 1 of 2 steps had a check.");

    expect(checklist.text).toMatch(/✓ 1\. Write the key · verified · attempt 2 of 2 · \$0\.0018/);
    expect(checklist.text).toMatch(/✓ 2\. Announce · completed · signed off by ben/);
    expect(asked(model, "Create the key for api")).toHaveLength(3);
    expect(asked(model, "Create the key").some(({ prompt }) => prompt.includes("Draft"))).toBe(false);
    expect(asked(model, "Draft the announcement").at(-1).prompt).toContain("Wrote api.txt.");
    expect(thread.count("The key is new.")).toBeGreaterThan(0);
  });

  it("fails when the model only claims success, and offers a rollback that still asks", async () => {
    const { bot, model, mention } = await withRunbook(platform);
    model.script(() => "Done and verified!");
    const thread = mention(`/run rotate service="it's {{service}}; touch hacked"`);
    await thread.shows(/Failed.*failed after 2 attempts/);
    expect(model.requests).toHaveLength(2);

    await thread.click("Roll back");
    await thread.card("Approve");
    expect(bot.file("undo.txt")).toBeUndefined();
    await thread.click("Approve", "ben");
    await thread.shows("Completed, with no checks.");
    expect(bot.file("undo.txt")).toBe("undone it's {{service}}; touch hacked\n");
    expect(bot.file("hacked")).toBeUndefined();
  });

  it("offers a menu, asks for a missing input, and keeps the definition that it started with", async () => {
    const { bot, model, mention } = await withRunbook(platform);
    bot.write("api.txt", "k");
    const thread = mention("/run");
    await thread.click("rotate");
    await thread.shows("rotate needs service");
    writeFileSync(join(bot.folder, "runbooks/rotate.yaml"), ROTATE.replace("Draft the", "Delete the"));
    await thread.click("Answer…", "ana", "api");
    await thread.click("Reject", "ben");

    await thread.shows("ben rejected “Announce”");
    expect(asked(model, "Draft the announcement")).toHaveLength(1);
  });

  it("shows the inputs and the verdict to the two people who must sign off", async () => {
    const text = `
inputs: { count: { pattern: "[0-9]+" }, note: { default: "-n $(touch hacked) 'a'\\n{{count}}" } }
steps:
  - name: Scale to {{count}}
    tool: shell
    with: { command: 'printf "%s {{count}}" "$INPUT_NOTE" > out' }
    verify: { run: test -s out }
    signOff: true`;
    const { bot, mention } = await withRunbook(platform, text, { defaults: { mode: "bypass", approvals: 2 } });
    await mention('/run rotate count="1; touch hacked"').shows("count must match");
    const thread = mention("/run rotate count=3", { user: "dee" });
    expect((await thread.card("Sign off")).text).toContain("Scale to 3");
    expect((await thread.shows("Scale to 3 · verified · needs sign-off")).text).toContain("count=3");
    await thread.click("Sign off", "ana");
    await thread.shows("1 of 2 approvals");
    await thread.click("Sign off", "ben");
    await thread.shows("signed off by ana, ben");
    expect([bot.file("out"), bot.file("hacked")]).toEqual(["-n $(touch hacked) 'a'\n{{count}} 3", undefined]);
  });
});

describe("a runbook", () => {
  it("retries from the failed step, without the passed ones", async () => {
    const text =
      "steps:\n- { name: One, do: First thing }\n- { name: Two, do: Second thing, attempts: 1, verify: { run: test -e ok } }";
    const { bot, model, mention } = await withRunbook("slack", text);
    model.script(({ prompt }) => (prompt.includes("First thing") ? "handover-1" : "tried"));
    const thread = mention("/run rotate");
    await thread.card("Retry");
    bot.write("ok", "");
    await thread.click("Retry");

    await thread.shows("Completed; 1 of 2 steps had a check.");
    expect(asked(model, "First thing")).toHaveLength(1);
    expect(asked(model, "Second thing").map(({ prompt }) => prompt.includes("handover-1"))).toEqual([true, true]);
  });

  it("does not repeat a fixed call that was denied", async () => {
    const text = "steps:\n- { name: Bump, tool: shell, with: { command: echo x >> n }, attempts: 3 }";
    const { bot, model, mention } = await withRunbook("slack", text);
    const thread = mention("/run rotate");
    await thread.click("Deny");
    await thread.shows("failed after 1 attempt.");
    expect([bot.file("n"), model.requests.length]).toEqual([undefined, 0]);
  });

  const UNCHECKED = "steps:\n- { name: Drain, do: Drain it }\n- { name: Reboot, do: Reboot it }";
  const drain = callsThenSays([{ name: "shell", args: { command: "touch drained" } }], "I could not.");

  it("does not go on from an unchecked step whose card expired", async () => {
    const { model, mention } = await withRunbook("slack", UNCHECKED, { defaults: { approvalTimeout: "1s" } });
    model.script(drain);
    expect((await mention("/run rotate").shows(/Failed.*failed after 1 attempt/)).text).toContain("card expired");
    expect(asked(model, "Reboot it")).toEqual([]);
  });

  it("shows that a step went on without a call that was denied", async () => {
    const { model, mention } = await withRunbook("slack", UNCHECKED, { defaults: { deny: ["shell"] } });
    model.script(drain);
    await mention("/run rotate").shows("Drain · completed · 1 call denied");
  });

  it("does not take an empty answer for a result", async () => {
    const { model, mention } = await withRunbook("slack", UNCHECKED);
    model.script(() => ({ text: "" }));
    expect((await mention("/run rotate").shows(/Failed.*failed after 3 attempts/)).text).toContain("gave no answer");
  });

  it("tells its steps what the thread and the bot said before", async () => {
    const { model, mention } = await withRunbook("slack", UNCHECKED);
    model.script(() => "The cause is db-3.");
    const thread = mention("Why is checkout down?");
    await thread.ended();
    thread.say("/run rotate");
    await thread.shows("Completed");
    expect(asked(model, "Drain it")[0].prompt).toMatch(/checkout down.*The cause is db-3/s);
  });

  it("passes a noisy check, and shows the end of one that fails", async () => {
    const text = `steps:
- { name: A, do: B, verify: { run: seq 500000 } }
- { name: C, do: D, attempts: 2, verify: { run: "seq 9000; echo cause | rev; exit 1" } }`;
    const { model, mention } = await withRunbook("slack", text);
    expect((await mention("/run rotate").shows("Failed")).text).toMatch(/A · verified.*esuac\n\[Exit code 1/s);
    expect(model.requests.at(-1).prompt).toContain("esuac");
  });

  it("gives a tool's number as a number, and its text as text", async () => {
    const inputs = { count: { type: "integer" }, tag: {} };
    const tools = { scale: { description: "Scale", inputs, run: ["echo", "got {{count}} {{tag}}"] } };
    const text = 'inputs: { n: {} }\nsteps:\n- { name: A, tool: scale, with: { count: "{{n}}", tag: "{{n}}" } }';
    const { mention } = await withRunbook("slack", text, { config: { tools }, defaults: { allow: ["scale"] } });
    await mention("/run rotate n=3").shows("got 3 3");
  });

  it("asks for an input named like a property of every object", async () => {
    const { mention } = await withRunbook("slack", "inputs: { constructor: {} }\nsteps: [{ name: A, do: B }]");
    await mention("/run rotate").shows("rotate needs constructor");
  });

  it("keeps its offer while the menu is only looked at", async () => {
    const { mention } = await withRunbook("slack");
    const thread = mention("/run rotate service=api");
    await thread.card("Retry");
    thread.say("/run");
    await thread.click("Something else…", "ana", "nope");
    await thread.shows("That is not on the menu.");
    expect(thread.controls()).toContain("Retry");
  });

  it("waits at a budget cap between steps, and goes on from there", async () => {
    const { model, mention } = await withRunbook("slack", UNCHECKED, { defaults: { budget: { daily: 0.5 } } });
    model.script(({ prompt }) => ({
      text: "Done.",
      usage: { input: prompt.includes("Drain it") ? 100_000 : 100, output: prompt.includes("Drain it") ? 14_000 : 20 },
    }));
    const thread = mention("/run rotate");
    await thread.click("Allow more");
    await thread.shows("Completed, with no checks.");
    expect(model.requests).toHaveLength(2);
  });

  it("after a kill, runs a check again but neither its step nor a fixed call", async () => {
    const hang = (file) => `echo x >> ${file}; while test ! -e go-${file} && test -d "$PWD"; do sleep 0.1; done`;
    const steps = [
      { name: "A", do: "B", verify: { run: hang("checks") } },
      { name: "C", tool: "shell", with: { command: hang("calls") }, attempts: 3 },
    ];
    const options = { process: true, defaults: { mode: "bypass" } };
    const { bot, model, mention } = await withRunbook("slack", JSON.stringify({ steps }), options);
    const thread = mention("/run rotate");
    for (const file of ["checks", "calls"]) {
      await until(() => bot.file(file));
      await bot.stop();
      bot.write(`go-${file}`, "");
      await bot.start();
    }
    expect((await thread.shows("failed after 1 attempt. (run")).text).toContain("Outcome unknown");
    expect([model.requests.length, bot.file("checks"), bot.file("calls")]).toEqual([1, "x\nx\n", "x\n"]);
  });

  it("stops in mid-check, and ends the check's process", async () => {
    const text = "steps:\n- { name: Wait, do: Nothing, verify: { run: echo $$ > pid; sleep 60 } }";
    const { bot, mention } = await withRunbook("slack", text);
    const thread = mention("/run rotate");
    const pid = Number(await until(() => bot.file("pid")));
    thread.stop();
    await thread.shows("Stopped by ana");
    expect(() => process.kill(pid, 0)).toThrow();
  });

  it.each([
    ["/run rotat", 'Did you mean "rotate"?'],
    ["/run rotate servce=api", 'Did you mean "service"?'],
    ['/run rotate service="api', "I cannot read"],
    ["/run ../threadhand", "There is no runbook"],
  ])("answers %s with its fix, and calls no model", async (command, fix) => {
    const { model, mention } = await withRunbook("slack");
    await mention(command).shows(fix);
    expect(model.requests).toEqual([]);
  });

  it("is not there in a channel that disables it", async () => {
    const { mention } = await withRunbook("slack", ROTATE, { defaults: { disable: ["rotate"] } });
    await mention("/run rotate service=api").shows("There are no runbooks here.");
  });

  it("gets a thread of its own when it is started by a native command", async () => {
    const { bot, chat } = await withRunbook("discord");
    bot.write("api.txt", "k");
    await chat.slash("run", "rotate service=api");
    const root = await until(() => chat.messages.find(({ text }) => text.includes("ana asked")));
    await threadOf(chat, root).card("Sign off");
  });
});

describe("/goal", () => {
  const verdict = (value, reasons) => ({ calls: [{ name: "submit", args: { verdict: value, reasons } }] });

  it("goes round until a reviewer with a clean context and no right to write passes it", async () => {
    const { bot, model, mention } = await story("slack", { config: { defaults: { mode: "bypass" } } });
    model.script(({ prompt, tools, results }) => {
      if (!tools.includes("submit")) return prompt.includes("needs a title") ? "second try" : "first try";
      if (!results.length) return { calls: [{ name: "shell", args: { command: "touch by-reviewer" } }] };
      return prompt.includes("second try") ? verdict("pass", "good") : verdict("fail", "needs a title");
    });
    const thread = mention("/goal the report is finished");

    expect((await thread.shows("Completed and verified.")).text).toContain("attempt 2 of 10");
    expect(bot.file("by-reviewer")).toBeUndefined();
    expect(model.requests.at(-1).prompt).not.toContain("first try");
    expect(model.requests.at(-1).tools).not.toContain("write_file");
  });

  it("ends at once on impossible", async () => {
    const { model, mention } = await story("slack");
    model.script(({ tools }) => (tools.includes("submit") ? verdict("impossible", "no such host") : "tried"));
    expect((await mention("/goal fix db-9").shows(/Failed.*failed after 1 attempt/)).text).toContain(
      "Impossible: no such host",
    );
  });

  it("pays for no further round when the reviewer's model is down", async () => {
    const { model, mention } = await story("slack");
    model.script(({ tools }) => (tools.includes("submit") ? { status: 401 } : "tried"));
    await mention("/goal fix db-9").shows("failed after 1 attempt");
    expect(model.requests).toHaveLength(2);
  });

  it("never passes on a reviewer that gives no verdict", async () => {
    const { model, mention } = await withRunbook(
      "slack",
      "steps:\n- { name: A, do: B, attempts: 1, verify: { review: C } }",
    );
    model.script(() => "pass");
    expect((await mention("/run rotate").shows("Failed")).text).toContain("The reviewer gave no verdict");
  });
});

describe("`runbook check`", () => {
  it("finds what would otherwise go wrong in mid-run", async () => {
    const text = `inputs:
  my-app: {}
  my_app: {}
  size: { enum: [s], default: xl }
steps:
  - { name: A, do: B, verify: { run: 'test ! -e "$INPUT_MYAP"' } }
  - { name: A, tool: shell, with: { command: "echo {{my-app}}" } }
  - { name: A, tool: write_file, with: { path: {{size}} } }
  - { name: A, tool: deploy, with: { version: 1.10, servce: api } }
  - name: A
    do: B
    rollback: { tool: nope }
  - { name: A, tool: shell, with: { command: "docker inspect -f '{{range .Mounts}}{{.}}{{end}}' {{size}}" } }
`;
    const { bot } = await story("slack", {
      start: false,
      files: { "runbooks/bad.yaml": text, "runbooks/folder.yaml/x": "" },
      config: ({ chat }) => ({
        runbooks: "./runbooks",
        tools: { deploy: { description: "Deploy", inputs: { version: {}, service: {} }, run: ["true"] } },
        triggers: { nightly: { cron: "0 3 * * *", channel: chat.channels[0], runbook: "gone" } },
      }),
    });
    const { stdout } = await bot.cli("runbook", "check");
    expect(stdout.trim().split("\n")).toEqual(
      [
        /:3 .*both be \$INPUT_MY_APP/,
        /:4 .*must be one of s/,
        /:6 .*\$INPUT_MYAP names no input/,
        /:7 .*Write "\$INPUT_MY_APP"/,
        /:8 .*needs quotes/,
        /:9 .*Did you mean "service"/,
        /:9 .*version: Expected text/,
        /:9 .*deploy needs service/,
        /:12 .*no tool "nope"/,
        /folder\.yaml cannot be read/,
        /triggers\.nightly: There is no runbook "gone"/,
      ].map((line) => expect.stringMatching(line)),
    );
  });
});

describe("the shipped runbooks", () => {
  const shipped = (options = {}) =>
    story("slack", { config: { runbooks: packagePath("config/runbooks"), defaults: { mode: "bypass" } }, ...options });

  it("pass `runbook check`, which gives a broken file's lines", async () => {
    const broken = "steps:\n  - name: A\n    do: Use {{servce}}\n  - name: B\n    tool: deploi\n";
    const { bot } = await shipped({
      start: false,
      files: { "broken.yaml": broken, "typo.yaml": "steps:\n  - name: A\n    do: B\n    singOff: true\n" },
    });
    expect(await bot.cli("runbook", "check")).toMatchObject({
      code: 0,
      stdout: expect.stringMatching(/^(ok .*\n){3}$/),
    });

    const { code, stdout } = await bot.cli("runbook", "check", "broken.yaml", "typo.yaml");
    expect(code).toBe(1);
    expect(stdout).toMatch(/broken\.yaml:3.*\{\{servce\}\} names no input/);
    expect(stdout).toMatch(/broken\.yaml:5.*no tool "deploi"/);
    expect(stdout).toMatch(/typo\.yaml:4.*signOff/);
  });

  it("rotate-key replaces the key, keeps the old one, and shows the model neither", async () => {
    const { bot, model, mention } = await shipped();
    bot.write("keys/api.key", "old");
    const thread = mention("/run rotate-key service=api");
    await thread.click("Sign off");
    await thread.shows("Completed; 2 of 4 steps had a check.");
    expect(bot.file("keys/api.key")).toMatch(/^[0-9a-f]{64}$/);
    expect(bot.file("keys/api.old")).toBe("old");
    expect(JSON.stringify(model.requests)).not.toContain(bot.file("keys/api.key"));
  });

  it("rotate-key leaves the live key alone when a switch that never ran is rolled back", async () => {
    const defaults = { mode: "bypass", deny: ["shell(mv *)"] };
    const { bot, mention } = await shipped({ config: { runbooks: packagePath("config/runbooks"), defaults } });
    bot.write("keys/api.key", "live");
    bot.write("keys/api.old", "revoked");
    const thread = mention("/run rotate-key service=api");
    await thread.click("Sign off");
    await thread.click("Roll back");
    await thread.shows("Completed, with no checks.");
    expect(bot.file("keys/api.key")).toBe("live");
  });

  it("release tags a tested commit", async () => {
    const { bot, model, mention } = await shipped();
    const manifest = (version) => JSON.stringify({ version, scripts: { test: "true" } });
    const git = (command) => execFileSync("sh", ["-c", command], { cwd: join(bot.folder, "work"), encoding: "utf8" });
    bot.write("package.json", manifest("1.0.0"));
    git(
      "git init -q && git config user.name t && git config user.email t@example.com && git add . && git commit -qm first",
    );
    const command = `echo '${manifest("1.1.0")}' > package.json; echo '## 1.1.0' > CHANGELOG.md`;
    model.script(({ results }) => (results.length ? "Notes." : { calls: [{ name: "shell", args: { command } }] }));
    const thread = mention("/run release version=1.1.0");
    await thread.click("Sign off");
    await thread.shows("Completed and verified.");
    expect(git("git describe --tags")).toBe("v1.1.0\n");
  });

  it("incident-triage names the section that is missing", async () => {
    const { bot, mention } = await shipped();
    bot.write("incidents/api.md", "## Symptoms\n## Evidence\n");
    expect((await mention("/run incident-triage service=api").shows("Failed")).text).toContain(
      "The section Timeline is missing.",
    );
  });
});
