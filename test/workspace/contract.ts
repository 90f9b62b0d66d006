import { PassThrough } from "node:stream";
import { describe, expect, test } from "vitest";
import { readBytes, SearchFailed, type Workspace } from "../../src/workspace/workspace.ts";
import { folderWith } from "../support/folder.ts";

const signal = new AbortController().signal;
const SMALL = { mediaType: "text/plain", maxBytes: 10 };

async function all<T>(items: AsyncIterable<T>): Promise<T[]> {
  const found = [];
  for await (const item of items) found.push(item);
  return found;
}

export const run = (workspace: Workspace, command: string, options = {}) =>
  workspace.run(command, {
    timeoutMs: 60_000,
    maxBytes: 1e6,
    signal,
    capture: async (pieces) => (await all(pieces)).join(""),
    ...options,
  });

/**
 * What every implementation of `Workspace` must do. Files are set up and checked with shell commands, so it needs no
 * other way to them. `make` gives a new workspace whose folder does not exist yet, in which `hidden` is out of reach.
 */
export function workspaceContract(make: (hidden: string[]) => Workspace | Promise<Workspace>): void {
  async function given(setup = "true") {
    const workspace = await make(["own"]);
    async function sh(command: string) {
      const { exitCode, output } = await run(workspace, command);
      expect(exitCode, output).toBe(0);
      return output.trim();
    }
    await sh(setup);
    return { workspace, sh };
  }

  describe("paths", () => {
    test("are followed through links, and described", async () => {
      const { workspace } = await given(
        "mkdir d; printf abc > d/a; chmod a-w d/a; ln -s d to; ln -s d/new dangling; mkfifo pipe",
      );
      expect(await workspace.resolve("to/../to/a")).toMatchObject({
        path: "d/a",
        kind: "file",
        bytes: 3,
        readOnly: true,
      });
      const found = await Promise.all([".", "dangling", "d/a/b", "pipe"].map((path) => workspace.resolve(path)));
      expect(found.map(({ path, kind }) => `${path} ${kind}`)).toEqual([
        ". folder",
        "d/new missing",
        "d/a/b blocked",
        "pipe other",
      ]);
    });

    test.each([
      ["../beside", "outside the workspace"],
      ["out/beside", "outside the workspace"],
      ["own/a", "out of reach"],
      ["OWN", "out of reach"],
      ["loop", "loop of symbolic links"],
      ["a\0b", "not a valid path"],
    ])("%j is refused by every method", async (path, why) => {
      const { workspace } = await given("ln -s .. out; ln -s loop loop");
      for (const use of [
        () => workspace.resolve(path),
        () => readBytes(workspace, path),
        () => workspace.write(path, Buffer.from("x")),
        () => workspace.save(path, "a", Buffer.from("x"), SMALL),
        () => workspace.remove(`${path}/a`),
        () => workspace.list(path, undefined, signal),
        () => workspace.listSaved(path),
      ]) {
        await expect(use()).rejects.toThrow(why);
      }
    });

    test("two workspaces differ in identity, and each keeps its own", async () => {
      const [one, other] = [await make([]), await make([])];
      expect(await one.identity()).toBe(await one.identity());
      expect(await one.identity()).not.toBe(await other.identity());
    });
  });

  describe("read and write", () => {
    test("carry any bytes under any name", async () => {
      const { workspace } = await given();
      const [path, bytes] = ["new folder/-it's $(é)\n.bin", Buffer.alloc(700_000, "00ff0d0a80", "hex")];
      await workspace.write(path, bytes);
      expect((await readBytes(workspace, path)).equals(bytes)).toBe(true);
    });

    test("a file is read from any byte, and its lines are counted where it lies", async () => {
      const { workspace } = await given("seq 100000 > a; printf end >> a");
      const { lines, byte } = await workspace.skipLines("a", 4, 99_997, signal);
      expect([lines, String(Buffer.concat(await all(workspace.read("a", signal, byte))))]).toEqual([
        99_997,
        "100000\nend",
      ]);
      expect(await workspace.skipLines("a", byte, 5, signal)).toEqual({ lines: 1, byte: byte + 10 });
      expect(await workspace.skipLines("a", 4, 0, signal)).toEqual({ lines: 0, byte: 4 });
    });

    test("a write keeps the mode, changes the stamp and leaves no draft", async () => {
      const { workspace, sh } = await given("echo old > a; chmod 750 a");
      const before = await workspace.resolve("a");
      await workspace.write("a", Buffer.from("newer"));
      expect(await sh("ls -A; ls -l a | cut -c1-10; cat a")).toBe("a\n-rwxr-x---\nnewer");
      expect((await workspace.resolve("a")).stamp).not.toBe(before.stamp);
    });

    test("a write goes through no link", async () => {
      const { workspace, sh } = await given("echo old > a; ln -s a link");
      await expect(workspace.write("link", Buffer.from("new"))).rejects.toThrow("symbolic link");
      expect(await sh("cat a")).toBe("old");
    });

    test("only a regular file is read, and a stop ends the read", async () => {
      const { workspace } = await given("mkfifo pipe; echo a > a");
      await expect(readBytes(workspace, "pipe")).rejects.toThrow("pipe is not a regular file");
      await expect(readBytes(workspace, ".")).rejects.toThrow("is a folder");
      await expect(readBytes(workspace, "b")).rejects.toThrow("b does not exist");
      await expect(all(workspace.read("a", AbortSignal.abort()))).rejects.toThrow("Stopped");
    });
  });

  describe("saved files", () => {
    test("get safe names that never collide, in a workspace that is made on first use", async () => {
      const workspace = await make([]);
      const names = {
        "../../app.log.gz": "app.log.gz",
        "app.log.gz": "app-2.log.gz",
        ".env": ".secrets/env",
        "-rf $(x).txt": "rf_x_.txt",
        "..": "file",
        "журнал.txt": "журнал.txt",
        [`${"語".repeat(300)}.pdf`]: `${"語".repeat(64)}.pdf`,
      };
      for (const [name, safe] of Object.entries(names)) {
        expect(await workspace.save("in", name, Buffer.from("x"), SMALL)).toMatchObject({
          path: `in/${safe}`,
          bytes: 1,
        });
      }
      expect(await workspace.listSaved("in")).toHaveLength(Object.keys(names).length);
    });

    test("leave nothing behind past the limit", async () => {
      const { workspace, sh } = await given();
      await expect(workspace.save("in", "big", Buffer.alloc(11), SMALL)).rejects.toThrow("over the limit");
      expect(await sh("ls in")).toBe("");
    });

    test("never show in git status", async () => {
      const { workspace, sh } = await given("git init -q; mkdir in; touch in/ours");
      for (const name of ["a.log", ".env"]) await workspace.save("in/s", name, Buffer.from("x"), SMALL);
      expect(await sh("git status --porcelain -uall")).toBe("?? in/ours");
    });

    test("are never written or removed through a link", async () => {
      const { workspace, sh } = await given(
        "mkdir -p .git/hooks in; touch .git/hooks/keep; ln -s .git steered; ln -s ../target in/a.txt",
      );
      await expect(workspace.save("steered/hooks", "a", Buffer.from("x"), SMALL)).rejects.toThrow("symbolic link");
      await expect(workspace.remove("steered/hooks")).rejects.toThrow("symbolic link");
      await expect(workspace.remove(".")).rejects.toThrow("not a folder");
      expect((await workspace.save("in", "a.txt", Buffer.from("x"), SMALL)).path).toBe("in/a-2.txt");
      await workspace.remove(["steered", "in"]);
      expect(await sh("ls -A . .git/hooks")).toMatch(/^\.:\n\.git\n\n.*\nkeep$/);
    });

    test("are listed oldest first, without following links", async () => {
      const { workspace } = await given(
        "mkdir -p in/s; printf 12 > in/a; touch -t 200001010000 in/s/b; ln -s a in/link",
      );
      expect(await workspace.listSaved("in")).toMatchObject([
        { path: "in/s/b", bytes: 0 },
        { path: "in/a", bytes: 2 },
      ]);
      expect(await workspace.listSaved("absent")).toEqual([]);
    });
  });

  describe("list and search", () => {
    test("list gives the regular files within reach", async () => {
      const { workspace } = await given(
        "mkdir d own .git; touch d/b.md d/.a own/c .git/d; ln -s d/b.md link; mkfifo pipe",
      );
      expect(await workspace.list(".", undefined, signal)).toEqual(["d/.a", "d/b.md"]);
      expect(await workspace.list("d", "*.md", signal)).toEqual(["d/b.md"]);
      expect(await workspace.list(".", ".git/*", signal)).toEqual([".git/d"]);
    });

    test("search finds lines in plain text, and names the files that it did not read", async () => {
      const { workspace } = await given(
        "printf 'a\\nthe key\\nb\\nc\\n' > ./-plain; echo key | gzip > z; printf 'PK\\3\\4key' > zip; echo héllo > word",
      );
      const search = async (query) =>
        (await all(workspace.search(query, ["-plain", "gone", "z", "zip"], signal))).flat();
      expect(await search({ pattern: "(?<=the )key", context: 1 })).toEqual([
        { path: "-plain", line: 1 },
        { path: "-plain", line: 2, column: 5 },
        { path: "-plain", line: 3 },
        { path: "gone", skipped: "unreadable" },
        { path: "z", skipped: "encoded" },
        { path: "zip", skipped: "binary" },
      ]);
      expect(await all(workspace.search({ pattern: "^\\w+$" }, ["word"], signal))).toContainEqual([
        { path: "word", line: 1, column: 1 },
      ]);
      await expect(search({ pattern: "(" })).rejects.toThrow(SearchFailed);
    });
  });

  describe("run", () => {
    test("carries a dialog line by line, with the errors apart, until a stop ends the whole tree", async () => {
      const { workspace, sh } = await given();
      const [input, stop, long] = [new PassThrough({ encoding: "utf8" }), new AbortController(), "é\\".repeat(50_000)];
      let [heard, errors] = ["", ""];
      const dialog = { input, files: [], hosts: [], home: folderWith(), onError: (text: string) => (errors += text) };
      async function capture(pieces: AsyncIterable<string>) {
        for await (const piece of pieces) {
          heard += piece;
          if (heard === "one\n") input.write(`${long}\n`);
          if (heard.endsWith(`${long}\n`)) stop.abort();
        }
        return "";
      }
      input.write("one\n");
      const command = "echo trouble >&2; exec 9>lock; flock 9; setsid sleep 600 & cat";

      const { ended } = await run(workspace, command, { dialog, capture, signal: stop.signal });

      expect({ ended, heard, errors: errors.trim() }).toEqual({
        ended: "stopped",
        heard: `one\n${long}\n`,
        errors: "trouble",
      });
      await sh("flock -w 20 lock true");
    });

    test("starts at the root with the given variables, and reports output and exit code", async () => {
      const { workspace } = await given();
      await workspace.write("a", Buffer.from("é "));
      const result = await run(workspace, 'cat a - >&2; echo "$WORD" >&2; exit 3', { env: { WORD: "it's $x" } });
      expect(result).toEqual({ exitCode: 3, output: "é it's $x\n", ended: "exit" });
    });

    test("ends at a limit or a stop, and says which", async () => {
      const { workspace } = await given();
      expect(await run(workspace, "sleep 600", { timeoutMs: 50 })).toMatchObject({ ended: "timeout", exitCode: null });
      expect(await run(workspace, "yes", { maxBytes: 4 })).toMatchObject({ ended: "overflow", output: "y\ny\n" });
      const stop = new AbortController();
      const running = run(workspace, "touch began; sleep 600", { signal: stop.signal });
      await expect.poll(async () => (await workspace.resolve("began")).kind).toBe("file");
      stop.abort();
      expect((await running).ended).toBe("stopped");
    });
  });

  test("a stop ends the whole process tree, also what ignores the signal or has left the group", async () => {
    const { workspace, sh } = await given();
    const stop = new AbortController();
    const child = (name: string) => `sh -c 'trap "" TERM; echo $$ > ${name}; while :; do sleep 1; done'`;
    const command = `(setsid ${child("a")} &); env -i setsid ${child("b")} & ${child("c")}`;
    const running = run(workspace, command, { signal: stop.signal });
    await expect.poll(() => workspace.list(".", undefined, signal)).toEqual(["a", "b", "c"]);
    stop.abort();
    expect((await running).ended).toBe("stopped");
    const survivors =
      'for p in /proc/[0-9]*; do [ $p/cwd -ef . ] && grep -qs "^sh.-c.trap" $p/cmdline && echo $p; done; true';
    await expect.poll(() => sh(survivors)).toBe("");
  });

  describe("disk", () => {
    test("shows paths as a command sees them, also outside the root", async () => {
      const { workspace, sh } = await given("printf abc > a; ln -s a link; ln -s ../absent out; ln -s loop loop");
      const disk = await workspace.disk();
      const { root } = disk;
      const paths = ["link", "out", "loop", "none"].map((name) => `${root}/${name}`);
      expect(root).toBe(await sh("pwd -P"));
      expect(await disk.kinds([root, ...paths])).toEqual(["folder", "link", "link", "link", undefined]);
      expect((await disk.locate(paths, 3)).map(({ target, targetKind, text }) => [target, targetKind, text])).toEqual([
        [`${root}/a`, "file", "abc"],
        [root.replace(/[^/]+$/, "absent"), undefined, undefined],
        [undefined, undefined, undefined],
        [`${root}/none`, undefined, undefined],
      ]);
      expect((await disk.locate(paths, 2))[0].text).toBeUndefined();
      expect([`${root}/own/a`, `${root}/owner`].map((path) => disk.isHidden(path))).toEqual([true, false]);
    });

    test("lists folders up to a bound, and runs git", async () => {
      const { workspace } = await given("mkdir d; touch a d/b; git init -q repo");
      const disk = await workspace.disk();
      const folders = ["a", "d", "d", "d"].map((name) => `${disk.root}/${name}`);
      const entries = [{ name: "b", kind: "file" }];
      expect(await disk.entries(folders, 1)).toEqual([[], entries, entries, undefined]);
      expect(await disk.git(`${disk.root}/repo`, ["stripspace"], {}, "a  \n")).toBe("a\n");
      await expect(disk.git(`${disk.root}/repo`, ["log"], {}, "")).rejects.toThrow();
    });
  });
}
