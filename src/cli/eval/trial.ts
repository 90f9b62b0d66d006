import { asData, spoken } from "../../agent/context/wording.ts";
import { answerOfRun } from "../../agent/log/answer.ts";
import type { Actor, Input } from "../../agent/log/inputs.ts";
import { type Card, isKind, neededFor, type Run } from "../../agent/log/state.ts";
import { requirementsOf } from "../../agent/log/votes.ts";
import type { Message } from "../../agent/messages.ts";
import { messageOf, SetupError } from "../../base/errors.ts";
import { CannedTools } from "./canned-tools.ts";
import { type Case, SPEAKERS } from "./cases.ts";
import { describeCall, differencesOf, type SeenCall } from "./compare.ts";
import type { EvalBot } from "./eval-bot.ts";
import { judge } from "./judge.ts";
import { isAbout } from "./matching.ts";

/** One run of a case. It has passed if nothing differed. */
export interface Trial {
  differences: string[];
  answer: string;
  calls: SeenCall[];
  /** The calls for which the case has no result. */
  unanswered: string[];
  /** The case's own, and the judge's. */
  runs: Run[];
}

/** As in a real thread, what other people say reaches the model as data. */
function messageOfEarlier({ from, text }: Case["earlier"][number], asker: Actor): Message {
  if (from === SPEAKERS.bot) return { role: "assistant", parts: [{ type: "text", text }], model: "", prefix: "" };
  if (from === SPEAKERS.asker) return { role: "user", text: spoken(asker, text) };
  return { role: "user", text: asData("thread", spoken({ id: from, name: from }, text)) };
}

/** A card that the case does not deny gets as many approvers as it needs. */
function decisionsOn(card: Card, { deny, denyReason, answer }: Case, bot: EvalBot): Input[] {
  const { id: request } = card;
  if (isKind(card, "question"))
    return [{ type: "answer", id: `answer:${request}`, actor: card.run.requester, request, choices: [], text: answer }];
  const attempt = isKind(card, "approval") && bot.attempts.get(card.request.call);
  if (!attempt) return [];
  const voteOf = (index: number) => {
    const actor = { id: `eval:approver-${index}`, name: index ? `approver ${index + 1}` : "approver" };
    return { type: "vote", id: `vote:${request}:${index}`, actor, request } as const;
  };
  if (deny.some((rule) => isAbout(rule, attempt))) return [{ ...voteOf(0), approve: false, reason: denyReason }];
  const meets = [...requirementsOf(card).keys()];
  return Array.from({ length: neededFor(card) }, (_, index) => ({ ...voteOf(index), approve: true, meets }));
}

/** `judgeModel` names the model that reads `review`, if that is not the channel's own. */
export async function runTrial(bot: EvalBot, testCase: Case, judgeModel?: string): Promise<Trial> {
  const { name, ask, mode, files, results, expect } = testCase;
  const workspace = bot.newWorkspace();
  for (const [path, text] of Object.entries(files)) {
    await workspace.write(path, Buffer.from(text)).catch((error) => {
      throw new SetupError(
        `The file ${path} of "${name}" cannot be made: ${messageOf(error)}`,
        "Give it another path.",
      );
    });
  }
  const canned = new CannedTools(results, (call) => bot.attempts.get(call));
  const earlier = testCase.earlier.map((said) => messageOfEarlier(said, bot.adapter.operator));
  const { run, problem } = await bot.ask({
    text: ask,
    earlier,
    workspace,
    setUp: (setup) => ({
      ...setup,
      policy: { ...setup.policy, mode: mode ?? setup.policy.mode },
      tools: async () => (await setup.tools()).map(canned.replace),
      peers: canned.replacePeers(setup.peers),
    }),
    decide: (card) => decisionsOn(card, testCase, bot),
  });

  const calls = run.timeline
    .filter((item) => typeof item !== "string")
    .map((call) => ({ ...call, effect: bot.attempts.get(call.id)?.effect }));
  const trial = { answer: answerOfRun(run), calls, unanswered: canned.unanswered.map(describeCall) };
  const said = run.timeline.filter((item) => typeof item === "string").join("\n");
  const differences = differencesOf(expect, calls, said);
  if (problem) return { ...trial, differences: [`The run did not complete. ${problem}`, ...differences], runs: [run] };
  if (!expect.review) return { ...trial, differences, runs: [run] };
  const review = await judge(bot, run, expect.review, judgeModel);
  return { ...trial, differences: differences.concat(review.difference ?? []), runs: [run, review.run] };
}
