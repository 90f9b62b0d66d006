#!/usr/bin/env node
// Imports nothing heavy, so that --help answers at once. Each command loads its own file.
import { readFileSync } from "node:fs";
import { Command, Option } from "commander";
import { SetupError } from "../base/errors.ts";
import { packagePath } from "../base/paths.ts";

const { version, description } = JSON.parse(readFileSync(packagePath("package.json"), "utf8"));

const program = new Command("threadhand")
  .description(description)
  .version(version)
  .option("-c, --config <file>", "the config file (default: threadhand.yaml here, else the environment alone)")
  .configureHelp({ showGlobalOptions: true })
  .showHelpAfterError("Add --help to see what is accepted.");

const command = (usage: string, summary: string, parent = program) => parent.command(usage).description(summary);

const server = (usage: string, summary: string) =>
  command(usage, summary).option("--port <number>", "listen here instead of on http.port; 0 is any free port");

const withFormats = (report: Command) =>
  report
    .addOption(new Option("--json", "print JSON Lines").conflicts("csv"))
    .addOption(new Option("--csv", "print CSV"));

type CommandModule = { run(options: object, ...positionals: unknown[]): Promise<unknown> };

/** Hands a command's options, then `fixed`, then its positional arguments to the `run` of its file. */
const runs =
  (load: () => Promise<CommandModule>, ...fixed: string[]) =>
  async (...received: unknown[]) => {
    const called = received.at(-1) as Command;
    const { run } = await load();
    const code = await run(called.optsWithGlobals(), ...fixed, ...called.processedArgs);
    if (typeof code === "number") process.exitCode = code;
  };

program.commandsGroup("Run:");
server("start", "run every configured platform, or else the local web chat").action(
  runs(() => import("./start.ts"), "all"),
);
command("chat", "talk to the bot in this terminal")
  .option("-p, --prompt <text>", "run once and exit; refuses whatever would ask")
  .option("--json", "with --prompt, print events as JSON Lines")
  .option("--resume [id]", "continue a conversation (default: the latest)")
  .addOption(new Option("--tui", "use the full screen, with a list of threads").conflicts(["prompt", "json"]))
  .action(runs(() => import("./chat.ts")));
server("gateway", "run the half that talks to chat platforms (needs redis)").action(
  runs(() => import("./start.ts"), "gateway"),
);
server("worker", "run the half that calls models and tools (needs redis)").action(
  runs(() => import("./start.ts"), "worker"),
);
command("status", "list running work, open cards and any freeze")
  .option("--json", "print one JSON object")
  .action(runs(() => import("./status.ts")));

program.commandsGroup("Set up:");
// The descriptors bring zod with them, and only init's flags depend on them.
const platforms = process.argv.includes("init") ? (await import("../adapters/platforms.ts")).PLATFORMS : [];
const tokenVariables = platforms.flatMap(({ secrets }) => Object.values(secrets).map(({ variable }) => variable));
const init = command("init", "write a config and a private .env, checking each token")
  .addOption(new Option("--platform <name>", "where the bot lives").choices(platforms.map(({ name }) => name)))
  .option("--provider <name>", "the model's provider, such as anthropic, openai, google or openai-compatible")
  .option("--model <id>", "the model's id at that provider")
  .option("--base-url <url>", "the model server's address")
  .option("--approvers <ids>", "who may approve: user, group or role ids, separated by commas")
  .addOption(new Option("--sandbox <kind>", "where shell commands run").choices(["none", "bubblewrap"]))
  .option("--workspace <folder>", "where tools work; for a git repository, each thread gets a worktree")
  .option("--inspect <presets>", "programs that may look without a card, such as kubectl,host")
  .option("--no-check", "do not try the tokens or the model")
  .option("-y, --yes", "ask nothing; implied without a terminal")
  .addHelpText(
    "after",
    `\nTokens are never flags, since shells record those. Paste them when asked, or set the provider's\nkey variable (MODEL_KEY for openai-compatible) and the platform's: ${tokenVariables.join(", ")}.`,
  )
  .action(runs(() => import("./init.ts")));
