import { plural, tail } from "../../base/text.ts";
import { CONNECT, GUIDE } from "./demo-texts.ts";
import type { ScriptedTurn } from "./scripted.ts";

export interface Outcome {
  output: string;
  failed: boolean;
}

/** Yields each turn that calls a tool, is given that call's real outcome, and returns its last words. */
type Story = Generator<ScriptedTurn, string, Outcome>;

const LOG = "logs/checkout.log";
const SERVICE = "service/checkout.mjs";
const TEST = "node --test service/checkout.test.mjs";
const LOOKUP = "  const coupon = COUPONS.get(order.coupon);\n";
const GUARD = "  if (!coupon) return subtotal;\n";
const NEXT = ["Propose a fix", "Run the test first", "Leave it for now"];
const NO = /\b(no|nope|not|don['’]?t|never|leave|later|nothing|stop|cancel)\b/i;
const YES =
  /^\W*(please\W+)?(y|yes|yeah|yep|ok|okay|sure|continue|go (on|ahead)|carry on|keep going|resume|proceed|do it|try again|retry)\b/i;
/** Ways to say yes whose words, taken singly, say no or name a story. */
const YES_IDIOMS =
  /\b((I )?(don['’]?t see )?why not|(no|not an?) (problem|prob|worries|objection|doubt)s?|(I )?don['’]?t mind|(it )?can['’]?t hurt)\b/gi;
export const withPlainYes = (text: string): string => text.replace(YES_IDIOMS, "yes");
export const saysYes = (text: string): boolean => YES.test(text) && !NO.test(text);
export const OFFER_TO_FIX = "Ask me to **fix the bug**, and I will propose a change.";

const call = (text: string, name: string, args: unknown): ScriptedTurn => ({ text, calls: [{ name, args }] });
const quoted = ({ output }: Outcome): string =>
  `\n\n\`\`\`\n${tail(output.trim(), 600).replaceAll("```", "'''")}\n\`\`\``;

function* investigate(): Story {
  const log = yield call("I'll start with the log.", "read_file", { path: LOG });
  if (log.failed) return `I could not read \`${LOG}\`.${quoted(log)}`;
  const requests = log.output.split("\n").filter((line) => line.includes("POST /checkout"));
  const failures = requests.filter((line) => line.includes(" ERROR "));
  if (!failures.length || !failures.every((line) => line.includes("AUTUMN20"))) {
    return `The log shows ${plural(failures.length, "failed request")}. It is no longer the sample that my script can explain.`;
  }
  const findings = [
    `**${failures.length} of ${requests.length} checkouts failed**, all with the coupon \`AUTUMN20\`.`,
    "| Time | What happened |\n| --- | --- |\n| 09:00 | v2.14.0 retires that coupon |\n| 09:01 | First `TypeError` in `total()` |\n| 09:04 | The alert fires |",
    "It looks as if the code takes every coupon to exist.",
  ];
  return yield* askWhatNext(findings.join("\n\n"));
}

/** The answer may be one of the options, or typed. */
function* askWhatNext(lead: string): Story {
  const answer = yield call(lead, "ask_user", { question: "What should I do next?", options: NEXT });
  if (answer.failed) return "I got no answer, so I have changed nothing.";
  const wish = withPlainYes(answer.output.replace(/^.*? answered: /, ""));
  if (NO.test(wish)) return "All right. I have changed nothing.";
  const named = storyFor(wish, [FIX, RUN_TESTS]);
  if (named === RUN_TESTS) return yield* runTest("Let's see what the test says.");
  if (named === FIX || saysYes(wish)) return yield* fix();
  return yield* askWhatNext("My script knows only these three options.");
}

function* fix(): Story {
  const source = yield call("Let me look at the code.", "read_file", { path: SERVICE });
  if (source.failed) return `I could not read \`${SERVICE}\`.${quoted(source)}`;
  if (source.output.includes(GUARD)) return yield* runTest("The fix is already in place. The test will confirm it.");
  if (!source.output.includes(LOOKUP)) return `\`${SERVICE}\` has changed, and my scripted fix no longer fits it.`;
  const edit = yield call(
    "`COUPONS.get` finds nothing for a retired coupon, and the next line reads `.percent` from that. One line fixes it.",
    "edit_file",
    { path: SERVICE, old_text: LOOKUP, new_text: LOOKUP + GUARD },
  );
  if (edit.failed) return `The edit did not go through, so I am stopping here.${quoted(edit)}`;
  return yield* runTest("The edit is in. Now the test.");
}

function* runTest(lead = "I'll run the service's tests."): Story {
  const run = yield call(lead, "shell", { command: TEST });
  const [, passed, failed] = /\bpass (\d+)\s+\S+ fail (\d+)/.exec(run.output) ?? [];
  if (!passed) return `I have no test result.${quoted(run)}`;
  if (failed === "0")
    return `✓ **All ${passed} tests pass.** Type \`/cost\` to see what this would have cost.\n\n${CONNECT}`;
  return `✗ **${failed} failed, ${passed} passed.** ${OFFER_TO_FIX}`;
}

export interface Starter {
  starter: string;
  cue: RegExp;
  tell: (() => Story) | string;
  /** The steps that it offers for /plan. */
  plan: string[];
}

const INVESTIGATE: Starter = {
  starter: "Why is checkout failing? Read the log.",
  cue: /\b(why|logs?|failing|errors?|investigate)\b/i,
  tell: investigate,
  plan: [`Read \`${LOG}\`.`, "Say what the failed requests share.", "Ask what to do about it."],
};

export const FIX: Starter = {
  starter: "Fix the coupon bug.",
  cue: /\b(fix|bug|patch|diff|edit)\b/i,
  tell: fix,
  plan: [
    `Read \`${SERVICE}\`.`,
    "Make `total()` ignore a coupon that does not exist, unless it does so already.",
    `Run \`${TEST}\`.`,
  ],
};

const RUN_TESTS: Starter = {
  starter: "Run the tests.",
  cue: /\btests?\b/i,
  tell: () => runTest(),
  plan: [`Run \`${TEST}\`.`, "Report the result."],
};

const WRITE_GUIDE: Starter = {
  starter: "Write a long on-call guide, so I can stop it.",
  cue: /\b(long|guide|essay)\b/i,
  tell: GUIDE,
  plan: ["Write the guide in this thread, from taking the page to handing over."],
};

export const STORIES = [INVESTIGATE, FIX, RUN_TESTS, WRITE_GUIDE];

/** The story whose cue comes first in the text. */
export function storyFor(text: string, among = STORIES): Starter | undefined {
  const cued = among.filter(({ cue }) => cue.test(text));
  return cued.sort((one, other) => text.search(one.cue) - text.search(other.cue))[0];
}
