import { execFileSync } from "node:child_process";
import { mkdirSync, mkdtempSync, realpathSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { onTestFinished } from "vitest";
import { LocalWorkspace } from "../../../src/workspace/local/local-workspace.ts";
import { redactor } from "../tools/support.ts";

/** A workspace in `home`/work. Paths start there; a content of `-> target` makes a link. */
export function scene(files = {}, hidden = []) {
  const home = realpathSync(mkdtempSync(join(tmpdir(), "threadhand-authority-")));
  onTestFinished(() => rmSync(home, { recursive: true, force: true }));
  const root = join(home, "work");
  mkdirSync(root);
  const put = (path, content) => {
    mkdirSync(dirname(join(root, path)), { recursive: true });
    if (content.startsWith("-> ")) symlinkSync(content.slice(3), join(root, path));
    else writeFileSync(join(root, path), content, { mode: 0o755 });
  };
  for (const [path, content] of Object.entries(files)) put(path, content);
  const options = { hidden: hidden.map((path) => join(root, path)), unpackedBytes: 1e6 };
  const workspace = new LocalWorkspace(root, options);
  const git = (...args) =>
    execFileSync("git", ["-c", "user.name=Test", "-c", "user.email=test@example.com", ...args], {
      cwd: root,
      stdio: "pipe",
    });
  const commit = () => {
    git("init");
    git("add", ".");
    git("commit", "-m", "Start");
  };
  const context = {
    call: "call-7",
    session: "s",
    channel: "web:main",
    requester: { id: "web:ana", name: "Ana" },
    workspace,
    redactor,
    signal: new AbortController().signal,
    lastRead: () => undefined,
    outputChars: 10_000,
  };
  return { home, root, options, workspace, context, put, git, commit };
}

export const lines = (strings) => strings.raw[0].trim().split(/\n\s*/);
