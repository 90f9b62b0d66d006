import { rm } from "node:fs/promises";
import { userInfo } from "node:os";
import { join, relative } from "node:path";
import { text } from "node:stream/consumers";
import type { Logger } from "pino";
import { z } from "zod";
import { DirectAdapter } from "../adapters/direct/adapter.ts";
import { DirectThread } from "../adapters/direct/thread.ts";
import { TerminalChat } from "../adapters/terminal/chat.ts";
import { TerminalScreen } from "../adapters/terminal/screen.ts";
import type { HeldThread } from "../adapters/terminal/tui/open-thread.ts";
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
  tui?: boolean;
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

/** The provider's name for a model of the config. */
const modelName = (settings: Settings, model: string) =>
  settings.demo ? "scripted" : settings.models[model]?.model || model;

/** The lines of markdown that a conversation opens with: a heading, and any notes on the demo. */
function greetingOf(settings: Settings, channel: string, starters: string[]): [heading: string, ...notes: string[]] {
  const { model, mode, workspace } = policyOf(settings, channel);
  const nearby = relative(process.cwd(), workspace) || ".";
  const folder = inlineCode(nearby.startsWith("..") ? workspace : nearby);
  const list = starters.map((starter, index) => `${index + 1}. ${starter}`);
  return [
    `**Threadhand ${VERSION}** · model ${inlineCode(modelName(settings, model))} · mode \`${mode}\` · in ${folder}`,
    ...(settings.demo ? [DEMO_NOTE] : []),
    ...(list.length ? [`Type a number to try one on the sample workspace:\n${list.join("\n")}`] : []),
  ];
}

const signalled = (...more: NodeJS.Signals[]) =>
  new Promise<void>((resolve) => {
    for (const signal of ["SIGINT", "SIGTERM", "SIGHUP", ...more]) process.on(signal, () => resolve());
  });

/** A run that is parked on a card is left for --resume. */
async function stopWork(directThread: DirectThread): Promise<void> {
  if (!directThread.isWorking) return;
  await directThread.stop();
  await waitAtMost(STOP_TIMEOUT_MS, directThread.untilIdleOrCard());
}

function sayHowToResume(screen: TerminalScreen, { exists, card, place }: DirectThread, flag = ""): void {
  const waiting = card ? "The card stays open. " : "";
  if (exists) screen.markdown(`${waiting}To come back: \`threadhand chat ${flag}--resume ${place.thread}\``);
}

async function converse(options: Options, settings: Settings, { adapter, directThread }: HeldThread) {
  const starters = await startersFor(settings, adapter.channel);
  let work: Promise<number>;
  const screen = options.prompt === undefined ? new TerminalScreen() : undefined;
  if (screen) {
    const [heading, ...notes] = greetingOf(settings, adapter.channel, options.resume ? [] : starters);
    screen.markdown(heading);
    screen.line("/help lists the commands. Esc stops a run, and Ctrl-D leaves.", "dim");
    for (const note of notes) screen.markdown(note);
    work = new TerminalChat(directThread, adapter, screen, starters).talk().then(() => 0);
  } else {
    if (settings.demo) console.error(DEMO_NOTE);
    const prompt = options.prompt === "-" ? await text(process.stdin) : (options.prompt ?? "");
    work = once(directThread, adapter, prompt, Boolean(options.json));
  }
  const code = await Promise.race([work, signalled()]);
  if (code === undefined) await stopWork(directThread);
  if (screen) sayHowToResume(screen, directThread);
  return code ?? 130;
}

async function converseFullScreen(settings: Settings, first: HeldThread, hold: (id?: string) => Promise<HeldThread>) {
  const { FullScreenChat } = await import("../adapters/terminal/tui/full-screen-chat.ts");
  const { channel } = first.adapter;
  const { model, mode, workspace } = policyOf(settings, channel);
  const starters = await startersFor(settings, channel);
  const chat = new FullScreenChat(first, {
    hold,
    greeting: greetingOf(settings, channel, starters).join("\n\n"),
    starters,
    workspace,
    mode,
    modelOf: (state) => modelName(settings, state.model ?? state.active?.route?.model ?? model),
  });
  let code = 0;
  try {
    await chat.talk(signalled("SIGQUIT").then(() => (code = 130)));
    await Promise.all(chat.threads.all.map(({ held }) => stopWork(held.directThread)));
    sayHowToResume(new TerminalScreen(), chat.threads.current.held.directThread, "--tui ");
  } finally {
    await chat.threads.closeAll();
  }
  return code;
}

const operatorsAdapter = () => new DirectAdapter("terminal", loginName());

/** Locks a conversation and starts a bot for it. Its `close` may be called twice. */
async function holdThread(
  settings: Settings,
  store: Store,
  log: Logger,
  thread: string,
  mustExist: boolean,
): Promise<HeldThread> {
  const closers: (() => unknown)[] = [await claim(settings, thread)];
  const close = async () => {
    for (const each of closers.splice(0).reverse()) await each();
  };
  try {
    const adapter = operatorsAdapter();
    const app = await startApp(settings, { log, store, sidecar: `terminal-${thread}`, adapters: [adapter] });
    closers.push(() => app.stop(0));
    const directThread = await DirectThread.open(app, adapter, thread);
    if (mustExist && !directThread.exists) throw notFound(`There is no conversation ${thread}.`);
    directThread.onRequest = () => latestIn(store).set("latest", { thread });
    const latest = async (most: number) => {
      const summaries = [];
      for await (const { summary } of app.index.latest({ channels: [adapter.channel], most })) {
        if (summary) summaries.push(summary);
      }
      return summaries;
    };
    return { directThread, adapter, latest, close };
  } catch (error) {
    await close();
    throw error;
  }
}

async function chat(options: Options): Promise<number> {
  if (options.json && options.prompt === undefined) {
    throw new SetupError("--json needs a prompt.", 'Add one, as in -p "What changed?".');
  }
  if (options.tui && !(process.stdin.isTTY && process.stdout.isTTY && process.env.TERM !== "dumb")) {
    throw new SetupError(
      "--tui needs a terminal that can move its cursor, for both input and output.",
      "Leave it out to chat line by line. With ssh or docker, add -t.",
    );
  }
  const settings = operatorsAdapter().admittedBy(await loadSettings({ config: options.config, role: "worker" }));
  const log = await quietLogger(settings);
  process.on("unhandledRejection", (error) => log.error({ err: error }, "a promise was left unhandled"));
  const store = await openStore(settings);
  let first: HeldThread | undefined;
  try {
    first = await holdThread(settings, store, log, await threadOf(options, store), Boolean(options.resume));
    const hold = (id?: string) => holdThread(settings, store, log, id ?? randomId(), id !== undefined);
    return await (options.tui ? converseFullScreen(settings, first, hold) : converse(options, settings, first));
  } finally {
    await first?.close();
    await store.close();
  }
}

export const run = (options: Options): Promise<number> =>
  chat(options).catch((error) => {
    if (options.json) printEvent({ type: "error", message: messageOf(error) });
    throw error;
  });
