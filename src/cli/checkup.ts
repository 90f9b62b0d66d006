import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { harmless, jsonLine, paint } from "../adapters/terminal/text.ts";
import { messageOf, SetupError } from "../base/errors.ts";
import { formatDollars, toDollars } from "../base/money.ts";
import { plural } from "../base/text.ts";
import type { Row } from "../ledger/entries.ts";
import { loadSettings, type Settings } from "../settings/load.ts";
import { quietLogger } from "./chat/logger.ts";
import { CHECKS, ledgerRows, totalOf } from "./checkup/checks.ts";
import { Rig, type RigOptions } from "./checkup/rig.ts";

const PATIENCE_MS = 120_000;

interface Result {
  name: string;
  title: string;
  ok: boolean;
  detail: string;
}

/** Runs every check, in a folder that is gone afterwards. `rows` is missing if the ledger could not be read. */
export async function examine(settings: Settings, options: RigOptions, report = (_: Result) => {}) {
  const folder = await mkdtemp(join(tmpdir(), "threadhand-checkup-"));
  const rig = new Rig(settings, folder, options);
  try {
    await rig.start();
    const { redactor } = rig.app;
    const checks: Result[] = [];
    for (const { name, title, run } of CHECKS) {
      const result = await run(rig).then(
        (detail) => ({ name, title, ok: true, detail }),
        (error) => ({ name, title, ok: false, detail: redactor.text(messageOf(error)) }),
      );
      checks.push(result);
      report(result);
    }
    return { checks, rows: await ledgerRows(rig).catch(() => undefined) };
  } finally {
    await rig.stop();
    await rm(folder, { recursive: true, force: true, maxRetries: 3 });
  }
}

function print({ ok, title, detail }: Result): void {
  const mark = ok ? paint("✓", "green") : paint("✗", "red");
  console.log(`${mark} ${title}\n  ${paint(harmless(detail), ok ? "dim" : "red")}`);
}

function spendOf(rows: Row[] | undefined): string {
  if (!rows) return "What it spent is unknown.";
  const amount = rows.some(({ cost }) => cost === null) ? "an unknown amount" : formatDollars(totalOf(rows));
  return `It spent ${amount} in ${plural(rows.length, "real model call")}, which your bot's ledger does not include.`;
}

export async function run(options: { config?: string; real?: boolean; json?: boolean }): Promise<number> {
  const { config, real = false, json } = options;
  const settings = await loadSettings({ config, role: real ? "worker" : "reader" });
  if (real && settings.demo) {
    throw new SetupError("--real needs a real model.", "Set a provider's key variable, or run `threadhand init`.");
  }
  const interrupted = new AbortController();
  for (const signal of ["SIGINT", "SIGTERM"]) process.on(signal, () => interrupted.abort(new Error("Interrupted.")));

  const rigOptions = { real, patienceMs: PATIENCE_MS, log: await quietLogger(settings), signal: interrupted.signal };
  const { checks, rows } = await examine(settings, rigOptions, json ? undefined : print);
  const passed = checks.filter(({ ok }) => ok).length;
  const ok = passed === checks.length;
  if (json) {
    const usd = rows?.every(({ cost }) => cost !== null) ? toDollars(totalOf(rows)) : null;
    console.log(jsonLine({ v: 1, ok, passed, total: checks.length, simulated: !real, usd, checks }));
  } else {
    const note = real ? spendOf(rows) : "The model was scripted, so nothing was spent; --real tries yours.";
    console.log(`\n${paint(`${passed} of ${checks.length} checks hold.`, "bold")} ${note}`);
  }
  return ok ? 0 : 1;
}
