import { Cron } from "croner";
import { configuredPlatforms, PLATFORMS, platformNamed } from "../adapters/platforms.ts";
import { isRealtime } from "../agent/models/choices.ts";
import { BUILT_IN_TOOLS, RESERVED_TOOLS } from "../agent/tools/builtin.ts";
import { messageOf } from "../base/errors.ts";
import type { Mistake } from "../base/issues.ts";
import { platformOf } from "../base/place.ts";
import { closest, suggest } from "../base/suggest.ts";
import type { PolicySettings } from "../channels/settings.ts";
import { isRemote } from "../workspace/settings.ts";
import { decidersIn, headCount, tooFew } from "./deciders.ts";
import { idProblem } from "./ids.ts";
import { isStandIn } from "./roles.ts";
import type { Config } from "./schema.ts";

type Path = PropertyKey[];

/** What other agents call these tools, in rules that people bring along. */
const ELSEWHERE = new Map(
  Object.entries({ bash: "shell", Bash: "shell", Read: "read_file", Write: "write_file", Edit: "edit_file" }),
);

const policiesOf = ({ defaults, channels }: Config): { path: Path; policy: PolicySettings; platform?: string }[] => [
  { path: ["defaults"], policy: defaults },
  ...Object.entries(channels).map(([id, policy]) => ({ path: ["channels", id], policy, platform: platformOf(id) })),
];

function* modelNames(config: Config): Generator<Mistake> {
  const known = Object.keys(config.models);
  // A process that calls no model, such as a gateway, may have none.
  if (known.length === 0) return;
  function* check(path: Path, name: string | undefined): Generator<Mistake> {
    if (name === undefined) return;
    const entry = known.includes(name) ? config.models[name] : undefined;
    if (!entry) yield { path, message: `No entry of \`models\` is named "${name}". ${suggest(name, known)}` };
    else if (path.at(-1) === "voice" && !isRealtime(entry)) {
      const fix = "Name one such as gpt-realtime, or add `realtime: true` to its entry if it is one.";
      yield { path, message: `"${name}" is not a realtime model. ${fix}` };
    } else if (path.at(-1) !== "voice" && isRealtime(entry)) {
      yield { path, message: `"${name}" is a realtime model, which only \`voice\` can name. Name another here.` };
    }
  }
  for (const { path, policy } of policiesOf(config)) {
    yield* check([...path, "model"], policy.model);
    for (const name of policy.models ?? []) yield* check([...path, "models"], name);
    yield* check([...path, "transcription"], policy.transcription);
    yield* check([...path, "voice"], policy.voice);
    yield* check([...path, "router", "model"], policy.router?.model);
    for (const [at, name] of policy.router?.among.entries() ?? []) yield* check([...path, "router", "among", at], name);
  }
  for (const [name, { model }] of Object.entries(config.agents)) yield* check(["agents", name, "model"], model);
  for (const [name, model] of Object.entries(config.models)) {
    const path = ["models", name, "fallback"];
    for (const fallback of [model.fallback ?? []].flat()) {
      if (fallback === name) yield { path, message: "A model cannot be its own fallback. Name another." };
      yield* check(path, fallback);
    }
  }
}

function* sandboxedRemotes(config: Config): Generator<Mistake> {
  for (const { path, policy } of policiesOf(config)) {
    const { remote, sandbox } = { ...config.defaults, ...policy };
    if (!isRemote(remote) || sandbox !== "bubblewrap" || !(policy.remote ?? policy.sandbox)) continue;
    const message = "bubblewrap confines only commands on the bot's own machine. Set `sandbox: none` beside `remote`.";
    yield { path: [...path, policy.remote ? "remote" : "sandbox"], message };
  }
}

