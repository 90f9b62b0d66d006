import { spawnSync } from "node:child_process";
import { existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { answerRenderer } from "../../../src/adapters/terminal/tui/lines.ts";
import { formServer } from "../../agent/tools/mcp-support.ts";
import { newGate } from "../../support/gate.ts";
import type { Reply } from "../../support/model.ts";
import { MAIN } from "../../support/process.ts";
import { has } from "../../support/programs.ts";
import { shell, UNTIL_GO, write } from "../../support/tools.ts";
import { configFolder, tmuxIn } from "./harness.ts";

const withTmux = test.runIf(await has("tmux"));

const FAULTS = `process.on("SIGUSR2", () => { throw new Error("A bug."); });
process.on("SIGURG", () => {
  console.log("A library's line.");
  process.emitWarning("A library's warning.");
  setImmediate(() => require("node:fs").writeFileSync("warned", ""));
});`;

/** Runs the chat, and then says how it ended and whether the terminal's modes are as before. */
const SCRIPT = `before=$(stty -g); echo "The shell's line."
sh -c 'echo $$ > pid; exec "$@"' sh "$@"; code=$?
[ "$(stty -g)" = "$before" ] && echo "Exit $code, same modes."; exec cat`;

const AT_CARD = /y {2}Approve[\s\S]*Type a letter/;
const SLEEP = shell("echo $$ > sleeper; exec sleep 600");

async function fullScreen(config?: object, ...turns: (Reply | string)[]) {
  const world = await configFolder(config);
  const terminal = tmuxIn(world.folder);
  const { tmux, shows, keys } = terminal;
  const at = (name: string) => join(world.folder, name);
  world.model.script(() => turns.shift());
  writeFileSync(at("faults.cjs"), FAULTS);
  const command = ["sh", "-c", SCRIPT, "sh", process.execPath, "-r", at("faults.cjs"), MAIN, "chat", "--tui"];
  return {
    ...world,
    ...terminal,
    at,
    async start(columns = 80, rows = 30) {
      tmux("new", "-d", "-x", `${columns}`, "-y", `${rows}`, ...command);
      await shows("/help keys");
    },
    say: (text: string) => keys(text, "Enter"),
    resize: (columns: number, rows: number) => tmux("resize-window", "-x", `${columns}`, "-y", `${rows}`),
    signal: (name: NodeJS.Signals) => process.kill(Number(readFileSync(at("pid"), "utf8")), name),
    async isRestored(code: number) {
      await shows(`Exit ${code}, same modes.`);
      const modes = "#{alternate_on} #{mouse_any_flag} #{cursor_flag} #{wrap_flag}";
      expect(tmux("display", "-p", modes).trim()).toBe("0 0 1 1");
      expect(tmux("capture-pane", "-p", "-S", "-")).toContain("The shell's line.");
    },
    async sleeperEnds() {
      const pid = world.file("sleeper").trim();
      await expect.poll(() => spawnSync("kill", ["-0", pid], { shell: true }).status).not.toBe(0);
    },
  };
}

withTmux("a new user, with no config and the keys on the screen, approves an edit and stops a run", async () => {
  const { at, start, say, keys, shows, screen, tmux, isRestored } = await fullScreen();
  rmSync(at("threadhand.yaml"));
  const code = () => readFileSync(at("data/workspaces/terminal-local/service/checkout.mjs"), "utf8");
  await start(80, 30);
  expect(tmux("display", "-p", "#{alternate_on}").trim()).toBe("1");
  expect(screen()).toMatch(/scripted demo[\s\S]*2\. Fix the coupon bug/);

  say("2");
  await shows(AT_CARD);
  expect(tmux("capture-pane", "-p", "-e")).toContain("\x1b[32m+  if (!coupon) return subtotal;");
  expect(code()).not.toContain("if (!coupon)");
  say("y");
  await shows(/✓ edit_file[\s\S]*─ Run a shell command[\s\S]*Esc stop the run/);
  expect(code()).toContain("if (!coupon) return subtotal;");
  keys("Escape");
  await shows(/Stopped by[\s\S]*Ask something[\s\S]*scripted · mode ask +\$0\.\d+ simulated/);
  keys("C-d");
  await isRestored(0);
  expect(screen()).toMatch(/threadhand chat --tui --resume\s+[0-9a-f]+/);
});

withTmux(
  "keys that were meant for a message, or for the card before, approve nothing, and Esc stops an answer",
  async () => {
    const gate = newGate();
    const { start, say, keys, shows, file, model } = await fullScreen(
      {},
      { text: ["Thinking. ", gate.wait], calls: [write("a")] },
      { calls: [write("b")] },
      { calls: [write("c")] },
      { text: "On and on. ", end: "hang" },
    );
    await start();
    say("Go.");
    await shows("Esc stops");
    keys("y");
    await shows(/› y\n/);
    gate.open();
    await shows("A card is waiting. Shift-Tab goes to it");
    keys("Enter");
    await shows(/› y\n {2}Queued[\s\S]*y {2}Approve/);
    // There is no default, ↑ picks nothing, and a sentence is no answer.
    keys("Enter", "Up", "Enter", "yes but wait", "Enter");
    await shows(/That decides nothing[\s\S]*› yes but wait/);
    expect(file("a")).toBeUndefined();

    keys("C-c", "y", "Enter", "y", "Enter");
    await shows(/─ Create b /);
    expect([file("a"), file("b")]).toEqual(["hi", undefined]);
    keys("BTab", "A draft", "BTab", "n too soon", "Enter");
    await shows(/Create c[\s\S]*A card is waiting[\s\S]*› A draft/);
    keys("BTab", "Down", "Enter");
    await shows("On and on.");
    keys("Escape");
    await shows(/Stopped by[\s\S]*› A draft/);
    await expect.poll(() => model.requests[3].aborted).toBe(true);
    expect([file("b"), file("c")]).toEqual([undefined, "hi"]);
    expect(model.requests[2].results[1]).toContain("too soon");
  },
);

withTmux("every kind of card: questions, a form, a gate, a sign-off, an offer, a plan and a budget", async () => {
  const ask = (args: object) => ({ calls: [{ name: "ask_user", args: { question: "Which?", ...args } }] });
  const options = ["Red", "Green", "Blue"];
  const { start, say, keys, shows, model, file, at } = await fullScreen(
    {
      runbooks: "./runbooks",
      mcp: { form: formServer },
      defaults: {
        allow: ["form__scale", "shell"],
        gates: [{ rule: "write_file(prod)", approvals: 2 }],
        budget: { daily: 1 },
      },
    },
    ask({ question: "One?", options }),
    ask({ question: "Many?", options, multi_select: true }),
    ask({ question: "Words?", options }),
    { calls: [{ name: "form__scale", args: {} }] },
    { calls: [write("prod")] },
    "Asked all.",
    "First look. <!-- Then drop it. -->",
    { calls: [{ name: "glob", args: { pattern: "*" } }], usage: { input: 5_000_000 } },
  );
  const steps = [{ name: "Count", tool: "shell", with: { command: "test -e ready" }, signOff: true }];
  mkdirSync(at("runbooks"));
  writeFileSync(at("runbooks/count.yaml"), JSON.stringify({ steps }));
  await start(80, 40);
  say("Go.");
  await shows("─ One? ");
  keys("Down", "Down", "Enter");
  await shows("─ Many? ");
  keys("Down", "Space", "Down", "Down", "Space", "Enter");
  await shows("─ Words? ");
  say("Mauve");
  await shows(/1 {2}Fill it in\n +2 {2}Decline/);
  keys("1", "Enter", "12", "Enter");
  await shows(/─ replicas \(1 of 4\)[\s\S]*“replicas” takes a whole number, at most 9/);
  keys("BSpace", "Enter", "2", "Enter", "Enter", "2 4", "Enter");
  await shows(/replicas: 1\n +zone: west\n +note: routine\n +cores: 2, 4\n +1 {2}Send/);
  keys("2", "Enter", "3", "Enter", "Enter", "Enter", "Enter", "1", "Enter");
  await shows(/a terminal has only one\s+person[\s\S]*Asked all\.[\s\S]*Ask something/);
  const [one, many, words, form] = model.requests[5].results;
  expect([one, many, words]).toEqual([/Green$/, /Red.*Blue$/s, /Mauve$/].map((each) => expect.stringMatching(each)));
  expect(form).toContain('{"replicas":3,"zone":"west","note":"routine","cores":["2","4"]}');
  expect(file("prod")).toBeUndefined();

  say("/run count");
  await shows(/✗ 1\. Count[\s\S]*1 {2}Retry[\s\S]*Esc not now/);
  keys("Escape");
  await shows("A card is waiting. Shift-Tab");
  writeFileSync(at("work/ready"), "");
  keys("BTab", "1", "Enter");
  await shows(/y {2}Sign off\n +n {2}Reject/);
  say("y");
  await shows(/✓ 1\. Count.*signed off[\s\S]*Ask something/);

  say("/plan Tidy up.");
  await shows(/▌ First look\. <!-- Then drop it\. -->[\s\S]*y {2}Approve/);
  say("y");
  await shows(/y {2}Allow more\n +n {2}End run/);
  say("n");
  await shows(/Ended by[\s\S]*Ask something/);
});

test("markdown that is nested deeper than the stack is still shown", () => {
  expect(answerRenderer()(`${"> ".repeat(20_000)}the end`, 80).join(" ")).toMatch(/the\s+end$/);
});

withTmux("markdown and wide characters keep their columns at every size, and calls fold", async () => {
  const table = "| 服务 | State |\n| --- | --- |\n| 结账服务 | 🔥 down |\n| api | **up** |";
  const long = Array.from({ length: 60 }, (_, line) => `line ${line}`).join("\n");
  const { start, say, keys, shows, screen, resize, tmux, at, file } = await fullScreen(
    { defaults: { allow: ["shell"] } },
    { calls: [shell("seq 7001 7003")] },
    `# Report\n\n${table}\n\n${"漢".repeat(50)}`,
    { calls: [write("long", long)] },
    "Written.",
  );
  writeFileSync(at("work/notes.md"), "");
  await start(120, 30);
  keys("请看 ./no", "Tab");
  await shows("› 请看 ./notes.md");
  keys("C-j", "好");
  await shows(/\n {2}好\n/);
  expect(tmux("display", "-p", "#{cursor_x}").trim()).toBe("4");
  keys("Enter");
  await shows(/› 请看 \.\/notes\.md\n.* {2}好\n[\s\S]*│ Report\n[\s\S]*漢{44}\n.*│ 漢{6}\n[\s\S]*Ask something/);

  resize(41, 30);
  await shows(/\n漢{20}\n漢{20}\n漢{10}\n/);
  expect(screen()).toContain("│ 结账服务 │ 🔥 down │\n├──────────┼─────────┤\n│ api      │ up      │");
  expect(screen()).not.toContain("7002");
  keys("C-o");
  await shows(/▾ ✓ shell seq[\s\S]*│ 7002/);
  keys("C-o");
  await shows("▸ ✓ shell seq");
  const row =
    screen()
      .split("\n")
      .findIndex((line) => line.startsWith("▸")) + 1;
  keys("-l", `\x1b[<0;5;${row}M\x1b[<0;5;${row}m`);
  await shows("│ 7002");

  say("More.");
  await shows(AT_CARD);
  resize(3, 2);
  await expect.poll(screen).not.toContain("Approve");
  resize(70, 24);
  await shows(/\+line 59[\s\S]*The card is longer than this[\s\S]*y {2}Approve/);
  keys(...Array(6).fill("PageUp"));
  await shows(/\+line 0\n[\s\S]*More below/);
  say("y");
  await shows(/Ctrl-O shows all 62 lines[\s\S]*Written\./);
  expect(file("long")).toBe(long);
});

withTmux(
  "no escape code from a model, a tool, a file's name or a diff reaches the terminal, and no log does",
  async () => {
    const evil = (from: string) => `${from}\x1b]2;EVIL\x07\x1b[41mEVIL\x9b5mEVIL`;
    const printed = "printf 'tool\\033]2;EVIL\\007\\033[41mEVIL\\n'";
    const { start, say, keys, shows, screen, tmux, at, signal, isRestored } = await fullScreen(
      { defaults: { allow: ["shell"] } },
      {
        text: `${evil("model")} &#27;[41mEVIL [link](http://127.0.0.1/\x1b]2;EVIL\x07)`,
        calls: [shell(`${printed}; ${printed} > /dev/tty; ${UNTIL_GO}`)],
      },
      { calls: [write(evil("name")), write("a", evil("diff"))] },
      { calls: [{ name: "ask_user", args: { question: evil("question"), options: [evil("option"), "B"] } }] },
      { status: 400, error: evil("error") },
    );
    writeFileSync(at(`work/pick${evil("")}`), "");
    writeFileSync(at("work/pickle"), "");
    await start(140, 70);
    tmux("pipe-pane", `cat > '${at("raw")}'`);
    keys("./pick", "Tab");
    await shows("› ./pickle");
    tmux("set-buffer", ` ${evil("paste")}`);
    tmux("paste-buffer", "-p");
    keys("Enter");
    await shows(/model\\u\{1b\}[\s\S]*Esc stops\n +tool.*EVIL/);
    signal("SIGURG");
    await expect.poll(() => existsSync(at("warned"))).toBe(true);
    writeFileSync(at("work/go"), "");
    await shows(/▌ Create name\\u\{1b\}[\s\S]*Type a letter/);
    say("y");
    await shows(/\+diff\\u\{1b\}[\s\S]*─ Create a /);
    say("y");
    await shows(/─ question\\u\{1b\}[\s\S]*1 {2}option\\u\{1b\}/);
    say("1");
    await shows(/Failed[\s\S]*Ask something/);
    keys("C-o");
    await shows("▾");
    keys("C-d");
    await isRestored(0);

    await expect.poll(() => readFileSync(at("raw"), "utf8")).toContain("same modes");
    const [during] = readFileSync(at("raw"), "utf8").split("\x1b[?1049l");
    expect(during).toContain("EVIL");
    for (const code of ["\x1b]2;", "\x1b[41m", "\x9b", "EVIL\x07", "\x1b]8;;http"]) expect(during).not.toContain(code);
    expect(during).not.toMatch(/A library's|INFO|DEBUG|"level"/);
    expect(screen()).toMatch(/A library's line[\s\S]*A library's warning/);
  },
);

withTmux("threads: the line mode's are listed, one works on behind another, and a held one is refused", async () => {
  const gate = newGate();
  const { start, say, keys, shows, chat, spawn, file, model, isRestored } = await fullScreen(
    {},
    "An old answer.",
    { text: ["Slowly. ", gate.wait], calls: [write("a")] },
    "A quick answer.",
    "Written.",
  );
  await chat(["An old question."]);
  const other = spawn("chat", "--resume");
  await expect.poll(() => other.stdout).toContain("An old answer.");
  await start(120, 30);
  say("Take long.");
  await shows("Slowly.");
  keys("C-n");
  say("Be quick.");
  await shows(/Take long\. +works/);
  await shows("A quick answer.");
  gate.open();
  await shows(/Take long\. +waits[\s\S]*1 other thread waiting/);

  keys("C-t", "old", "Enter");
  await shows("open in another terminal");
  await other.kill("SIGTERM");
  keys("C-t", "old", "Enter");
  await shows(/Threadhand · An old question[\s\S]*› An old question\.[\s\S]*An old answer\./);
  say("/fork");
  await shows(/Fork of An old question[\s\S]*I remember the old thread/);
  keys("C-t", "long", "Enter");
  await shows(AT_CARD);
  say("y");
  await shows(/Written\.[\s\S]*Ask something/);
  expect(file("a")).toBe("hi");
  expect(model.requests[3].prompt).not.toContain("Be quick.");

  keys("/mod");
  await shows("→ model");
  keys("Tab", "m");
  await shows("→ main");
  keys("C-c", "C-c");
  await isRestored(0);
});

withTmux.each([
  ["SIGTERM", 130],
  ["SIGHUP", 130],
  ["Ctrl-D twice", 0],
] as const)("%s stops the run and restores the terminal", async (how, code) => {
  const chat = await fullScreen({ defaults: { mode: "bypass" } }, { calls: [SLEEP] });
  await chat.start();
  chat.say("Sleep.");
  await expect.poll(() => chat.file("sleeper")).toMatch(/\d\n/);
  if (how === "Ctrl-D twice") {
    chat.keys("C-d");
    await chat.shows("again stops the work");
    chat.keys("C-d");
  } else chat.signal(how);
  await chat.isRestored(code);
  await chat.sleeperEnds();
});

withTmux("closing the window stops the run, which --resume shows", async () => {
  const { start, say, tmux, file, sleeperEnds, chat } = await fullScreen(
    { defaults: { mode: "bypass" } },
    { calls: [SLEEP] },
  );
  await start();
  say("Sleep.");
  await expect.poll(() => file("sleeper")).toMatch(/\d\n/);
  tmux("kill-server");
  await sleeperEnds();
  await expect.poll(async () => (await chat(["/status"], "--resume")).stdout).toContain("was stopped");
});

withTmux("a crash restores the terminal, and its error can be read", async () => {
  const { start, signal, isRestored, tmux } = await fullScreen();
  await start();
  signal("SIGUSR2");
  await isRestored(1);
  expect(tmux("capture-pane", "-p", "-S", "-")).toContain("Error: A bug.");
});

test("without a terminal, --tui says what to do instead", async () => {
  const { cli } = await configFolder();
  expect(await cli("chat", "--tui")).toEqual({
    code: 1,
    stdout: "",
    stderr: expect.stringMatching(/--tui needs a terminal.*Leave it out/s),
  });
});
