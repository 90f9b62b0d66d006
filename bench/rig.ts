import { type ChildProcess, execSync, fork } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { pathToFileURL } from "node:url";
import { pause } from "../src/base/async.ts";
import { packagePath } from "../src/base/paths.ts";
import { startDiscord } from "../test/support/discord/server.ts";
import { startModel } from "../test/support/model.ts";
import type { Platform, Saying, Shown } from "../test/support/platform.ts";
import { METHODS } from "../test/support/slack/methods.ts";
import { startSlack } from "../test/support/slack/server.ts";
import { BOT } from "../test/support/slack/workspace.ts";
import { options } from "./measure.ts";

const TIMEOUT_MS = 60_000;

/** A file of the build. DIST names another build folder beside dist/. */
export const built = (path: string) => packagePath(`${process.env.DIST ?? "dist"}/${path}`);

const PROGRAMS = {
  threadhand: built("cli/main.js"),
  peer: packagePath("bench/peer/bot.js"),
  bare: packagePath("bench/bare.js"),
};

export interface Setup {
  bot?: keyof typeof PROGRAMS;
  platform?: Platform["name"];
  rateLimits?: boolean;
  /** Lifts Threadhand's own pacing of Slack, and makes its frames 20 times as frequent. */
  unpaced?: boolean;
  /** The peer posts its first words at once, and no "..." before them. */
  noPlaceholder?: boolean;
  /** More keys for Threadhand's config. */
  config?: (chat: Platform) => object;
}

type Usage = Record<"cpuMs" | "rssMb" | "heapMb" | "peakMb" | "statements", number>;
export type Rig = Awaited<ReturnType<typeof openRig>>;

// The peer sends `markdown_text`, Slack's shorthand for one markdown block.
for (const method of [METHODS["chat.postMessage"], METHODS["chat.update"]]) {
  const { run } = method;
  method.run = (slack, args) =>
    run(slack, args.markdown_text ? { ...args, blocks: [{ type: "markdown", text: args.markdown_text }] } : args);
}

// The peer looks up the bot's own user for each mention until that succeeds, as it does on the real Slack.
const lookUp = METHODS["users.info"].run;
METHODS["users.info"].run = (slack, args) =>
  args.user === BOT.user ? { user: { id: BOT.user, name: "bot", is_bot: true, profile: {} } } : lookUp(slack, args);

export function installPeer(): void {
  if (existsSync(packagePath("bench/peer/node_modules/.package-lock.json"))) return;
  execSync("npm ci --ignore-scripts", { cwd: packagePath("bench/peer"), stdio: ["ignore", 2, 2] });
}

/** Finds a thread's replies without searching every message each time. */
function indexReplies(chat: Platform) {
  const replies = new Map<string | undefined, Shown[]>();
  let indexed = 0;
  return (root: Shown) => {
    for (const message of chat.messages.slice(indexed)) {
      if (message.author === "self") replies.set(message.thread, [...(replies.get(message.thread) ?? []), message]);
    }
    indexed = chat.messages.length;
    return (replies.get(root.thread ?? root.id) ?? []).filter(({ deleted }) => !deleted);
  };
}

