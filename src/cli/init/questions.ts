import { TOKENS, tokenProblem } from "../../adapters/slack/settings.ts";
import { createModel } from "../../agent/models/create.ts";
import { diagnoseModel } from "../../agent/models/diagnose.ts";
import { PROVIDER_NAMES, PROVIDERS } from "../../agent/models/providers.ts";
import { defaultModelOf, keyVariableOf, modelFromEnvironment } from "../../agent/models/settings.ts";
import { type Finding, SetupError } from "../../base/errors.ts";
import { suggest } from "../../base/suggest.ts";
import { idProblem } from "../../settings/cross-checks.ts";
import type { Environment } from "../../settings/environment.ts";
import type { SettingsInput } from "../../settings/load.ts";
import { probeSandbox } from "../../workspace/local/process/sandbox.ts";
import type { Choice, Dialog } from "./dialog.ts";
import { askDiscord } from "./discord.ts";

type Platform = "slack" | "discord" | "web";

export interface Flags {
  platform?: Platform;
  provider?: string;
  model?: string;
  baseUrl?: string;
  approvers?: string;
  sandbox?: "none" | "bubblewrap";
  slackApiUrl?: string;
  discordApiUrl?: string;
  discordServers?: string;
  check: boolean;
}

export interface Answers {
  /** Secrets appear here as `${NAME}`, and in `variables` by that name. */
  config: SettingsInput;
  variables: Record<string, string>;
}

const reference = (variable: string) => `\${${variable}}`;
const urlProblem = (url: string) =>
  /^https?:\/\//.test(url) && URL.canParse(url) ? undefined : "Write a full URL, such as http://127.0.0.1:8000/v1.";

/** The questions of `init`. A flag or a variable answers its question. */
export class Interview {
  readonly #variables: Record<string, string> = {};

  constructor(
    private readonly dialog: Dialog,
    private readonly flags: Flags,
    private readonly env: Environment,
  ) {}

