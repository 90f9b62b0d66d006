import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { has } from "../../support/programs.ts";
import { callsThenSays, story } from "../../support/story.ts";
import { write } from "../../support/tools.ts";
import { run, workspaceContract } from "../contract.ts";
import { API_KEY, startE2b } from "./e2b-server.ts";
import { onRemote, remoteOf } from "./support.ts";

describe.runIf(await has("bubblewrap"))("a workspace at E2B", () => {
  let [folder, server] = ["", undefined];
  const settings = (more = {}) => ({ e2b: { ...server.settings, ...more } });
  beforeAll(async () => {
    folder = mkdtempSync(join(tmpdir(), "threadhand-e2b-"));
    server = await startE2b(folder);
  });
  afterAll(() => {
    server.close();
    rmSync(folder, { recursive: true, force: true, maxRetries: 3 });
  });

  workspaceContract(onRemote(settings));

  test("is paused when idle and keeps its files, and one that was deleted is recorded as lost", async () => {
    const { workspace, files } = await remoteOf(settings({ template: "idle", idle: "1s" }));
    const sandboxes = () => server.sandboxes.filter(({ templateID }) => templateID === "idle");
    const paused = () => expect.poll(sandboxes).toMatchObject([{ state: "paused", allow_internet_access: false }]);
    expect((await run(workspace, "touch a; env")).output).not.toContain(API_KEY);
    await paused();
    expect([(await run(workspace, "ls")).output, await files()]).toEqual(["a\n", { exist: true }]);
    await paused();

    server.sandboxes.splice(server.sandboxes.indexOf(sandboxes()[0]), 1);
    expect([(await run(workspace, "ls")).output, await files()]).toEqual([
      "",
      { exist: true, lostAt: expect.any(Number) },
    ]);
  });

  test("a thread is told of each loss of its files, once", async () => {
    const remote = settings({ template: "lost", idle: "1s" });
    const { model, mention } = await story("slack", { config: { defaults: { mode: "bypass", remote } } });
    const sandbox = () => server.sandboxes.find(({ templateID }) => templateID === "lost");
    model.script(callsThenSays([write("a")]));
    const thread = mention("Write");
    for (const runs of [1, 2]) {
      await thread.ended(runs);
      await expect.poll(sandbox).toMatchObject({ state: "paused" });
      server.sandboxes.splice(server.sandboxes.indexOf(sandbox()), 1);
      thread.say("Again");
    }
    await thread.ended(3);
    await expect.poll(() => thread.count("are gone")).toBe(2);
  });

  test("a wrong key names its setting", async () => {
    const { workspace } = await remoteOf(settings({ apiKey: API_KEY.replace("0", "1") }));
    await expect(workspace.resolve(".")).rejects.toThrow("Check remote.e2b.apiKey.");
  });
});
