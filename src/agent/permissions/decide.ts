import { oneLine } from "../../base/text.ts";
import type { Act, Decision, Effect } from "./effect.ts";
import { escapeGlob } from "./glob.ts";
import { catches, covers, mightCatch, type Rule, rulesFor } from "./rules.ts";
import type { Gate, PermissionSettings } from "./settings.ts";

const LONGEST_GRANT = 200;

/** An effect with no acts proves nothing, so it counts as one that runs something. */
const actsOf = ({ acts }: Effect): Act[] => (acts.length > 0 ? acts : [{ kind: "run", subject: "" }]);

const filesOf = (acts: Act[]): string[] => acts.flatMap(({ reads = [] }) => reads);

/** Rules on `read_file` hold for every call that shows a file. */
const readRules = (rules: string[]) => rulesFor("read_file", rules, "restrict", [{ kind: "read", isPath: true }]);

/** The first of these deny, ask or gate rules that matches. */
export function caughtBy(rules: string[], tool: string, acts: Act[]): string | undefined {
  const readings = acts.flatMap(({ subject, aliases = [] }) => [subject, ...aliases]);
  const files = filesOf(acts);
  const caught =
    rulesFor(tool, rules, "restrict", acts).find((rule) => catches(rule, readings)) ??
    readRules(rules).find((rule) => catches(rule, files));
  return caught?.written;
}

/** The first of these rules that could match what is not known beforehand. */
const dodgedBy = (rules: string[], tool: string, acts: Act[]): string | undefined =>
  rulesFor(tool, rules, "restrict", acts).find((rule) => acts.some((act) => mightCatch(rule, act)))?.written;

const gateRules = ({ gates = [] }: PermissionSettings): string[] => gates.map(({ rule }) => rule);

/** The gates that match a call, or could. */
export const gatesOver = ({ gates = [] }: PermissionSettings, tool: string, effect: Effect): Gate[] =>
  gates.filter(({ rule }) => caughtBy([rule], tool, actsOf(effect)) ?? dodgedBy([rule], tool, actsOf(effect)));

const needsRule = ({ kind, sandboxed }: Act, { mode }: PermissionSettings) =>
  (kind === "run" && !sandboxed) || (kind === "edit" && mode !== "accept-edits");

const coverOf = (rules: Rule[], act: Act) => rules.find((rule) => covers(rule, act))?.written;

const withObjection = (reason: string, { objection }: Act) => (objection ? `${reason} ${objection}` : reason);

function whyItReads(acts: Act[]): string {
  const presets = [...new Set(acts.flatMap(({ preset }) => preset ?? []))];
  if (presets.length === 0) return "It only reads.";
  return `It only reads, by the ${presets.join(" and ")} ${presets.length > 1 ? "presets" : "preset"}.`;
}

function whyItAsks({ kind, subject }: Act, tool: string, isPart: boolean): string {
  if (kind === "edit") return "It changes a file, and no rule allows that.";
  if (tool !== "shell") return `No rule allows this call of ${tool}.`;
  return `${isPart ? `The part "${oneLine(subject, 80)}"` : "It"} is not provably read-only, and no rule allows it.`;
}

/** The verdict where a person can be asked. */
function attended(settings: PermissionSettings, tool: string, effect: Effect, grants: string[]): Decision {
  const acts = actsOf(effect);
  const denied = caughtBy(settings.deny, tool, acts);
  if (denied) return { verdict: "deny", reason: "A deny rule forbids it.", rule: denied };
  const unproven = acts.find(({ kind }) => kind !== "read");
  if (settings.mode === "read-only" && unproven) {
    return {
      verdict: "deny",
      reason: withObjection("The mode is read-only, and this is not provably read-only.", unproven),
    };
  }

  const gated = caughtBy(gateRules(settings), tool, acts);
  if (gated) return { verdict: "ask", reason: "A gate calls for approval.", rule: gated };
  const asked = caughtBy(settings.ask, tool, acts);
  if (asked) return { verdict: "ask", reason: "An ask rule calls for approval.", rule: asked };
  const dodged = dodgedBy([...settings.deny, ...gateRules(settings), ...settings.ask], tool, acts);
  if (dodged) {
    const reason = "It cannot be told beforehand whether this does what a rule restricts.";
    return { verdict: "ask", reason, rule: dodged };
  }

  if (settings.mode === "bypass") return { verdict: "allow", reason: "The mode is bypass." };
  if (effect.caution) return { verdict: "ask", reason: effect.caution };

  const allowing = rulesFor(tool, [...settings.allow, ...grants], "allow");
  const used = new Set<string>();
  for (const act of acts.filter((act) => needsRule(act, settings))) {
    const rule = coverOf(allowing, act);
    if (!rule) return { verdict: "ask", reason: withObjection(whyItAsks(act, tool, acts.length > 1), act) };
    used.add(rule);
  }
  if (used.size > 0) {
    const granted = [...used].some((rule) => !settings.allow.includes(rule));
    const reason = granted ? "It was allowed for this thread." : "An allow rule covers it.";
    return { verdict: "allow", reason, rule: [...used].join(", ") };
  }
  if (acts.some(({ kind }) => kind === "edit")) return { verdict: "allow", reason: "The mode is accept-edits." };
  if (acts.some(({ sandboxed }) => sandboxed)) return { verdict: "allow", reason: "It works in the sandbox." };
  const notes = acts.some(({ kind }) => kind === "note");
  return { verdict: "allow", reason: notes ? "It writes only to the bot's memory." : whyItReads(acts) };
}

export const asksWithoutGates = (settings: PermissionSettings, tool: string, effect: Effect): boolean =>
  attended({ ...settings, gates: [] }, tool, effect, []).verdict !== "allow";

/** `grants` are the allow rules that people gave this thread. */
export function decide(settings: PermissionSettings, tool: string, effect: Effect, grants: string[]): Decision {
  const decision = attended(settings, tool, effect, grants);
  const { mode } = settings;
  if (decision.verdict !== "ask" || (mode !== "unattended" && mode !== "read-only")) return decision;
  return { ...decision, verdict: "deny", reason: `${decision.reason} The mode is ${mode}, so nobody is asked.` };
}

/** Whether a call touches a file that needs approval to read, whoever asks. */
export const isRestricted = (settings: PermissionSettings, { acts, caution }: Effect): boolean =>
  Boolean(caution) || readRules([...settings.ask, ...gateRules(settings)]).some((rule) => catches(rule, filesOf(acts)));

/** The narrowest rule that would let this call run without a card, if one short rule would. */
export function suggestGrant(settings: PermissionSettings, tool: string, effect: Effect): string | undefined {
  const allowing = rulesFor(tool, settings.allow, "allow");
  const act = actsOf(effect).find((act) => needsRule(act, settings) && !coverOf(allowing, act));
  if (!act || act.noGrant || act.unfinished?.includes("")) return undefined;
  const grant = act.subject.trim() ? `${tool}(${escapeGlob(act.subject)})` : tool;
  if (grant.length > LONGEST_GRANT || /\p{C}/u.test(grant) || (grant === tool && act.subject)) return undefined;
  const verdictWith = (grants: string[]) => decide(settings, tool, effect, grants).verdict;
  return verdictWith([]) === "ask" && verdictWith([grant]) === "allow" ? grant : undefined;
}
