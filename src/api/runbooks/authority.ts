import { isDeepStrictEqual } from "node:util";
import { rulesFor } from "../../agent/permissions/rules.ts";
import type { Deciders } from "../../agent/permissions/settings.ts";
import type { Runbook } from "../../agent/runbooks/definition.ts";
import { platformOf } from "../../base/place.ts";
import { type Policy, policyOf } from "../../channels/policy.ts";
import type { PersonCaller } from "../caller.ts";
import { approvesForBot, lookUpChannelOf } from "../channels.ts";
import type { ApiDeps } from "../deps.ts";
import { Problem } from "../problem.ts";
import { Visibility } from "../visibility.ts";

/*
 * A runbook's steps ask like any call, but its checks run unasked, and its sign-offs are other people's say. So writing
 * one must give a person no more than they could have decided alone, in every channel where it can run.
 */

const checksOf = (runbook: Runbook | undefined): string[] =>
  runbook?.steps.flatMap(({ verify }) => verify.run ?? []) ?? [];

/** A check reads the inputs, so with other inputs it counts as another. */
const hasNewChecks = (before: Runbook | undefined, after: Runbook | undefined): boolean =>
  checksOf(after).some(
    (check) => !checksOf(before).includes(check) || !isDeepStrictEqual(before?.inputs, after?.inputs),
  );

/** What keeps even an approver from running just any command. */
function limitOnCommands({ mode, disable, deny, gates = [] }: Policy): string | undefined {
  if (mode === "read-only" || mode === "unattended") return `the mode is ${mode}`;
  if (disable.includes("shell")) return "shell is disabled";
  const rules = [...deny, ...gates.map(({ rule }) => rule)];
  const [rule] = [
    ...rulesFor("shell", rules, "restrict", [{ kind: "run" }]),
    ...rulesFor("read_file", rules, "restrict", [{ kind: "read", isPath: true }]),
  ];
  return rule && `the rule ${rule.written} holds`;
}

const actsUnasked = ({ mode, allow }: Policy): boolean =>
  mode === "bypass" || mode === "accept-edits" || (mode !== "read-only" && allow.length > 0);

async function mayAskIn({ gateway }: ApiDeps, { caller, maySee }: Visibility, channel: string): Promise<boolean> {
  if (!(await maySee({ channel, privacy: "channel" }))) return false;
  const person = await gateway.pacedAdapterOf(channel).adapter.person(caller.id, channel);
  return gateway.accessTo(channel).mayAsk(person, false);
}

/**
 * A writer must not have a program ask in their place where they may not ask, or may not approve their own call. So they
 * may not write what a token or a trigger can start there.
 */
async function requireNoStandIn(deps: ApiDeps, person: PersonCaller, name: string): Promise<void> {
  const { config } = deps;
  const visibility = new Visibility(deps, person);
  const { api, triggers, tools } = config();
  const ofTokens = Object.values(api?.tokens ?? {}).flatMap(({ channels }) => channels);
  const ofTriggers = Object.values(triggers).flatMap(({ runbook, channel }) => (runbook === name ? channel : []));
  for (const channel of [...ofTokens, ...ofTriggers]) {
    const policy = policyOf(config(), channel);
    if (policy.disable.includes(name)) continue;
    if (actsUnasked(policy) && !(await mayAskIn(deps, visibility, channel))) {
      const where = "in a channel where you may not ask, and where some calls need no card";
      throw new Problem(403, `A token or a trigger can start ${name} ${where}. Have an operator edit the file.`);
    }
    const offered = Object.entries(tools).flatMap(([tool, deciders]) =>
      policy.disable.includes(tool) ? [] : deciders,
    );
    const all: Deciders[] = [policy, ...(policy.gates ?? []), ...offered];
    if (all.every(({ approvals = 1, selfApproval }) => approvals === 1 && selfApproval !== false)) continue;
    const why =
      "in a channel where some calls need somebody besides their requester, so you could approve your own steps";
    throw new Problem(403, `A token or a trigger can start ${name} ${why}. Have an operator edit the file.`);
  }
}

export async function requireApprover(deps: ApiDeps, person: PersonCaller): Promise<void> {
  if (!(await approvesForBot(deps, new Visibility(deps, person))))
    throw new Problem(403, "Only an approver of the whole bot, as under `defaults.approvers`, may do this.");
}

export interface Change {
  name: string;
  /** "unreadable": the file is there, but is no valid runbook. */
  before: Runbook | "unreadable" | undefined;
  after: Runbook | undefined;
}

/** Throws a Problem unless this approver of the whole bot may make the change. */
export async function requireAuthority(deps: ApiDeps, person: PersonCaller, { name, before, after }: Change) {
  const { gateway, config } = deps;
  if (after) await requireNoStandIn(deps, person, name);
  const old = before === "unreadable" ? undefined : before;
  const signOffs: Deciders[] =
    before === "unreadable"
      ? [{}]
      : (old?.steps.flatMap(({ signOff }) => (signOff === true ? {} : signOff || [])) ?? []);
  const addsChecks = hasNewChecks(old, after);
  if (!addsChecks && !signOffs.length) return;

  const home = await lookUpChannelOf(deps, new Visibility(deps, person));
  async function isAmong(approvers: string[] | undefined, channel = home): Promise<boolean> {
    if (approvers?.includes(person.id)) return true;
    return channel !== undefined && gateway.accessTo(channel).isApproverOfBot(person.id, approvers);
  }
  async function whyNotAlone(policy: Policy, deciders: Deciders, channel?: string): Promise<string | undefined> {
    if (Math.max(policy.approvals, deciders.approvals ?? 1) > 1) return "it takes more than one approver";
    if (policy.selfApproval === false || deciders.selfApproval === false) return "nobody approves their own request";
    const isOurs = channel === undefined || platformOf(channel) === platformOf(person.id);
    return isOurs && (await isAmong(deciders.approvers ?? policy.approvers, channel))
      ? undefined
      : "others decide that";
  }

  // Without a channel, it is the policy of all those that the config does not name.
  for (const channel of [undefined, ...Object.keys(config().channels)]) {
    const policy = policyOf(config(), channel ?? "");
    if (policy.disable.includes(name)) continue;
    const where = channel ? "in a channel where this runbook can run" : "under `defaults`";
    const why = addsChecks && (limitOnCommands(policy) ?? (await whyNotAlone(policy, {}, channel)));
    if (why) {
      const fix = "Make the command a step with `tool: shell`, which asks, or have an operator edit the file.";
      throw new Problem(403, `A check (verify.run) runs unasked, and ${where} ${why}. ${fix}`);
    }
    for (const signOff of signOffs) {
      const reason = await whyNotAlone(policy, signOff, channel);
      if (!reason) continue;
      const has = old ? "has a sign-off" : "cannot be read, so it may have a sign-off";
      throw new Problem(403, `${name} ${has}, and ${where} ${reason}. Have an operator edit the file.`);
    }
  }
}
