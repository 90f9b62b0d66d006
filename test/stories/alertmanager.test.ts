import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, it, onTestFinished } from "vitest";
import { parse, stringify } from "yaml";
import { packagePath } from "../../src/base/paths.ts";
import { freePort } from "../support/http.ts";
import { liftSlackPacing } from "../support/pacing.ts";
import { has } from "../support/programs.ts";
import { threadOf, until } from "../support/thread.ts";
import { TOKEN, withWebhook } from "../support/webhook.ts";

/** The manual's config. Only the bot's port, the token's file and the two waits are changed. */
function manualsConfig(botUrl: string, tokenFile: string): string {
  const [, text] = /```yaml\n(# alertmanager\.yml\n.*?)```/s.exec(
    readFileSync(packagePath("docs/triggers.md"), "utf8"),
  );
  const config = parse(text);
  const [webhook] = config.receivers[0].webhook_configs;
  webhook.url = botUrl + new URL(webhook.url).pathname;
  webhook.http_config.authorization.credentials_file = tokenFile;
  Object.assign(config.route, { group_wait: "100ms", group_interval: "1s" });
  return stringify(config);
}

/** A real Alertmanager on loopback, without its cluster gossip. Gives the way to raise alerts there. */
async function startAlertmanager({ folder, url }: { folder: string; url: string }) {
  const [config, tokenFile] = [join(folder, "alertmanager.yml"), join(folder, "token")];
  writeFileSync(tokenFile, `${TOKEN}\n`);
  writeFileSync(config, manualsConfig(url, tokenFile));
  const address = `127.0.0.1:${await freePort()}`;
  const flags = [`--config.file=${config}`, `--storage.path=${join(folder, "alertmanager")}`];
  const server = spawn(
    "prometheus-alertmanager",
    [...flags, `--web.listen-address=${address}`, "--cluster.listen-address="],
    {
      env: { PATH: process.env.PATH },
      stdio: ["ignore", "ignore", "pipe"],
    },
  );
  const closed = once(server, "close");
  onTestFinished(async () => {
    server.kill("SIGKILL");
    await closed;
  });
  let log = "";
  server.stderr.on("data", (text) => {
    log += text;
  });
  await until(
    () => log.includes("Listening on"),
    () => `Alertmanager: ${log}`,
  );
  return async (...alerts: object[]) => {
    const request = { method: "POST", headers: { "content-type": "application/json" }, body: JSON.stringify(alerts) };
    expect((await fetch(`http://${address}/api/v2/alerts`, request)).status).toBe(200);
  };
}

it.runIf(await has("prometheus-alertmanager"))("follows a real Alertmanager with the manual's config", async () => {
  liftSlackPacing();
  const { bot, chat, model, roots } = await withWebhook("slack");
  const raise = await startAlertmanager(bot);
  const alert = (instance: string, changes = {}) => ({
    labels: { alertname: "DiskFull", namespace: "shop", instance },
    annotations: { summary: "Disk at 97%" },
    ...changes,
  });
  const ended = () => ({ endsAt: new Date().toISOString() });

  await raise(alert("db-1"));
  const thread = threadOf(chat, await until(() => roots()[0]));
  expect(thread.root.text).toContain("DiskFull: Disk at 97%");
  await thread.ended(1);
  await raise(alert("db-2"));
  await thread.ended(2);
  expect(JSON.stringify(model.requests[1].messages.slice(-2))).toContain("db-2");

  await raise(alert("db-2", ended()));
  await thread.shows("(1 alert)");
  await raise(alert("db-2"));
  await thread.ended(3);
  await raise(alert("db-1", ended()), alert("db-2", ended()));
  await thread.shows("Resolved.");
  expect([roots().length, model.requests.length]).toEqual([1, 3]);
});
