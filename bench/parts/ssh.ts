import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { readFileTool } from "../../src/agent/tools/files/read.ts";
import { createRedactor } from "../../src/base/redact.ts";
import { LocalWorkspace } from "../../src/workspace/local/local-workspace.ts";
import { RemoteMachine } from "../../src/workspace/remote/machine.ts";
import { RemoteWorkspace } from "../../src/workspace/remote/remote-workspace.ts";
import { sshBackend } from "../../src/workspace/remote/ssh.ts";
import { startSsh } from "../../test/support/ssh.ts";
import { median, repeat, scaled } from "../measure.ts";
import { type Row, within } from "../table.ts";

/** A whole read_file call, as the loop makes it: judged twice, then run. */
async function timeRead(workspace): Promise<number> {
  const input = { path: "notes.md" };
  const context = {
    workspace,
    redactor: createRedactor([]),
    signal: new AbortController().signal,
    outputChars: 20_000,
  };
  const times = await repeat(scaled(100), async () => {
    const began = performance.now();
    for (const step of ["effect", "effect", "run"]) await readFileTool[step](input, context);
    return performance.now() - began;
  });
  return median(times);
}

export async function ssh(): Promise<Row[]> {
  const server = await startSsh();
  const settings = server.settings();
  const machine = new RemoteMachine(sshBackend(settings));
  try {
    mkdirSync(settings.dir, { recursive: true });
    writeFileSync(join(settings.dir, "notes.md"), "A line of notes.\n".repeat(250));
    const hidden = [".env", "threadhand.yaml", "threadhand.yml", "data", "id", "hosts"].map((name) =>
      join(server.folder, name),
    );
    const options = { hidden, unpackedBytes: 0, identity: "" };
    const remote = new RemoteWorkspace(machine, settings.dir, options);
    const began = performance.now();
    await remote.resolve(".");
    const first = performance.now() - began;
    const [ours, value] = [await timeRead(remote), await timeRead(new LocalWorkspace(settings.dir, options))];
    return [
      {
        measure: "read_file of 4 KB over loopback SSH, median",
        unit: "ms",
        ours,
        other: { name: "local", value },
        target: within(50),
      },
      { measure: "First use of an SSH workspace, with its login", unit: "ms", ours: first },
    ];
  } finally {
    await machine.close();
    await server.close();
  }
}
