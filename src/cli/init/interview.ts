import type { PlatformDescriptor, Validate } from "../../adapters/descriptor.ts";
import { HOSTED_TITLES, PLATFORMS, platformNamed } from "../../adapters/platforms.ts";
import { web } from "../../adapters/web/descriptor.ts";
import { createModel } from "../../agent/models/create.ts";
import { diagnoseModel } from "../../agent/models/diagnose.ts";
import { PROVIDER_NAMES, PROVIDERS } from "../../agent/models/providers.ts";
import { defaultModelOf, keyVariableOf, modelFromEnvironment } from "../../agent/models/settings.ts";
import { type Finding, SetupError } from "../../base/errors.ts";
import { suggest } from "../../base/suggest.ts";
import type { Environment } from "../../settings/environment.ts";
import { idProblem } from "../../settings/ids.ts";
import type { SettingsInput } from "../../settings/load.ts";
import { probeSandbox } from "../../workspace/local/process/sandbox.ts";
import type { Choice, Dialog } from "./dialog.ts";
import { askPresets, type PresetAnswers } from "./presets.ts";

export interface Flags {
  platform?: string;
  provider?: string;
  model?: string;
  baseUrl?: string;
  approvers?: string;
  sandbox?: "none" | "bubblewrap";
  inspect?: string;
  check: boolean;
  /** The platforms' own flags, in camel case. */
  [flag: string]: string | boolean | undefined;
}

/** Secrets appear in these as `${NAME}`, and in `variables` by that name. */
export interface Answers {
  platform: PlatformDescriptor;
  section?: object;
  models: SettingsInput["models"];
  defaults: { approvers?: string[]; sandbox: string };
  presets: PresetAnswers;
  variables: Record<string, string>;
}

const camelCase = (flag: string) => flag.slice(2).replace(/-(.)/g, (_, letter: string) => letter.toUpperCase());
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
    const { dialog, flags, env } = this;
    for (const [flag, url] of Object.entries(flags)) {
      const problem = flag.endsWith("Url") && urlProblem(String(url));
      if (problem) throw new SetupError(`"${url}" is not a URL.`, problem);
    }
    const platform = platformNamed(flags.platform ?? (await this.#platform())) ?? web;
    const section = await platform.init?.ask({
      dialog,
      env,
      flag: (name) => flags[camelCase(name)]?.toString(),
      askSecret: this.#askSecret,
      saveSecret: this.#saveSecret,
    });
    const models = await this.#models(platform);
    const defaults = { approvers: await this.#approvers(platform), sandbox: await this.#sandbox() };
    const presets = await askPresets(dialog, flags.inspect, defaults.sandbox);
    return { platform, section, models, defaults, presets, variables: this.#variables };
  }

  #platform(): Promise<string> {
    const withToken = PLATFORMS.find(({ secrets }) => this.env[Object.values(secrets)[0]?.variable ?? ""]);
    const likely = withToken ?? (this.dialog.interactive ? PLATFORMS[0] : undefined) ?? web;
    const choices = PLATFORMS.map(({ name, title, local }) => ({
      value: name,
      label: title,
      hint: local ? "needs no account" : undefined,
    }));
    return this.dialog.choose("Where will the bot live?", choices, likely.name);
  }

  #accepts = async (what: string, check: () => Promise<Finding>) =>
    !this.flags.check || (await this.dialog.accepts(what, check));

  /** Does not ask if the variable is already set, since that value would win over a pasted one. */
  #askSecret = async (
    variable: string,
    label: string,
    check: (value: string) => Promise<Finding>,
    problem: Validate,
  ) => {
    const known = this.env[variable];
    if (known) this.dialog.say(`Using ${variable}, which is already set.`);
    for (;;) {
      const value = known ?? (await this.dialog.text(label, { hidden: true, otherwise: `Set ${variable}.`, problem }));
      const misshapen = problem(value);
      if (misshapen) throw new SetupError(`${variable}: ${misshapen}`, "Correct it, then run init again.");
      if (await this.#accepts(variable, () => check(value))) return this.#saveSecret(variable, value);
      if (known) throw new SetupError(`${variable} is set already.`, "Correct or remove it, then run init again.");
    }
  };

  #saveSecret = (variable: string, value: string): string => {
    this.#variables[variable] = value;
    return `\${${variable}}`;
  };

  async #provider(platform: PlatformDescriptor) {
    const offered = PROVIDER_NAMES.filter((name) => !PROVIDERS[name].cloud && (name !== "demo" || platform.local));
    const { provider, baseUrl } = this.flags;
    if (PROVIDER_NAMES.some((name) => name === provider && PROVIDERS[name].cloud)) {
      throw new SetupError(
        `init does not ask for what ${provider} needs.`,
        "Set it up in the config; see docs/models.md.",
      );
    }
    const likely = baseUrl ? "openai-compatible" : modelFromEnvironment(this.env)?.provider;
    if (!provider && !likely && !this.dialog.interactive && !platform.local) {
      throw new SetupError(
        `${HOSTED_TITLES} need a model.`,
        "Pass --provider, or set a key such as ANTHROPIC_API_KEY.",
      );
    }
    const hints: Record<string, string> = { demo: "scripted; needs no key", "openai-compatible": "vLLM, LiteLLM, …" };
    const choices = offered.map((name) => ({ value: name, label: name, hint: hints[name] }));
    const fallback = likely ?? (platform.local ? "demo" : "anthropic");
    const name = provider ?? (await this.dialog.choose("Whose model?", choices, fallback));
    const chosen = offered.find((one) => one === name);
    if (!chosen) throw new SetupError(`"${name}" is not a provider for ${platform.name}.`, suggest(name, offered));
    return chosen;
  }

  async #models(platform: PlatformDescriptor): Promise<SettingsInput["models"]> {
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
      const check = async (): Promise<Finding> => {
        const settings = { provider, model, baseUrl, apiKey: apiKey || undefined };
        const finding = await diagnoseModel(await createModel("main", settings));
        // There is no config yet in which to correct the key.
        return finding.status === "ok"
          ? finding
          : { ...finding, fix: finding.fix.replace("models.main.apiKey", variable) };
      };
      if (!(await this.#accepts(model, check))) continue;
      return { main: { provider, model, baseUrl, apiKey: apiKey ? this.#saveSecret(variable, apiKey) : undefined } };
    }
  }

  async #approvers(platform: PlatformDescriptor): Promise<string[] | undefined> {
    if (!platform.init && !this.flags.approvers) return undefined;
    const idsIn = (text: string) =>
      (text.match(/[^\s,]+/g) ?? []).map((id) => (id.includes(":") ? id : `${platform.name}:${id}`));
    const { kinds, admins } = platform.init?.approvers ?? {};
    const problem = (text: string) => idsIn(text).map(idProblem).find(Boolean);
    const question = `Who may approve? ${kinds} ids, with commas (empty: ${admins})`;
    const text = this.flags.approvers ?? (await this.dialog.text(question, { fallback: "", problem }));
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
