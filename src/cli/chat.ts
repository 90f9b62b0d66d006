import { rm } from "node:fs/promises";
import { userInfo } from "node:os";
import { join, relative } from "node:path";
import { text } from "node:stream/consumers";
import { z } from "zod";
import { DirectAdapter } from "../adapters/direct/adapter.ts";
import { DirectThread } from "../adapters/direct/thread.ts";
import { TerminalChat } from "../adapters/terminal/chat.ts";
import { TerminalScreen } from "../adapters/terminal/screen.ts";
import { startApp } from "../app/start.ts";
import { waitAtMost } from "../base/deadline.ts";
import { messageOf, SetupError } from "../base/errors.ts";
import { randomId } from "../base/ids.ts";
import { inlineCode } from "../base/markdown.ts";
import { VERSION } from "../base/paths.ts";
import { policyOf } from "../channels/policy.ts";
import { loadSettings, type Settings } from "../settings/load.ts";
import { lockFolder } from "../store/lock.ts";
import { Records } from "../store/log.ts";
import { openStore } from "../store/open.ts";
import type { Store } from "../store/store.ts";
import { once, printEvent } from "./chat/once.ts";
import { quietLogger } from "./logger.ts";

interface Options {
  config?: string;
  prompt?: string;
  json?: boolean;
  resume?: string | true;
}

const STOP_TIMEOUT_MS = 5000;
const DEMO_NOTE =
  "The model is a scripted demo, and its spend is simulated; the tools and files are real. " +
  "For a real model, set ANTHROPIC_API_KEY, OPENAI_API_KEY or OLLAMA_HOST, or run `threadhand init`.";

const latestIn = (store: Store) => new Records(store, "terminal", z.object({ thread: z.string() }));

const notFound = (problem: string) => new SetupError(problem, "Start one with `threadhand chat`, or check --config.");

function loginName(): string {
  try {
    return userInfo().username.replace(/\s/g, "-");
  } catch {
    // A container's user may have no name.
    return "operator";
  }
}

async function threadOf({ resume }: Options, store: Store): Promise<string> {
  const thread = resume === true ? (await latestIn(store).get("latest"))?.thread : (resume ?? randomId());
  if (thread === undefined) throw notFound("There is no conversation to resume.");
  if (!/^[0-9a-f]{1,32}$/.test(thread)) throw notFound(`There is no conversation ${JSON.stringify(thread)}.`);
  return thread;
}

/** Locks one conversation. Each has its own lock and queues, so several terminals can run side by side. */
async function claim({ dataDir }: Settings, thread: string): Promise<() => Promise<void>> {
  const folder = join(dataDir, "terminal");
  const release = await lockFolder(folder, thread).catch((error) => {
    const held = error instanceof SetupError && !error.cause;
    throw held ? new SetupError("That conversation is open in another terminal.", "Leave it there first.") : error;
  });
  return () => rm(join(folder, `${thread}.lock`), { force: true }).finally(release);
}

/** Sample files go only into a folder that the bot made itself. */
async function startersFor(settings: Settings, channel: string): Promise<string[]> {
  if (!settings.demo || (settings.channels[channel]?.workspace ?? settings.defaults.workspace)) return [];
  const { copySample, STARTERS } = await import("../agent/models/demo.ts");
  await copySample(policyOf(settings, channel).workspace);
  return STARTERS;
}

function greet(screen: TerminalScreen, settings: Settings, channel: string, starters: string[]): void {
  const { model, mode, workspace } = policyOf(settings, channel);
  const nearby = relative(process.cwd(), workspace) || ".";
  const folder = inlineCode(nearby.startsWith("..") ? workspace : nearby);
  const name = inlineCode(settings.demo ? "scripted" : settings.models[model]?.model || model);
  screen.markdown(`**Threadhand ${VERSION}** · model ${name} · mode \`${mode}\` · in ${folder}`);
  screen.line("/help lists the commands. Esc stops a run, and Ctrl-D leaves.", "dim");
  if (settings.demo) screen.markdown(DEMO_NOTE);
  const list = starters.map((starter, index) => `${index + 1}. ${starter}`);
  if (list.length) screen.markdown(`Type a number to try one on the sample workspace:\n${list.join("\n")}`);
}

/** Resolves after a signal has stopped the run. A run that is parked on a card is left for --resume. */
function signalled(directThread: DirectThread): Promise<void> {
  return new Promise<void>((resolve) => {
    for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) process.on(signal, () => resolve());
  }).then(async () => {
    if (directThread.isHeldByCard) return;
    await directThread.stop();
  });
}

async function converse(options: Options, settings: Settings, adapter: DirectAdapter, directThread: DirectThread) {
  const starters = await startersFor(settings, adapter.channel);
  let work: Promise<number>;
  const screen = options.prompt === undefined ? new TerminalScreen() : undefined;
  if (screen) {
    greet(screen, settings, adapter.channel, options.resume ? [] : starters);
    work = new TerminalChat(directThread, adapter, screen, starters).talk().then(() => 0);
  } else {
    if (settings.demo) console.error(DEMO_NOTE);
    const prompt = options.prompt === "-" ? await text(process.stdin) : (options.prompt ?? "");
    work = once(directThread, adapter, prompt, Boolean(options.json));
  }
  const code = await Promise.race([work, signalled(directThread)]);
  if (code === undefined) await waitAtMost(STOP_TIMEOUT_MS, directThread.untilIdleOrCard());
  if (directThread.exists) {
    const waiting = directThread.card ? "The card stays open. " : "";
    screen?.markdown(`${waiting}To come back: \`threadhand chat --resume ${directThread.place.thread}\``);
  }
  return code ?? 130;
}

async function chat(options: Options): Promise<number> {
  if (options.json && options.prompt === undefined) {
    throw new SetupError("--json needs a prompt.", 'Add one, as in -p "What changed?".');
  }
  const adapter = new DirectAdapter("terminal", loginName());
  const settings = adapter.admittedBy(await loadSettings({ config: options.config, role: "worker" }));
  const log = await quietLogger(settings);
  process.on("unhandledRejection", (error) => log.error({ err: error }, "a promise was left unhandled"));
  const store = await openStore(settings);
  const closers: (() => unknown)[] = [() => store.close()];
  try {
    const thread = await threadOf(options, store);
    closers.push(await claim(settings, thread));
    const app = await startApp(settings, { log, store, sidecar: `terminal-${thread}`, adapters: [adapter] });
    closers.push(() => app.stop(0));
    const directThread = await DirectThread.open(app, adapter, thread);
    if (options.resume && !directThread.exists) throw notFound(`There is no conversation ${thread}.`);
    directThread.onRequest = () => latestIn(store).set("latest", { thread });
    return await converse(options, settings, adapter, directThread);
  } finally {
    for (const close of closers.reverse()) await close();
  }
}

export const run = (options: Options): Promise<number> =>
  chat(options).catch((error) => {
    if (options.json) printEvent({ type: "error", message: messageOf(error) });
    throw error;
  });
