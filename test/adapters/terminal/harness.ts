import { spawnSync } from "node:child_process";
import { existsSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished } from "vitest";
import { startModel } from "../../support/model.ts";
import { launch } from "../../support/process.ts";

/** A folder with a config and a loopback model, and no bot running. */
export async function configFolder(config: object = {}) {
  const folder = mkdtempSync(join(tmpdir(), "threadhand-config-"));
  const model = await startModel();
  const processes: ReturnType<typeof launch>[] = [];
  const configure = (changes) => {
    const defaults = { workspace: "./work", ...changes.defaults };
    const whole = { models: { main: model.config }, ...changes, defaults };
    writeFileSync(join(folder, "threadhand.yaml"), JSON.stringify(whole));
  };
  const spawn = (...args: string[]) => {
    const running = launch(folder, args);
    processes.push(running);
    return running;
  };
  const finish = async (running: ReturnType<typeof launch>, input = "") => {
    running.child.stdin.end(input);
    const code = await running.exited;
    return { code, stdout: running.stdout, stderr: running.stderr };
  };
  onTestFinished(async () => {
    await Promise.all([model.close(), ...processes.map((running) => running.kill())]);
    rmSync(folder, { recursive: true, force: true, maxRetries: 3 });
    expect(model.violations).toEqual([]);
  });
  mkdirSync(join(folder, "work"));
  configure(config);
  return {
    folder,
    model,
    configure,
    spawn,
    cli: (...args: string[]) => finish(spawn(...args)),
    /** A whole chat, with these lines as its input. */
    chat: (lines: string[], ...args: string[]) =>
      finish(spawn("chat", ...args), lines.map((line) => `${line}\n`).join("")),
    file: (path: string) =>
      existsSync(join(folder, "work", path)) ? readFileSync(join(folder, "work", path), "utf8") : undefined,
  };
}

/** A tmux server of the test's own, with its socket in `folder`. */
export function tmuxIn(folder: string) {
  const env = { PATH: process.env.PATH, HOME: folder, LANG: "C.UTF-8", LOG_LEVEL: "debug" };
  const tmux = (...args: string[]) =>
    spawnSync("tmux", ["-S", join(folder, "tmux"), ...args], { cwd: folder, env, encoding: "utf8" }).stdout;
  onTestFinished(() => void tmux("kill-server"));
  const screen = () => tmux("capture-pane", "-p");
  return {
    tmux,
    screen,
    shows: (pattern: RegExp | string) => expect.poll(screen, { interval: 50 }).toMatch(pattern),
    keys: (...keys: string[]) => tmux("send-keys", ...keys),
  };
}
