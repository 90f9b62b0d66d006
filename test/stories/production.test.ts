import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { describe, expect, it, onTestFinished, vi } from "vitest";
import { tempFolder } from "../agent/tools/support.ts";
import { toldPrivately } from "../support/private-messages.ts";
import { callsThenSays, PLATFORMS, story } from "../support/story.ts";
import { until } from "../support/thread.ts";
import { deploy, deployTool, shell } from "../support/tools.ts";

/** Programs that only repeat their arguments, in place of those that would call a cluster or an engine. */
function standIns(...names: string[]) {
  const folder = tempFolder();
  for (const name of names) writeFileSync(`${folder}/${name}`, `#!/bin/sh\necho "${name} $*"`, { mode: 0o755 });
  vi.stubEnv("PATH", `${folder}:${process.env.PATH}`);
  onTestFinished(() => void vi.unstubAllEnvs());
}

const marks = (file: string) => ["sh", "-c", `echo ran >> "$THREADHAND_WORKSPACE/${file}"`];

describe.each(PLATFORMS)("on %s", (platform) => {
  it("looks without a tap, and lets only the right people pass each change, across a kill and a freeze", async () => {
    standIns("kubectl", "helm", "docker", "journalctl");
    const service = createServer((_, response) => response.end("healthy"));
    await once(service.listen(0, "127.0.0.1"), "listening");
    onTestFinished(() => void service.close());
    const url = `http://127.0.0.1:${service.address().port}`;
    const { bot, chat, model, mention } = await story(platform, {
      process: true,
      config: ({ chat, folder }) => ({
        tools: {
          ...deployTool(folder, { approvers: [chat.users.dee] }),
          migrate: { description: "Migrate", run: marks("migrated"), approvers: [chat.group], selfApproval: false },
          rollback: { description: "Roll back", run: marks("undone"), duringFreeze: true },
        },
        defaults: {
          inspect: ["kubectl", "helm", "docker", "systemd", "host", `http(${url}/**)`],
          approvalChannel: chat.channels[1],
        },
      }),
    });
    const looks = {
      "kubectl -n prod get pods": "kubectl -n prod get pods",
      "kubectl logs deploy/api --tail 50 | grep api": "kubectl logs",
      "helm history api": "helm history",
      "docker ps": "docker ps",
      "journalctl -u api -n 20": "journalctl -u api",
      "df -h": "Filesystem",
      "uname -s": "Linux",
      [`curl -s ${url}/health`]: "healthy",
    };
    model.script(callsThenSays(Object.keys(looks).map(shell), "Looked."));
    const thread = mention("What changed?");
    await thread.ended();
    expect(model.requests.at(-1).results).toEqual(Object.values(looks).map((shown) => expect.stringContaining(shown)));
    expect(thread.messages()).toHaveLength(1);

    model.script(callsThenSays([{ name: "migrate", args: {} }], "Migrated."));
    thread.say("Migrate.");
    await thread.click("Approve", "dee");
    await toldPrivately(chat, "dee", "not allowed");
    await thread.click("Approve", "ana");
    await toldPrivately(chat, "ana", "does not count");
    await thread.click("Approve", "cy");
    await thread.ended(2);

    model.script(callsThenSays([deploy()], "Deployed."));
    thread.say("Deploy.");
    const copy = await until(() =>
      chat.messages.find(
        ({ channel, text, controls }) => channel === 1 && text.includes("deploy.sh") && controls.length,
      ),
    );
    await chat.click(copy, "Approve", "ben");
    await toldPrivately(chat, "ben", "not allowed");
    await bot.restart();
    await chat.click(copy, "Approve", "dee");
    await thread.ended(3);
    await until(() => copy.text.includes("Approved by dee") && thread.text().includes("Approved by dee"));

    thread.say("Deploy again.");
    await thread.card("Approve");
    await mention("/freeze 1h checkout is down", { user: "ben" }).shows("holds until");
    await thread.click("Approve", "dee");
    await thread.shows("did not run");
    await thread.ended(4);
    model.script(callsThenSays([{ name: "rollback", args: {} }], "Rolled back."));
    thread.say("Roll back.");
    await thread.click("Approve", "ben");
    await thread.shows("Rolled back.");
    expect(["migrated", "deploys.log", "undone"].map(bot.file)).toEqual(["ran\n", "api\n", "ran\n"]);
  });
});

it("gives a preset's credentials to a runbook's check only if that is read-only as a whole", async () => {
  const folder = tempFolder();
  writeFileSync(`${folder}/gh`, '#!/bin/sh\ntest -n "$GH_TOKEN"', { mode: 0o755 });
  vi.stubEnv("PATH", `${folder}:${process.env.PATH}`);
  onTestFinished(() => void vi.unstubAllEnvs());
  const steps = ["gh run list", "gh run cancel 1"].map((run) => ({ name: run, tool: "current_time", verify: { run } }));
  const { mention } = await story("slack", {
    files: { "runbooks/look.yaml": JSON.stringify({ steps }) },
    config: {
      runbooks: "./runbooks",
      defaults: { inspect: ["gh"], inspectAccess: { gh: { env: { GH_TOKEN: "viewer" } } } },
    },
  });
  const thread = mention("/run look");
  await thread.shows("The check failed: gh run cancel 1");
  expect(thread.text()).toMatch(/✓.*gh run list/);
});