  async run(): Promise<Answers> {
    const { baseUrl, slackApiUrl, discordApiUrl } = this.flags;
    for (const url of [baseUrl, slackApiUrl, discordApiUrl]) {
      const problem = url === undefined ? undefined : urlProblem(url);
      if (problem) throw new SetupError(`"${url}" is not a URL.`, problem);
    }
    const platform = this.flags.platform ?? (await this.#platform());
    const config = {
      ...(platform === "slack" && { slack: await this.#slack() }),
      ...(platform === "discord" && {
        discord: await askDiscord(this.dialog, this.flags, this.env, this.#secret.bind(this)),
      }),
      models: await this.#models(platform),
      defaults: { mode: "ask", approvers: await this.#approvers(platform), sandbox: await this.#sandbox() },
    } satisfies SettingsInput;
    return { config, variables: this.#variables };
  }

  #platform(): Promise<Platform> {
    const likely = this.env.SLACK_BOT_TOKEN ? "slack" : this.env.DISCORD_TOKEN ? "discord" : undefined;
    return this.dialog.choose<Platform>(
      "Where will the bot live?",
      [
        { value: "slack", label: "Slack" },
        { value: "discord", label: "Discord" },
        { value: "web", label: "The local web chat", hint: "needs no account" },
      ],
      likely ?? (this.dialog.interactive ? "slack" : "web"),
    );
  }

  #accepts = async (what: string, check: () => Promise<Finding>) =>
    !this.flags.check || (await this.dialog.accepts(what, check));

  /** A variable that is already set would win over a pasted value, so it is the only candidate. */
  async #secret(
    variable: string,
    label: string,
    check: (value: string) => Promise<Finding>,
    problem?: (value: string) => string | undefined,
  ) {
    const known = this.env[variable];
    if (known) this.dialog.say(`Using ${variable}, which is already set.`);
    for (;;) {
      const value = known ?? (await this.dialog.text(label, { hidden: true, otherwise: `Set ${variable}.`, problem }));
      const misshapen = problem?.(value);
      if (misshapen) throw new SetupError(`${variable}: ${misshapen}`, "Correct it, then run init again.");
      this.#variables[variable] = value;
      if (await this.#accepts(variable, () => check(value))) return reference(variable);
      if (known) throw new SetupError(`${variable} is set already.`, "Correct or remove it, then run init again.");
    }
  }

  async #slack() {
    const { checkSlackToken, slackAppLink } = await import("../../adapters/slack/setup.ts");
    const apiUrl = this.flags.slackApiUrl;
    if (!this.env.SLACK_BOT_TOKEN) {
      this.dialog.say("Create the Slack app from Threadhand's manifest, then install it to your workspace:");
      // Bare, so that no frame is copied along with it.
      console.log(`\n${slackAppLink()}\n`);
    }
    const token = (kind: "bot" | "app", variable: string) =>
      this.#secret(
        variable,
        `The ${TOKENS[kind].name} (${TOKENS[kind].where})`,
        (value) => checkSlackToken(kind, value, apiUrl),
        (value) => tokenProblem(kind, value),
      );
    const botToken = await token("bot", "SLACK_BOT_TOKEN");
    if (this.env.SLACK_SIGNING_SECRET && !this.env.SLACK_APP_TOKEN) {
      this.#variables.SLACK_SIGNING_SECRET = this.env.SLACK_SIGNING_SECRET;
      return { botToken, signingSecret: reference("SLACK_SIGNING_SECRET"), apiUrl };
    }
    if (!this.env.SLACK_APP_TOKEN) this.dialog.say("Now generate an app-level token with the scope connections:write.");
    return { botToken, appToken: await token("app", "SLACK_APP_TOKEN"), apiUrl };
  }

  async #provider(platform: Platform) {
    const offered = PROVIDER_NAMES.filter((name) => !PROVIDERS[name].cloud && (name !== "demo" || platform === "web"));
    const { provider, baseUrl } = this.flags;
    if (PROVIDER_NAMES.some((name) => name === provider && PROVIDERS[name].cloud)) {
      throw new SetupError(
        `init does not ask for what ${provider} needs.`,
        "Set it up in the config; see docs/models.md.",
      );
    }
    const likely = baseUrl ? "openai-compatible" : modelFromEnvironment(this.env)?.provider;
    if (!provider && !likely && !this.dialog.interactive && platform !== "web") {
      throw new SetupError(
        "Slack and Discord need a model.",
        "Pass --provider, or set a key such as ANTHROPIC_API_KEY.",
      );
    }
    const hints: Record<string, string> = { demo: "scripted; needs no key", "openai-compatible": "vLLM, LiteLLM, …" };
    const choices = offered.map((name) => ({ value: name, label: name, hint: hints[name] }));
    const fallback = likely ?? (platform === "web" ? "demo" : "anthropic");
    const name = provider ?? (await this.dialog.choose("Whose model?", choices, fallback));
    const chosen = offered.find((one) => one === name);
    if (!chosen) throw new SetupError(`"${name}" is not a provider for ${platform}.`, suggest(name, offered));
    return chosen;
  }

  async #models(platform: Platform): Promise<SettingsInput["models"]> {
    const { dialog, flags, env } = this;
    for (;;) {
      const provider = await this.#provider(platform);
      if (provider === "demo") return undefined;
      const local =
        provider === "ollama" ? modelFromEnvironment({ OLLAMA_HOST: env.OLLAMA_HOST ?? "127.0.0.1" }) : undefined;
      const usualKey = keyVariableOf(provider);
      const address = { fallback: local?.baseUrl, otherwise: "Pass --base-url.", problem: urlProblem };
      const baseUrl = flags.baseUrl ?? (usualKey ? undefined : await dialog.text("The server's URL", address));
      const model =
        flags.model ??
        (await dialog.text("The model's id", { fallback: defaultModelOf(provider), otherwise: "Pass --model." }));

      const variable = PROVIDERS[provider].keys.find((name) => env[name]) ?? usualKey ?? "MODEL_KEY";
      const question = { hidden: true, otherwise: `Set ${variable}.`, fallback: usualKey ? undefined : "" };
      const label = usualKey ? "The API key" : "The API key, if the server needs one";
      if (env[variable] && !local) dialog.say(`Using ${variable}, which is already set.`);
      const apiKey = local ? "" : (env[variable] ?? (await dialog.text(label, question)));
      const check = async () =>
        diagnoseModel(await createModel("main", { provider, model, baseUrl, apiKey: apiKey || undefined }));
      if (!(await this.#accepts(model, check))) continue;
      if (apiKey) this.#variables[variable] = apiKey;
      return { main: { provider, model, baseUrl, apiKey: apiKey ? reference(variable) : undefined } };
    }
  }

  async #approvers(platform: Platform): Promise<string[] | undefined> {
    if (platform === "web" && !this.flags.approvers) return undefined;
    const idsIn = (text: string) =>
      (text.match(/[^\s,]+/g) ?? []).map((id) => (id.includes(":") ? id : `${platform}:${id}`));
    const [kinds, admins] =
      platform === "slack"
        ? ["Member or user group", "workspace admins"]
        : ["User or role", "those with Manage Server"];
    const problem = (text: string) => idsIn(text).map(idProblem).find(Boolean);
    const question = `Who may approve? ${kinds} ids, with commas (empty: ${admins})`;
    const text = this.flags.approvers ?? (await this.dialog.text(question, { fallback: "", otherwise: "", problem }));
    const wrong = problem(text);
    if (wrong) throw new SetupError("--approvers holds something that is no id.", wrong);
    return idsIn(text).length > 0 ? idsIn(text) : undefined;
  }

  async #sandbox(): Promise<"none" | "bubblewrap"> {
    if (this.flags.sandbox === "none") return "none";
    const probe = await probeSandbox();
    if (probe.status !== "ok") {
      if (this.flags.sandbox) throw new SetupError(probe.detail, probe.fix);
      this.dialog.say(`Shell commands will run without a sandbox. ${probe.detail} ${probe.fix}`);
      return "none";
    }
    const choices: Choice<"none" | "bubblewrap">[] = [
      { value: "bubblewrap", label: "In a bubblewrap sandbox", hint: "only the workspace, and no network" },
      { value: "none", label: "Directly on this machine", hint: "with all that the bot's user can reach" },
    ];
    return this.flags.sandbox ?? this.dialog.choose("Where should shell commands run?", choices, "bubblewrap");
  }
}
