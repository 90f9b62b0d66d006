import { randomUUID } from "node:crypto";
import { pino } from "pino";
import { onTestFinished } from "vitest";
import { localScheduler } from "../../../src/scheduler/local.ts";
import { openStore } from "../../../src/store/open.ts";
import { Remotes } from "../../../src/workspace/remote/remotes.ts";
import { RemoteSettings } from "../../../src/workspace/settings.ts";
import { tempFolder } from "../../agent/tools/support.ts";

/** A bot's way to one channel's other machine. With the same `dataDir`, it is the same bot after a restart. */
export async function remoteOf(
  settings: object,
  { channel = "slack:C1", dataDir = tempFolder(), network = false } = {},
) {
  const [store, log] = [await openStore({ dataDir }), pino({ level: "silent" })];
  const scheduler = localScheduler(store, { log });
  const policy = { remote: RemoteSettings.parse(settings), network };
  const remotes = new Remotes(() => policy, {
    store,
    log,
    limiter: scheduler.limiter,
    queue: scheduler.queue("container"),
  });
  await remotes.start();
  let closing: Promise<void> | undefined;
  const close = () => {
    closing ??= remotes
      .close()
      .then(scheduler.close)
      .then(() => store.close());
    return closing;
  };
  onTestFinished(close);
  const { machine, workspaceAt } = remotes.of(channel);
  const at = (root: string, hidden: string[] = []) => workspaceAt(root, { hidden, unpackedBytes: 2 ** 20 });
  return {
    close,
    machine,
    files: () => remotes.filesOf(channel),
    workspace: at(machine.backend.root),
    /** A workspace in a folder that no other test has. */
    fresh: (hidden: string[]) => at(`${machine.backend.root}/${randomUUID()}/work`, hidden),
  };
}

export const onRemote = (settings: () => object) => async (hidden: string[]) =>
  (await remoteOf(settings())).fresh(hidden);
