import { existsSync, readdirSync } from "node:fs";
import { delimiter, dirname, join } from "node:path";
import { probeSandbox } from "../../src/workspace/local/process/sandbox.ts";

const onPath = (...names: string[]) =>
  (process.env.PATH ?? "")
    .split(delimiter)
    .flatMap((folder) => names.map((name) => join(folder, name)))
    .find((path) => existsSync(path));

export const chromiumPath = onPath("chromium", "chromium-browser", "google-chrome");

/** The folder that holds kube-apiserver, etcd and kubectl: KUBERNETES_BIN, or else where the PATH has the first. */
export const kubernetesBin = [process.env.KUBERNETES_BIN, dirname(onPath("kube-apiserver") ?? "/")].find(
  (folder) => folder && ["kube-apiserver", "etcd", "kubectl"].every((name) => existsSync(join(folder, name))),
);

const DEBIAN_POSTGRES = "/usr/lib/postgresql";

/** The folder that holds initdb, postgres and psql. Debian keeps the first two off the PATH. */
export const postgresBin = [
  ...(existsSync(DEBIAN_POSTGRES) ? readdirSync(DEBIAN_POSTGRES) : []).map((each) =>
    join(DEBIAN_POSTGRES, each, "bin"),
  ),
  dirname(onPath("initdb") ?? "/"),
].find((folder) => ["initdb", "postgres", "psql"].every((name) => existsSync(join(folder, name))));

export const sshdPath = onPath("sshd") ?? ["/usr/sbin/sshd"].find(existsSync);

export const hasGemini = existsSync(join(process.env.GEMINI_CLI ?? "/absent", "bundle/gemini.js"));

const PROGRAMS = {
  sshd: { isThere: () => sshdPath && onPath("ssh"), for: "a workspace over SSH" },
  postgresql: { isThere: () => postgresBin && onPath("psql"), for: "the manual's read-only query tool" },
  "redis-server": { isThere: () => onPath("redis-server"), for: "the Redis store, its scheduler and the cluster" },
  chromium: { isThere: () => chromiumPath, for: "the local chat's page and the browser tool" },
  bubblewrap: { isThere: async () => (await probeSandbox()).status === "ok", for: "the sandbox" },
  "prometheus-alertmanager": {
    isThere: () => onPath("prometheus-alertmanager"),
    for: "the manual's Alertmanager config",
  },
  "kube-apiserver": { isThere: () => kubernetesBin, for: "kubectl against a real cluster" },
  openssl: { isThere: () => onPath("openssl"), for: "a private certificate and Discord's voice" },
  promtool: { isThere: () => onPath("promtool"), for: "the metrics' format and the sample alert rules" },
  jq: { isThere: () => onPath("jq") && onPath("curl"), for: "the manual's CI job" },
  "espeak-ng": { isThere: () => onPath("espeak-ng"), for: "voice" },
  ffmpeg: { isThere: () => onPath("ffmpeg"), for: "videos and photos" },
  xvfb: { isThere: () => onPath("Xvfb") && onPath("ffmpeg"), for: "screenshots" },
  "gemini-cli (GEMINI_CLI names its package's folder)": { isThere: () => hasGemini, for: "a real coding agent" },
  tmux: { isThere: () => onPath("tmux"), for: "the chat on a real terminal" },
};

export const has = async (program: keyof typeof PROGRAMS) => Boolean(await PROGRAMS[program].isThere());

/** Vitest's global set-up. It ends a run by saying what was skipped, unless NO_SKIPS makes that an error. */
export async function setup() {
  const lines: string[] = [];
  for (const [name, program] of Object.entries(PROGRAMS)) {
    if (!(await program.isThere())) lines.push(`Without ${name}, the tests of ${program.for} are skipped.`);
  }
  if (lines.length && process.env.NO_SKIPS) throw new Error(`${lines.join("\n")}\nNO_SKIPS forbids that.`);
  return () => {
    for (const line of lines) console.warn(line);
  };
}
