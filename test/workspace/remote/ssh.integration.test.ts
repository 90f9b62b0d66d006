import { execFileSync } from "node:child_process";
import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, test, vi } from "vitest";
import { OutcomeUnknown } from "../../../src/workspace/workspace.ts";
import { SECRET, toolHarness, utf16, writeFiles } from "../../agent/tools/support.ts";
import { has } from "../../support/programs.ts";
import { startSsh } from "../../support/ssh.ts";
import { run, workspaceContract } from "../contract.ts";
import { onRemote, remoteOf } from "./support.ts";

describe.runIf(await has("sshd"))("a workspace over SSH", () => {
  let ssh: Awaited<ReturnType<typeof startSsh>>;
  beforeAll(async () => {
    ssh = await startSsh();
  });
  afterAll(() => ssh.close());

  /** The same files here and there, with the tools on each. */
  async function both(files) {
    const settings = ssh.settings();
    mkdirSync(settings.dir, { recursive: true });
    writeFiles(settings.dir, files);
    const { workspace } = await remoteOf({ ssh: settings });
    return { near: toolHarness(files), far: toolHarness({}, { workspace }), dir: settings.dir };
  }

  workspaceContract(onRemote(() => ({ ssh: ssh.settings() })));

  test("the file tools give what they give locally", async () => {
    const { near, far } = await both({
      "app.log": "ok\r\nError: é disk\r\n\r\nend",
      "src/a.ts": `const token = "${SECRET}";\n${"x".repeat(900)} error\n`,
      "src/deep/b.test.tsx": "error",
      "src/[id] $(x)\n'.md": "error",
      "wide.txt": utf16("an error"),
      "old.txt": Buffer.from("Gr\xfc\xdfe, ein Fehler: error, gr\xf6\xdfer", "latin1"),
      "blob.bin": Buffer.alloc(100, "00ff01", "hex"),
      ".env": "error=1",
      "node_modules/m/i.js": "error",
    });
    const linesOn = async (side, tool, args) => (await side.output(tool, args)).split("\n").sort();
    const globs = [
      "*",
      "*.ts",
      "src/*",
      "src/**/*.{ts,tsx}",
      "**/deep/**",
      "./*.txt",
      "src/",
      "!*.txt",
      "!src",
      "[ab].*",
    ];
    const calls = [
      ...[...globs, "?pp.lo[!x]", "node_modules/**", "\\[id*"].map((pattern) => ["glob", { pattern }]),
      ...["(?i)error", "disk$", "^$", "é \\w+", "Grüße", "-x"].map((pattern) => ["grep", { pattern }]),
      ["grep", { pattern: "Error", path: "app.log", context: 1 }],
      ...["app.log", "src/a.ts", "wide.txt", "blob.bin"].map((path) => ["read_file", { path }]),
    ];
    for (const [tool, args] of calls)
      expect(await linesOn(far, tool, args), JSON.stringify(args)).toEqual(await linesOn(near, tool, args));
  });

  test("a command is judged on the disk where it runs", async () => {
    const { far, dir } = await both({ "a.log": "x", "keys/id_rsa": "x" });
    execFileSync("sh", ["-c", "ln -s /etc/hostname out; ln -s keys/id_rsa key; git init -q"], { cwd: dir });
    const asks = async (command: string) => {
      const { acts, caution } = await far.effect("shell", { command });
      return Boolean(caution) || acts.some(({ kind }) => kind !== "read");
    };
    const commands = ["cat *.log | wc -l", "git status", "cat out", "cat key", "grep -r x keys", "cat ../a"];
    expect(await Promise.all(commands.map(asks))).toEqual([false, false, true, true, true, true]);
    execFileSync("git", ["config", "core.fsmonitor", "./x"], { cwd: dir });
    expect(await asks("git status")).toBe(true);
  });

  test("a large file is paged and searched where it lies, over one connection", async () => {
    const lines = Array.from({ length: 600_000 }, (_, index) => `${index + 1} läuft ${"x".repeat(40)}`);
    lines.splice(
      399_998,
      3,
      "-----BEGIN PRIVATE KEY-----",
      "MIIEvQIBADANBgkqhkiG9w0BAQEFAASCBKcwggSjAgEAAoIBAQC7",
      "-----END PRIVATE KEY-----",
    );
    const { near, far } = await both({ "big.log": lines.join("\n") });
    const before = { ...ssh.traffic };
    for (const [tool, args, shown] of [
      ["grep", { pattern: "^(5|250000|599999) ", path: "big.log" }, "big.log:250000:250000 läuft"],
      ["read_file", { path: "big.log", offset: 500_000, limit: 2 }, "\n500001 läuft"],
      ["read_file", { path: "big.log", offset: 400_000, limit: 1 }, "[redacted]"],
      ["read_file", { path: "big.log", offset: -1 }, "[Lines 600000-600000. End of file.]"],
      ["read_file", { path: "big.log", offset: 700_000 }, "the file has 600,000 lines"],
    ]) {
      for (const side of [far, near]) expect(await side.output(tool, args)).toContain(shown);
    }
    expect(ssh.traffic.bytesToBot - before.bytesToBot).toBeLessThan(6e6);
    expect(ssh.traffic.connections - before.connections).toBe(1);
  });

  test("a lost connection leaves the outcome unknown, ends the command and repeats nothing", async () => {
    const { far, dir } = await both({});
    const running = far.run("shell", { command: "echo so far; echo $$ >> pid; sleep 600" }).catch((error) => error);
    await expect.poll(() => existsSync(join(dir, "pid"))).toBe(true);
    ssh.cut();
    expect(await running).toBeInstanceOf(OutcomeUnknown);
    const pids = (await far.output("shell", { command: "cat pid" })).trim().split("\n");
    expect(pids).toHaveLength(1);
    await expect.poll(() => existsSync(`/proc/${pids[0]}/cwd`)).toBe(false);
  });

  test("nothing of the bot's environment goes along", async () => {
    vi.stubEnv("LC_SECRET", SECRET).stubEnv("HTTPS_PROXY", `http://a:${SECRET}@127.0.0.1:9`);
    const { workspace } = await remoteOf({ ssh: ssh.settings() });
    const { output } = await run(workspace, "env").finally(vi.unstubAllEnvs);
    expect(output).toContain("NO_COLOR=1");
    expect(output).not.toContain(SECRET);
  });

  test("another host key, a wrong login and an unwritable folder each name their cause", async () => {
    const settings = ssh.settings();
    const pinned = join(ssh.folder, "other_hosts");
    writeFileSync(pinned, `[127.0.0.1]:${settings.port} ${readFileSync(join(ssh.folder, "user.pub"))}`);
    for (const [change, cause] of [
      [{ knownHostsFile: pinned }, "ssh-keyscan"],
      [{ identityFile: join(ssh.folder, "host") }, "authorized_keys"],
      [{ dir: `${pinned}/work` }, "Not a directory"],
    ]) {
      const { workspace } = await remoteOf({ ssh: { ...settings, ...change } });
      await expect(workspace.resolve(".")).rejects.toThrow(cause);
    }
  });
});