async function openRig({
  bot = "threadhand",
  platform = "slack",
  rateLimits,
  unpaced,
  noPlaceholder,
  config: more,
}: Setup) {
  const folder = mkdtempSync(join(tmpdir(), "threadhand-bench-"));
  const chat: Platform = await (platform === "slack" ? startSlack : startDiscord)({ rateLimits });
  const model = await startModel();
  const config = {
    http: { port: 0 },
    dataDir: "./data",
    timezone: "UTC",
    [platform]: chat.config,
    models: { main: model.config },
    defaults: { workspace: "./work", approvers: [chat.users.ana] },
    ...(unpaced && { limits: { runsPerPersonPerMinute: 1_000_000 } }),
    ...more?.(chat),
  };
  mkdirSync(join(folder, "work"));
  writeFileSync(join(folder, "threadhand.yaml"), JSON.stringify(config));
  const env = {
    PATH: process.env.PATH,
    HOME: folder,
    SERVERS: JSON.stringify({ slack: chat.config, model: model.config }),
    ...(noPlaceholder && { NO_PLACEHOLDER: "1" }),
    ...(unpaced && { UNPACED: pathToFileURL(built("chunks/slack-limits.js")).href }),
  };
  const execArgv = ["--expose-gc", `--import=${new URL("probe.js", import.meta.url)}`];
  if (options.profile && bot === "threadhand")
    execArgv.push("--cpu-prof", `--cpu-prof-dir=${resolve(options.profile)}`);
  const repliesTo = indexReplies(chat);
  let child: ChildProcess;
  let log = "";
  let port: string | undefined;
  const failure = () => new Error(`${bot} on ${platform} ${child.connected ? "hung" : "ended"}. Its log ends:\n${log}`);

  const rig = {
    chat,
    model,
    folder,
    dataDir: join(folder, "data"),
    repliesTo,
    url: () => `http://127.0.0.1:${port}`,
    /** Gives the milliseconds from launch until it is connected. */
    async start() {
      const [launched, before] = [performance.now(), chat.connections];
      child = fork(PROGRAMS[bot], ["start"], {
        cwd: folder,
        env,
        execArgv,
        stdio: ["ignore", "ignore", "pipe", "ipc"],
      });
      log = "";
      child.stderr?.on("data", (text) => {
        log = (log + text).slice(-4000);
      });
      await rig.until(() => chat.connections > before && (bot !== "threadhand" || log.includes('"started"')));
      port = /"port":(\d+)/.exec(log)?.[1];
      return performance.now() - launched;
    },
    async stop() {
      if (!child?.connected) return;
      child.disconnect();
      await once(child, "exit");
    },
    async usage(command: "read" | "collect" | "countStatements" = "read"): Promise<Usage> {
      if (!child.connected) throw failure();
      child.send(command);
      return (await once(child, "message", { signal: AbortSignal.timeout(TIMEOUT_MS) }))[0];
    },
    /** Gives the first truthy result, looking every millisecond. */
    async until<T>(check: () => T): Promise<NonNullable<T>> {
      for (const deadline = performance.now() + TIMEOUT_MS; child.connected && performance.now() < deadline; ) {
        const found = check();
        if (found) return found;
        await pause(1);
      }
      throw failure();
    },
    /** Waits for the reply to `root` that shows the text or has it as a control. */
    reply: (root: Shown, wanted: string) =>
      rig.until(() =>
        repliesTo(root).findLast(
          ({ text, controls, history }) =>
            history[0].at > root.history[0].at && (text.includes(wanted) || controls.includes(wanted)),
        ),
      ),
    /** One whole run of Threadhand's, which ends with the model's name in a footer. */
    run(text: string, how?: Saying) {
      model.requests.length = 0;
      return rig.reply(chat.say(text, how), model.config.model);
    },
    async close() {
      await rig.stop();
      await Promise.all([chat.close(), model.close()]);
      rmSync(folder, { recursive: true, force: true });
    },
  };
  return rig;
}

/** Runs `work` with a bot in a process of its own, between a platform's test server and a scripted model. */
export async function withBot<T>(setup: Setup, work: (rig: Rig) => Promise<T>): Promise<T> {
  const rig = await openRig(setup);
  try {
    await rig.start();
    await pause(500);
    return await work(rig);
  } finally {
    await rig.close();
  }
}

/** As `withBot`, with one bot for each setup. */
export const withBots = <T>([setup, ...rest]: Setup[], work: (rigs: Rig[]) => Promise<T>): Promise<T> =>
  setup ? withBot(setup, (rig) => withBots(rest, (others) => work([rig, ...others]))) : work([]);
