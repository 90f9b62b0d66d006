import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { harmless, jsonLine, withStyle } from "../adapters/terminal/text.ts";
import { messageOf, SetupError } from "../base/errors.ts";
import { formatDollars, toDollars } from "../base/money.ts";
import { plural } from "../base/text.ts";
import type { Row } from "../ledger/entries.ts";
import { loadSettings, type Settings } from "../settings/load.ts";
import { CHECKS, ledgerRows, totalOf } from "./checkup/checks.ts";
import { CheckupBot, type CheckupOptions } from "./checkup/checkup-bot.ts";
import { quietLogger } from "./logger.ts";

const RUN_TIMEOUT_MS = 120_000;

interface Result {
  name: string;
  title: string;
  ok: boolean;
  detail: string;
}

/** Runs every check, in a folder that is gone afterwards. `rows` is missing if the ledger could not be read. */
export async function examine(settings: Settings, options: CheckupOptions, report = (_: Result) => {}) {
  const folder = await mkdtemp(join(tmpdir(), "threadhand-checkup-"));
  const bot = new CheckupBot(settings, folder, options);
  try {
    await bot.start();
    const { redactor } = bot.app;
    const checks: Result[] = [];
    for (const { name, title, run } of CHECKS) {
      const result = await run(bot).then(
        (detail) => ({ name, title, ok: true, detail }),
        (error) => ({ name, title, ok: false, detail: redactor.text(messageOf(error)) }),
      );
      checks.push(result);
      report(result);
    }
    return { checks, rows: await ledgerRows(bot).catch(() => undefined) };
  } finally {
    await bot.stop();
    await rm(folder, { recursive: true, force: true, maxRetries: 3 });
  }
}

function print({ ok, title, detail }: Result): void {
  const mark = ok ? withStyle("✓", "green") : withStyle("✗", "red");
  console.log(`${mark} ${title}\n  ${withStyle(harmless(detail), ok ? "dim" : "red")}`);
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

  const checkupOptions = {
    real,
    timeoutMs: RUN_TIMEOUT_MS,
    log: await quietLogger(settings),
    signal: interrupted.signal,
  };
  const { checks, rows } = await examine(settings, checkupOptions, json ? undefined : print);
  const passed = checks.filter(({ ok }) => ok).length;
  const ok = passed === checks.length;
  if (json) {
    const usd = rows?.every(({ cost }) => cost !== null) ? toDollars(totalOf(rows)) : null;
    console.log(jsonLine({ v: 1, ok, passed, total: checks.length, simulated: !real, usd, checks }));
  } else {
    const note = real ? spendOf(rows) : "The model was scripted, so nothing was spent; --real tries yours.";
    console.log(`\n${withStyle(`${passed} of ${checks.length} checks hold.`, "bold")} ${note}`);
  }
  return ok ? 0 : 1;
}
