import { once } from "node:events";
import { PassThrough } from "node:stream";
import type { Sandbox } from "e2b";
import { KeyedMutex } from "../../base/async.ts";
import { messageOf } from "../../base/errors.ts";
import { canonicalJson, digest } from "../../base/ids.ts";
import { installed } from "../../base/optional-package.ts";
import { tail } from "../../base/text.ts";
import type { SettingsOf } from "../settings.ts";
import { type Backend, type Connection, HELPER_COMMAND } from "./backend.ts";

/** E2B pauses a sandbox by itself this long after it was last kept alive, in case the bot is gone. Its lowest plan allows no more. */
const LIFE_MS = 3_600_000;
/** The SDK keeps all that a process has written, so a helper is used for only so much. */
const REUSE_CHARS = 16 * 2 ** 20;

async function connectTo(sandbox: Sandbox): Promise<Connection> {
  const output = new PassThrough({ encoding: "utf8" });
  const closed = new AbortController();
  let [said, chars] = ["", 0];
  const note = (text: string) => {
    said = tail(said + text, 2000);
  };
  const process = await sandbox.commands.run(HELPER_COMMAND, {
    background: true,
    stdin: true,
    timeoutMs: 0,
    onStderr: note,
    async onStdout(text) {
      chars += text.length;
      if (output.writable && !output.write(text)) await once(output, "drain", closed).catch(() => {});
    },
  });
  const fail = (error: unknown) => {
    note(` ${messageOf(error)}`);
    output.end();
  };
  process.wait().then(() => output.end(), fail);
  // Each write is a request of its own, and they must arrive in order.
  const writes = new KeyedMutex();
  return {
    output,
    write: (bytes) => void writes.run(async () => output.writable && process.sendStdin(bytes)).catch(fail),
    complaint: async () => said,
    isWornOut: () => chars > REUSE_CHARS,
    close() {
      if (closed.signal.aborted) return;
      closed.abort();
      output.destroy();
      const end = () => process.closeStdin().catch(() => process.kill());
      writes
        .run<unknown>(end)
        .catch(() => {})
        .finally(() => process.disconnect());
    },
  };
}

/** A sandbox at E2B. When idle it is paused, which keeps its files. */
export function e2bBackend({ template, idle, ...access }: SettingsOf<"e2b">, owner: string, network: boolean): Backend {
  const name = `${owner}-${digest(canonicalJson([template, network])).slice(0, 8)}`;
  const sdk = async () => (await installed(import("e2b"), "e2b@2.52.0", "An E2B workspace")).Sandbox;
  const find = async (wanted: string) => {
    const found = await (await sdk()).list({ ...access, query: { metadata: { threadhand: wanted } } }).nextItems();
    return found[0]?.sandboxId;
  };
  let sandbox: Sandbox | undefined;
  return {
    place: `an E2B sandbox of ${template}`,
    root: "/home/user/workspace",
    async connect() {
      if (!sandbox) throw new Error("It has not been started.");
      return connectTo(sandbox);
    },
    fix: (complaint) =>
      /unauthorized|api key/i.test(complaint)
        ? "Check remote.e2b.apiKey."
        : "Check remote.e2b.template, and that E2B can be reached.",
    container: {
      name,
      idleMs: idle,
      keepsFiles: true,
      async ensure() {
        const [id, options] = [await find(name), { ...access, timeoutMs: LIFE_MS }];
        const made = {
          metadata: { threadhand: name },
          allowInternetAccess: network,
          lifecycle: { onTimeout: "pause" },
        } as const;
        sandbox = await (id
          ? (await sdk()).connect(id, options)
          : (await sdk()).create(template, { ...options, ...made }));
      },
      keepAlive: async () => sandbox?.setTimeout(LIFE_MS),
      async remove(wanted) {
        const id = await find(wanted);
        if (id) await (await sdk()).pause(id, access);
      },
      async destroy() {
        await sandbox?.kill();
      },
    },
  };
}