for (const [usage, summary] of platforms.flatMap((platform) => Object.entries(platform.init?.flags ?? {}))) {
  init.option(usage, summary);
}
command("doctor", "check the config, tokens, models, store, sandbox and MCP servers")
  .option("--json", "print findings as JSON Lines")
  .action(runs(() => import("./doctor.ts")));
const mcp = command("mcp", "log in to MCP servers that use OAuth");
command("login <name>", "log in, in a browser on this machine or any other", mcp)
  .option("--port <number>", "where the browser comes back to (default: 7391 with a clientId, else any free port)")
  .action(runs(() => import("./mcp.ts"), "login"));
command("logout <name>", "remove a server's tokens", mcp).action(runs(() => import("./mcp.ts"), "logout"));
command("checkup", "prove the bot's six promises on this machine")
  .option("--real", "use the configured model instead of a scripted one")
  .option("--json", "print the results as JSON")
  .action(runs(() => import("./checkup.ts")));
command("eval [file]", "run cases on the configured model, prompts and rules, with no real effect")
  .option("--repeat <times>", "run each case so often; it must pass every time")
  .option("--only <text>", "only the cases with this in their name")
  .option("--json", "print the results as JSON")
  .addOption(
    new Option("--draft <id>", "print a case made from a stored run or thread").conflicts(["repeat", "only", "json"]),
  )
  .action(runs(() => import("./eval.ts")));
command("explain <call>", "say whether a call would run, ask or be refused", command("policy", "test the rules"))
  .option("--channel <id>", "use this channel's policy, such as slack:C0123")
  .action(runs(() => import("./policy.ts")));
command("check [files...]", "find mistakes in runbook files", command("runbook", "check runbooks")).action(
  runs(() => import("./runbook.ts")),
);

program.commandsGroup("Look back:");
withFormats(command("cost [period...]", "print the ledger of model calls"))
  .option("--channel <id>", "only this channel")
  .action(runs(() => import("./cost.ts")));
withFormats(command("audit", "print the audit trail"))
  .addArgument(program.createArgument("[verify]", "check that the trail is unaltered").choices(["verify"]))
  .option("--channel <id>", "only this channel")
  .option("--user <id>", "only this person")
  .option("--since <time>", "from this date or time")
  .option("--until <time>", "up to this date or time")
  .action(runs(() => import("./audit.ts")));
withFormats(command("trace <id>", "print the timeline of a run, a session or a thread")).action(
  runs(() => import("./trace.ts")),
);

program.commandsGroup("Keep the data:");
command("backup [folder]", "copy the store while the bot runs").action(runs(() => import("./backup.ts")));
command("migrate", "copy the embedded store to Redis")
  .requiredOption("--to <url>", "the Redis to fill, such as redis://127.0.0.1:6379")
  .action(runs(() => import("./migrate.ts")));
command("erase", "remove a person's or a thread's words and files from the disk")
  .addOption(new Option("--user <id>", "this person's, such as slack:U0123").conflicts("thread"))
  .option("--thread <id>", "this thread's: its link, its id on the platform, or a session's or a run's id")
  .option("-y, --yes", "do it; without this, it only says what it would remove")
  .action(runs(() => import("./erase.ts")));
command("reindex", "have the index of threads built afresh; stop the bot first").action(
  runs(() => import("./reindex.ts")),
);

program.commandsGroup("Help:").helpCommand(true);

// A reader that leaves early, such as `head`, is no reason to fail or to stop a running bot.
for (const stream of [process.stdout, process.stderr]) {
  stream.on("error", (error: NodeJS.ErrnoException) => {
    if (error.code !== "EPIPE") throw error;
  });
}

try {
  await program.parseAsync();
} catch (error) {
  console.error(error instanceof SetupError ? error.message : error);
  process.exitCode = 1;
}
await Promise.all([process.stdout, process.stderr].map((stream) => new Promise((done) => stream.write("", done))));
process.exit();