function* toolNames(config: Config): Generator<Mistake> {
  // Tools, MCP servers and agents share one namespace, since `disable` and the rules name them alike.
  const owners = new Map(RESERVED_TOOLS.map((name) => [name, "a built-in tool"]));
  for (const section of ["tools", "mcp", "agents"] as const) {
    for (const name of Object.keys(config[section])) {
      const owner = owners.get(name);
      if (owner) yield { path: [section, name], message: `This is the name of ${owner}. Choose another.` };
      else owners.set(name, `an entry of \`${section}\``);
    }
  }
  const known = [...BUILT_IN_TOOLS, ...owners.keys()];
  // A misspelt deny rule would protect nothing. Names unlike any known one may be an embedding program's tools.
  function* check(path: Path, rules: string[] = []): Generator<Mistake> {
    for (const [at, rule] of rules.entries()) {
      const name = rule.replace(/\(.*/s, "").trim();
      if (known.includes(name) || /__|\*/.test(name)) continue;
      const likely = ELSEWHERE.get(name) ?? closest(name, known, 1);
      if (likely) yield { path: [...path, at], message: `No tool is named "${name}". Did you mean "${likely}"?` };
    }
  }
  for (const { path, policy } of policiesOf(config)) {
    for (const list of ["allow", "ask", "deny"] as const) yield* check([...path, list], policy[list]);
    yield* check(
      [...path, "gates"],
      policy.gates?.map(({ rule }) => rule),
    );
  }
  for (const [name, { tools }] of Object.entries(config.agents)) yield* check(["agents", name, "tools"], tools);
}

/** `fixed` holds the ids of this kind on platforms that have no others, such as the local chat's people. */
function* checkId(path: Path, id: string, fixed: string[], platforms: string[]): Generator<Mistake> {
  const platform = platformOf(id);
  const known = fixed.filter((one) => platformOf(one) === platform);
  if (known.length > 0 && !known.includes(id)) yield { path, message: `There is no "${id}". ${suggest(id, known)}` };
  // The ids of an embedding program's adapter may have any form.
  const isEmbedded = platforms.includes(platform) && !platformNamed(platform);
  const message = isEmbedded ? undefined : idProblem(id);
  if (message) yield { path, message };
}

const FIXED_PEOPLE = PLATFORMS.flatMap(({ ids }) => ids.people?.map(({ id }) => id) ?? []);

const fixedChannels = (config: Config): string[] => [
  "terminal:local",
  "eval:local",
  ...configuredPlatforms(config).flatMap(({ platform, section }) => platform.ids.channels?.(section) ?? []),
];

function* ids(config: Config, platforms: string[]): Generator<Mistake> {
  for (const { path, deciders } of decidersIn(config)) {
    for (const [at, id] of deciders.approvers?.entries() ?? [])
      yield* checkId([...path, "approvers", at], id, FIXED_PEOPLE, platforms);
  }
  for (const id of Object.keys(config.channels)) yield* checkId(["channels", id], id, fixedChannels(config), platforms);
  for (const { path, policy } of policiesOf(config)) {
    for (const [at, id] of policy.reads?.entries() ?? [])
      yield* checkId([...path, "reads", at], id, fixedChannels(config), platforms);
    for (const list of ["users", "approvers", "notify"] as const) {
      for (const [at, id] of policy[list]?.entries() ?? [])
        yield* checkId([...path, list, at], id, FIXED_PEOPLE, platforms);
    }
  }
}

function* approvalChannels(config: Config, platforms: string[]): Generator<Mistake> {
  for (const { path: owner, policy, platform } of policiesOf(config)) {
    const { approvalChannel: id } = policy;
    if (id === undefined) continue;
    const path = [...owner, "approvalChannel"];
    if (platform && platform !== platformOf(id)) {
      const message = `"${id}" is on another platform, where one person could vote a second time. Use a channel on ${platform}.`;
      yield { path, message };
    } else if (!platform && !platforms.includes(platformOf(id))) {
      yield { path, message: `"${platformOf(id)}" is not configured. Add it, or use a channel of one that is.` };
    } else {
      yield* checkId(path, id, fixedChannels(config), platforms);
    }
  }
}

function* quorums(config: Config): Generator<Mistake> {
  let most = 0;
  for (const { path, policy, platform } of policiesOf(config)) {
    const { approvals = 1, approvers } = { ...config.defaults, ...policy };
    const people = headCount(approvers, platform);
    most = Math.max(most, people);
    if (approvals <= people || !(policy.approvals || policy.approvers)) continue;
    yield tooFew([...path, policy.approvals ? "approvals" : "approvers"], approvals, people);
  }
  for (const { path, deciders } of decidersIn(config)) {
    const { approvals = 1, approvers } = deciders;
    const people = approvers ? headCount(approvers) : most;
    if (approvals > people) yield tooFew([...path, "approvals"], approvals, people);
  }
}

function cronProblem(pattern: string): string | undefined {
  try {
    return new Cron(pattern).nextRun() ? undefined : "it never comes due";
  } catch (error) {
    return messageOf(error).replace(/^CronPattern: |\.$/g, "");
  }
}

function senderProblem(from: string, channel: string, taken: string | undefined): string | undefined {
  const platform = platformNamed(platformOf(channel));
  if (platformOf(from) !== platformOf(channel)) return "`from` and `channel` must be on one platform.";
  if (taken) return `The trigger ${taken} already takes that bot's messages in that channel. Keep one of the two.`;
  return (
    platform &&
    (platform.ids.botProblem ? platform.ids.botProblem(from) : `${platform.title} has no other bots. Use \`webhook\`.`)
  );
}

function* triggers(config: Config, platforms: string[]): Generator<Mistake> {
  const watched = new Map<string, string>();
  for (const [name, { channel, cron, from }] of Object.entries(config.triggers)) {
    if (from) {
      const message = senderProblem(from, channel, watched.get(`${from} ${channel}`));
      if (message) yield { path: ["triggers", name, "from"], message };
      watched.set(`${from} ${channel}`, name);
    }
    const path = ["triggers", name, "channel"];
    if (platforms.includes(platformOf(channel))) yield* checkId(path, channel, fixedChannels(config), platforms);
    else
      yield { path, message: `"${platformOf(channel)}" is not configured. Add it, or use a channel of one that is.` };
    const problem = cron && cronProblem(cron);
    if (problem) {
      yield { path: ["triggers", name, "cron"], message: `Not a schedule (${problem}). Write it like "0 9 * * 1-5".` };
    }
  }
}

function* api(config: Config, platforms: string[]): Generator<Mistake> {
  const { tokens = {}, people = {}, a2a } = config.api ?? {};
  function* check(path: Path, id: string, fixed: string[]): Generator<Mistake> {
    if (platforms.includes(platformOf(id))) yield* checkId(["api", ...path], id, fixed, platforms);
    else
      yield {
        path: ["api", ...path],
        message: `"${platformOf(id)}" is not configured. Add it, or use an id of one that is.`,
      };
  }
  const owners = new Map<string, string>();
  for (const [name, { token, channels }] of Object.entries(tokens)) {
    for (const [at, id] of channels.entries())
      yield* check(["tokens", name, "channels", at], id, fixedChannels(config));
    if (owners.has(token) && !isStandIn(token))
      yield { path: ["api", "tokens", name], message: `${owners.get(token)} has the same token. Give each its own.` };
    owners.set(token, name);
  }
  for (const [account, id] of Object.entries(people)) yield* check(["people", account], id, FIXED_PEOPLE);
  if (a2a) yield* check(["a2a", "channel"], a2a.channel, fixedChannels(config));
}

/** The mistakes that show only when keys are read together. */
export const crossCheck = (config: Config, platforms: string[]): Mistake[] => [
  ...modelNames(config),
  ...sandboxedRemotes(config),
  ...toolNames(config),
  ...ids(config, platforms),
  ...approvalChannels(config, platforms),
  ...quorums(config),
  ...triggers(config, platforms),
  ...api(config, platforms),
];
