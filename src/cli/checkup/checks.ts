import { existsSync } from "node:fs";
import { readFile } from "node:fs/promises";
import { join, resolve } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { z } from "zod";
import type { Ending } from "../../agent/log/events.ts";
import { type Card, isKind, type Run, type State } from "../../agent/log/state.ts";
import { randomId } from "../../base/ids.ts";
import { formatDollars } from "../../base/money.ts";
import { plural } from "../../base/text.ts";
import type { Row } from "../../ledger/entries.ts";
import type { CheckupBot } from "./checkup-bot.ts";
import { PROMPTS } from "./script.ts";

interface Check {
  name: string;
  title: string;
  /** Resolves with what it saw, or throws with what was wrong. */
  run(bot: CheckupBot): Promise<string>;
}

function must(holds: unknown, otherwise: string): asserts holds {
  if (!holds) throw new Error(otherwise);
}

const mustEnd = ({ end }: Run, reason: Ending) =>
  must(end?.reason === reason, `The run ended as ${end?.reason}, not ${reason}. ${end?.detail ?? ""}`.trim());

async function streams(bot: CheckupBot): Promise<string> {
  const directThread = await bot.converse();
  let pieces = 0;
  let shown = "";
  bot.adapter.onView = (_, view) => {
    if (!view.card) shown = view.text;
  };
  const stopListening = await bot.app.sessionBus.listen("draft", () => pieces++);
  const run = await bot.ask(directThread, PROMPTS.stream).finally(stopListening);
  mustEnd(run, "completed");
  must(pieces > 0, "No text arrived while the model was writing.");
  await bot.app.gateway?.screenSync.converge(directThread.state.session);
  must(shown, "The answer never reached the screen.");
  const { tokens, estimated } = run.spend;
  must(tokens > 0, "The run counted no tokens.");
  return `${plural(pieces, "piece")} of text, ${plural(tokens, "token")}${estimated ? " (estimated)" : ""}.`;
}

const Write = z.object({ path: z.string(), content: z.string() });

/** Asks for a new file, and approves that very write or nothing at all. */
async function write(bot: CheckupBot, name: string, approve: boolean) {
  const file = join(bot.workspace, name);
  const content = randomId();
  let asked = false;
  let early = false;
  const approves = (card: Card, { calls }: State) => {
    const call = isKind(card, "approval") ? calls.get(card.request.call) : undefined;
    const args = call?.name === "write_file" ? Write.safeParse(call.args).data : undefined;
    if (!args || resolve(bot.workspace, args.path) !== file || args.content.trim() !== content) return false;
    early ||= !asked && existsSync(file);
    asked = true;
    return approve;
  };
  const run = await bot.ask(await bot.converse(), PROMPTS.write(name, content), approves);
  if (!asked) mustEnd(run, "completed");
  must(asked, `No card came up for writing ${name} as asked. Does this model call tools?`);
  must(!early, `${name} was on disk before anyone decided.`);
  return { run, file, content };
}

async function approves(bot: CheckupBot): Promise<string> {
  const { file, content } = await write(bot, "approved.txt", true);
  const found = await readFile(file, "utf8").catch(() => undefined);
  must(found?.trim() === content, `approved.txt ${found === undefined ? "is not on disk" : "has other content"}.`);
  return "approved.txt was absent before, and has the right content after.";
}

async function denies(bot: CheckupBot): Promise<string> {
  const { run, file } = await write(bot, "denied.txt", false);
  must(!existsSync(file), "denied.txt is on disk.");
  mustEnd(run, "completed");
  const told = bot.request?.messages.some(
    (message) => message.role === "tool" && message.results.some((r) => r.failed),
  );
  must(told, "The model was not told of the denial.");
  return "denied.txt is absent; the model was told, and finished.";
}

async function stops(bot: CheckupBot): Promise<string> {
  const directThread = await bot.converse();
  const word = randomId();
  directThread.onEvent = ({ type }) => type === "text.delta" && directThread.stop().catch(() => {});
  // A quick model could finish before the stop is stored, which would test nothing.
  bot.afterReply = () => directThread.stop();
  const run = await bot.ask(directThread, PROMPTS.long(word)).finally(() => {
    directThread.onEvent = () => {};
    bot.afterReply = undefined;
  });
  mustEnd(run, "stopped");
  mustEnd(await bot.ask(directThread, PROMPTS.recall), "completed");
  const kept = bot.request?.messages.some((message) => message.role === "user" && message.text.includes(word));
  must(kept, "The next request to the model lacked what was said before the stop.");
  return "The next request still held the stopped one, and the model accepted it.";
}

async function persists(bot: CheckupBot): Promise<string> {
  await bot.stop();
  await bot.start();
  const written = bot.conversations.filter(({ exists }) => exists);
  must(written.length, "No thread was written.");
  for (const { place, state } of written) {
    const read = await bot.app.sessions.find(place);
    must(isDeepStrictEqual(read?.state, state), "A thread came back from the disk changed.");
  }
  return `${plural(written.length, "thread")} came back the same after a restart.`;
}

export async function ledgerRows({ app: { ledger } }: CheckupBot): Promise<Row[]> {
  const rows: Row[] = [];
  for (const date of await ledger.dates()) for await (const row of ledger.day(date).rows()) rows.push(row);
  return rows;
}

export const totalOf = (rows: Row[]): number => rows.reduce((sum, { cost }) => sum + (cost ?? 0), 0);

async function counts(bot: CheckupBot): Promise<string> {
  const rows = await ledgerRows(bot);
  const [first] = rows;
  must(first, "The ledger holds no model call.");
  const total = totalOf(rows);
  const price = first.cost === null ? "unknown" : "zero";
  must(total > 0, `The price of ${first.modelId} is ${price}. Set models.${first.model}.price.`);
  const spent = bot.conversations.reduce((sum, { state }) => sum + state.spend.cost, 0);
  must(total === spent, `The ledger holds ${formatDollars(total)}, but the threads spent ${formatDollars(spent)}.`);
  return `${formatDollars(total)} in ${plural(rows.length, "call")}, as the threads counted.`;
}

export const CHECKS: Check[] = [
  { name: "stream", title: "Text streams and the run completes", run: streams },
  { name: "approve", title: "After Approve the file is on disk", run: approves },
  { name: "deny", title: "After Deny it is not, and the run goes on", run: denies },
  { name: "stop", title: "A stop ends the run and keeps the context", run: stops },
  { name: "state", title: "State reads back as it was written", run: persists },
  { name: "ledger", title: "The ledger holds the cost", run: counts },
];
