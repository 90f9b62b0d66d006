import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { pino } from "pino";
import { startApp } from "../../src/app/start.ts";
import { pause } from "../../src/base/async.ts";
import { loadSettings } from "../../src/settings/load.ts";
import { signedInAs } from "../../test/support/signed-in.ts";
import { count, median, repeat } from "../measure.ts";
import type { Rig } from "../rig.ts";
import { atMost, type Row } from "../table.ts";
import type { Location } from "./money.ts";

const TRIES = 7;
const OPEN_CARDS = 20;

/** Times the routes that the console's pages read, from the request to the parsed answer, for a signed-in approver. */
export async function apiRows(rig: Rig, name: string, location: Location, total: number): Promise<Row[]> {
  const file = join(rig.folder, `${name}.yaml`);
  const config = JSON.parse(readFileSync(join(rig.folder, "threadhand.yaml"), "utf8"));
  writeFileSync(file, JSON.stringify({ ...config, ...location, budget: { monthly: 1e6 } }));
  const app = await startApp(await loadSettings({ config: file, env: {} }), { log: pino({ enabled: false }) });
  try {
    rig.model.script(() => ({ calls: [{ name: "write_file", args: { path: "a.md", content: "hi" } }] }));
    for (let i = 0; i < OPEN_CARDS; i++) rig.chat.say("Make a note.", { channel: i % 10 });
    while (rig.chat.messages.filter(({ controls }) => controls.includes("Approve")).length < OPEN_CARDS)
      await pause(50);
    await pause(1000);

    const http = signedInAs(app, rig.chat.users.ana);
    const get = async (path: string, key: string, least: number) => {
      const began = performance.now();
      const body = await (await http.request(`/v1${path}`)).json();
      const ms = performance.now() - began;
      if (!(body[key]?.length >= least) || body.incomplete)
        throw new Error(`${path} gave ${JSON.stringify(body).slice(0, 300)}`);
      return { ms, body };
    };
    const first = await get("/runs", "runs", 50);
    const pages: [page: string, path: string, key: string, least: number][] = [
      ["open cards", "/cards", "cards", OPEN_CARDS],
      ["runs", "/runs", "runs", 50],
      ["runs, second page", `/runs?cursor=${first.body.next}`, "runs", 50],
      ["runs with common words", "/runs?query=w1+w2+w3", "runs", 50],
      ["runs with rare words", "/runs?query=rollback+alone", "runs", 1],
      ["runs that failed, of which there are none", "/runs?status=failed", "runs", 0],
      ["a run's timeline", `/runs/${first.body.runs.at(-1).id}/timeline`, "items", 2],
      ["a run", `/runs/${first.body.runs.at(-1).id}`, "id", 1],
      ["channels", "/channels", "channels", 10],
      ["threads", "/threads", "threads", 50],
      ["cost", "/cost", "channels", 10],
      ["cost over 90 days", "/cost?days=90&limit=200", "days", 90],
      ["audit", "/audit", "records", 50],
      ["audit, with a filter that nothing fits", "/audit?user=nobody", "records", 0],
      ["audit, a week back", "/audit?until=7d", "records", total > 20_000 ? 50 : 0],
      // It goes last, since it starts a check of the whole trail.
      ["the chain's state", "/audit/chain", "hash", 64],
    ];
    const where = `API, ${count(total)} threads, ${name}`;
    const rows: Row[] = [{ measure: `${where}: the first list after a start`, unit: "ms", ours: first.ms }];
    for (const [page, ...request] of pages) {
      const times = await repeat(TRIES, async () => (await get(...request)).ms);
      rows.push({ measure: `${where}: ${page}`, unit: "ms", ours: median(times), target: atMost(200) });
    }
    return rows;
  } finally {
    await app.stop(0);
    rig.chat.messages.length = 0;
  }
}
