import { isatty } from "node:tty";
import { configuredPlatforms, PLATFORMS } from "../adapters/platforms.ts";
import { ConfigWatcher } from "../app/config-watcher.ts";
import { startApp } from "../app/start.ts";
import { SetupError } from "../base/errors.ts";
import { createRedactor } from "../base/redact.ts";
import { ConfigFiles } from "../settings/files.ts";
import { checkUnusedTokens } from "./doctor/unused.ts";
import { createLogger } from "./logger.ts";
import { tuneV8 } from "./v8-flags.ts";

const DEMO_NOTE =
  "The model is scripted: it is a demo, and its spend is simulated. For a real one, set ANTHROPIC_API_KEY,\n" +
  "OPENAI_API_KEY or OLLAMA_HOST and start again, or run `threadhand init`.";

function portOf(flag: string | undefined): number | undefined {
  if (flag === undefined) return undefined;
  if (/^\d+$/.test(flag) && Number(flag) <= 65_535) return Number(flag);
  throw new SetupError(`--port is "${flag}".`, "Give a number up to 65535, or 0 for any free port.");
}

/** A terminal that closes sends SIGHUP too. That one still ends the bot, which would otherwise run on unseen. */
function onReloadSignal(reload: () => void): void {
  const terminals = [1, 2].filter(isatty);
  process.on("SIGHUP", () => {
    if (terminals.every(isatty)) return reload();
    process.removeAllListeners("SIGHUP");
    process.kill(process.pid, "SIGHUP");
  });
}

/** `start`, `gateway` and `worker`. */
export async function run(
  options: { config?: string; port?: string },
  role: "all" | "gateway" | "worker",
): Promise<void> {
  tuneV8();
  const port = portOf(options.port);
  let watcher: ConfigWatcher | undefined;
  // Until there is a watcher the signal is let pass, since its first look finds what has changed meanwhile.
  onReloadSignal(() => void watcher?.reload());
  const files = new ConfigFiles(options.config, role);
  const [read, settings] = [files.digest(), files.load()];
  const redactor = createRedactor(settings.secrets);
  const log = await createLogger(redactor);
  // One thread's stray promise is no reason to drop everyone else's.
  process.on("unhandledRejection", (error) => log.error({ err: error }, "a promise was left unhandled"));
  // Under npm, one Ctrl-C arrives twice. So a second signal does not force an exit.
  let onSignal: () => void = () => process.exit(0);
  for (const signal of ["SIGINT", "SIGTERM"]) process.on(signal, () => onSignal());

  const app = await startApp(settings, { log, redactor, role, port });
  const signalled = new Promise<void>((resolve) => {
    onSignal = resolve;
  });
  watcher = new ConfigWatcher(app, files, read);
  await watcher.start();
  if (role !== "worker") {
    for (const { detail, fix } of checkUnusedTokens(settings)) log.warn(`${detail} ${fix}`);
    if (configuredPlatforms(settings).length === 0) {
      const keys = PLATFORMS.flatMap(({ name, local }) => (local ? [] : `\`${name}\``)).join(" or ");
      log.warn(`Nobody can reach the bot. Add ${keys} to the config, or remove \`web: false\`.`);
    }
  }
  log.info({ role, port: app.port }, "started");
  if (app.web) console.log(`\n${settings.demo ? `${DEMO_NOTE}\n\n` : ""}Open the local chat: ${app.web.link()}`);

  const failure = await Promise.race([signalled, app.failure]);
  log.info("stopping");
  watcher.stop();
  await app.stop();
  if (failure) throw failure;
}
