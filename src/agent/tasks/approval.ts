import type { Event } from "../log/events.ts";
import { type Call, type CardOf, isKind } from "../log/state.ts";
import { quorumFor } from "../log/votes.ts";
import { suggestGrant } from "../permissions/decide.ts";
import { isFreezable, refusalBy } from "../permissions/freeze.ts";
import { countsRequester, isPlain, type Requirement } from "../permissions/requirements.ts";
import { type AgentSetup, otherApproversOf, type TaskContext } from "../runtime.ts";
import type { Inspection } from "./inspect.ts";

type CallSettings = Pick<Inspection, "tool" | "settings">;

/** Whether the settings that decide what a call does are still those that this card was opened under. */
function hasSameSettings(setup: AgentSetup, { request, run }: CardOf<"approval">, now: CallSettings): boolean {
  if (request.settings !== undefined) return request.settings === now.settings;
  // A card of format 1 has no digest, so only the version of the whole config can tell.
  return now.tool.settings === undefined || run.config === setup.versions.config;
}

export const settingsChanged = ({ setup }: TaskContext, { approval }: Call, now: CallSettings): boolean =>
  approval !== undefined && !hasSameSettings(setup, approval, now);

/** A grant lets anyone in the thread run the call, so it stands in only for one approval that the requester could give. */
export const isGrantable = (requirements: Requirement[]): boolean =>
  isPlain(requirements) && requirements.every(countsRequester);

/** The rules from "Allow for this thread" that were given under the settings that hold now. */
export const grantsUnder = ({ setup, journal: { state } }: TaskContext, now: CallSettings): string[] =>
  state.grants.filter((rule) =>
    [...state.cards.values()].some(
      (card) => card.settlement?.granted === rule && isKind(card, "approval") && hasSameSettings(setup, card, now),
    ),
  );

const ASKED_AGAIN =
  "It asks again, because its command, environment, workspace, sandbox or server changed after the last card.";

const linesIn = (value: unknown): string[] => {
  if (typeof value === "string") return value.split(/\r?\n/);
  return typeof value === "object" && value ? Object.values(value).flatMap(linesIn) : [];
};

/**
 * Arguments are redacted before they get here. Beside other text they can still take a secret's shape, as between the
 * first and last line of a private key, and would then be missing from the card.
 */
function hidesArguments({ redactor }: TaskContext, call: Call, code: string): boolean {
  const shown = redactor.text(code);
  return shown !== code && linesIn(call.args).some((line) => !shown.includes(line) && code.includes(line));
}

/** The card for a call that must ask. */
export async function cardFor(context: TaskContext, call: Call, inspection: Inspection): Promise<Event> {
  const { tool, input, toolContext, effect, decision, requirements, settings } = inspection;
  // The fingerprint comes first, so that a change made while the preview is drawn counts as a change.
  const fingerprint = await tool.fingerprint?.(input, toolContext);
  const preview = (await tool.preview?.(input, toolContext)) ?? {
    title: `Call ${tool.name}`,
    code: JSON.stringify(input, null, 2),
    language: "json",
  };
  if (hidesArguments(context, call, preview.code)) {
    throw new Error("Not run: part of it looks like a secret, so a card could not show all that it would do.");
  }
  // A dry run may have taken minutes, and only the cards that are open when a freeze begins are told of it.
  const freezable = isFreezable(tool, effect);
  const freeze = freezable && (await context.freeze());
  if (freeze) throw new Error(`Not run: ${refusalBy(freeze, context.journal.state.timezone).reason}`);
  const grantable = isGrantable(requirements) && !call.frame.fixed;
  const grant = grantable ? suggestGrant(context.setup.policy, tool.name, effect) : undefined;
  const expiresAt = Date.now() + context.run.approvalSettings.approvalTimeout;
  const reason = decision.rule ? `${decision.reason} The rule is ${decision.rule}.` : decision.reason;
  return {
    type: "request.opened",
    request: {
      kind: "approval",
      call: call.id,
      preview,
      reason: settingsChanged(context, call, inspection) ? ASKED_AGAIN : reason,
      ...quorumFor(otherApproversOf(context, context.run), requirements),
      fingerprint,
      settings,
      grant,
      freezable: freezable || undefined,
      expiresAt,
    },
  };
}
