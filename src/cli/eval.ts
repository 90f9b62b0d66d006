import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { harmless, jsonLine, withStyle } from "../adapters/terminal/text.ts";
import { withoutRealtime } from "../agent/models/choices.ts";
import { SetupError } from "../base/errors.ts";
import { plural } from "../base/text.ts";
import { Ledger } from "../ledger/ledger.ts";
import { loadSettings, type Settings } from "../settings/load.ts";
import { openStore } from "../store/open.ts";
import { type CaseFile, loadCases } from "./eval/cases.ts";
import { draftCase } from "./eval/draft.ts";
import { EvalBot, type EvalOptions } from "./eval/eval-bot.ts";
import { type CaseResult, describeSpend, printResult, resultOf, spendOf } from "./eval/report.ts";
import { runTrial, type Trial } from "./eval/trial.ts";
import { quietLogger } from "./logger.ts";
import { findSession, sessionsToRead } from "./sessions-to-read.ts";

const MOST_REPEATS = 100;

interface Options {
  config?: string;
  json?: boolean;
  repeat?: string;
  only?: string;
  draft?: string;
}

/** Runs each case `repeat` times. Once a budget is spent, or at `signal`, the rest fail without running. */
export async function evaluate(
  settings: Settings,
  { channel, judge, timeout: timeoutMs, cases }: CaseFile,
  { repeat, log, signal }: Pick<EvalOptions, "log" | "signal"> & { repeat: number },
  report = (_: CaseResult) => {},
) {
  const store = await openStore(settings);
  const folder = await mkdtemp(join(tmpdir(), "threadhand-eval-"));
  const ledger = new Ledger(store, { timezone: settings.timezone, botBudget: settings.budget });
  const bot = new EvalBot(settings, { channel, ledger, loginStore: store, folder, timeoutMs, log, signal });
  try {
    await bot.start();
    const all: Trial[] = [];
    const results: CaseResult[] = [];
    const isOver = () => signal.aborted || all.at(-1)?.runs.some(({ end }) => end?.reason === "budget");
    for (const testCase of cases) {
      const before = all.length;
      while (all.length - before < repeat && !isOver()) all.push(await runTrial(bot, testCase, judge));
      const result = resultOf(testCase, all.slice(before), repeat, bot.toolNames);
      results.push(result);
      report(result);
    }
    const passed = results.filter(({ ok }) => ok).length;
    return { ok: passed === cases.length, passed, total: cases.length, ...spendOf(all), cases: results };
  } finally {
    await bot.stop();
    await store.close();
    await rm(folder, { recursive: true, force: true, maxRetries: 3 });
  }
}

async function draft(config: string | undefined, id: string): Promise<number> {
  const store = await openStore(await loadSettings({ config, role: "reader" }));
  try {
    const { session, run } = await findSession(sessionsToRead(store), id.trim());
    console.log(harmless(await draftCase(session, run)).trimEnd());
    return 0;
  } finally {
    await store.close();
  }
}

function chosenCases(file: string, settings: Settings, only = ""): CaseFile {
  const loaded = loadCases(file, Object.keys(withoutRealtime(settings.models)));
  const cases = loaded.cases.filter(({ name }) => name.toLowerCase().includes(only.toLowerCase()));
  if (cases.length) return { ...loaded, cases };
  throw new SetupError(`No case in ${file} has "${only}" in its name.`, "Give --only a part of a case's name.");
}

export async function run(options: Options, file?: string): Promise<number> {
  const { config, json, only } = options;
  if (options.draft !== undefined && file === undefined) return draft(config, options.draft);
  if (options.draft !== undefined || file === undefined)
    throw new SetupError("Give either a file of cases or --draft.", "A draft is printed; save it with `> cases.yaml`.");
  const repeat = Number(options.repeat ?? 1);
  if (!Number.isInteger(repeat) || repeat < 1 || repeat > MOST_REPEATS)
    throw new SetupError(`--repeat is "${options.repeat}".`, `Give a whole number from 1 to ${MOST_REPEATS}.`);
  const settings = await loadSettings({ config, role: "worker" });
  const cases = chosenCases(file, settings, only);
  if (settings.demo) console.error("The model is a scripted demo, so these results say nothing about a real one.");
  if (cases.channel && !settings.channels[cases.channel])
    console.error(`The config has no settings for ${harmless(cases.channel)}, so the defaults hold.`);

  const interrupted = new AbortController();
  for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) process.on(signal, () => interrupted.abort());
  const how = { repeat, log: await quietLogger(settings), signal: interrupted.signal };
  const outcome = await evaluate(settings, cases, how, json ? undefined : printResult);
  const passes = `${outcome.passed} of ${plural(outcome.total, "case")} passed.`;
  console.log(
    json ? jsonLine({ v: 1, ...outcome }) : `\n${withStyle(passes, "bold")} It spent ${describeSpend(outcome)}.`,
  );
  return outcome.ok ? 0 : 1;
}
