import { plural, tail } from "../../base/text.ts";
import { SUBMIT } from "../log/fold-turns.ts";
import type { Message } from "../messages.ts";
import { ABOUT, CONNECT, GUIDE } from "./demo-texts.ts";
import type { ModelRequest } from "./model.ts";
import type { ScriptedTurn } from "./scripted.ts";

interface Outcome {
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
const NEXT = { fix: "Propose a fix", test: "Run the test first", leave: "Leave it for now" };

const call = (text: string, name: string, args: unknown): ScriptedTurn => ({ text, calls: [{ name, args }] });
const withoutData = (text: string): string => text.replace(/<(data\d*)\b[^>]*>.*?<\/\1>/gs, "");
const unwrapped = (output: string): string => output.replace(/^<(data\d*)\b[^>]*>\n(.*)\n<\/\1>/s, "$2");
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
  const answer = yield call(findings.join("\n\n"), "ask_user", {
    question: "What should I do next?",
    options: Object.values(NEXT),
  });
  if (answer.failed) return "I got no answer, so I have changed nothing.";
  if (answer.output.includes(NEXT.leave)) return "All right. I have changed nothing.";
  if (answer.output.includes(NEXT.test)) return yield* runTest("Let's see what the test says.");
  if (answer.output.includes(NEXT.fix)) return yield* fix();
  return "My script knows only the three options, so I have changed nothing.";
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
  return `✗ **${failed} failed, ${passed} passed.** Ask me to **fix the bug**, and I will propose a change.`;
}

interface Starter {
  starter: string;
  cue: RegExp;
  tell: (() => Story) | string;
}

export const STORIES: Starter[] = [
  {
    starter: "Why is checkout failing? Read the log.",
    cue: /\b(why|logs?|failing|errors?|investigate)\b/i,
    tell: investigate,
  },
  { starter: "Fix the coupon bug.", cue: /\b(fix|bug|patch|diff|edit)\b/i, tell: fix },
  { starter: "Run the tests.", cue: /\btests?\b/i, tell: () => runTest() },
  { starter: "Write a long on-call guide, so I can stop it.", cue: /\b(long|guide|essay)\b/i, tell: GUIDE },
];

/** The story whose cue comes first in the text. */
function storyFor(text: string): Starter | undefined {
  const said = withoutData(text)
    .replace(/^\[.*\]$/gm, "")
    .replace(/^[^:\n]*: /gm, "");
  const cued = STORIES.filter(({ cue }) => cue.test(said));
  return cued.sort((one, other) => said.search(one.cue) - said.search(other.cue))[0];
}

const outcomesIn = (messages: readonly Message[]): Outcome[] =>
  messages
    .flatMap((message) => (message.role === "tool" ? message.results : []))
    .map(({ output, failed }) => ({ output: unwrapped(output), failed }));

/** It keeps no state: each turn replays the story over the results that have come in since the request. */
export function demoTurn({ messages, tools }: ModelRequest): ScriptedTurn {
  if (tools.some((tool) => tool.name === SUBMIT && JSON.stringify(tool).includes('"verdict"'))) {
    return call("", SUBMIT, { verdict: "impossible", reasons: "The demo is a script, and cannot review work." });
  }
  const asked = messages.findLastIndex(({ role }) => role === "user");
  const request = messages[asked];
  const tell = request?.role === "user" && storyFor(request.text)?.tell;
  if (!tell) {
    return {
      text: `${ABOUT} Try one of these:\n\n${STORIES.map(({ starter }) => `- ${starter}`).join("\n")}\n\n${CONNECT}`,
    };
  }
  const notice = messages.some(({ role }) => role === "assistant")
    ? ""
    : "_Scripted demo model; the tools are real._\n\n";
  if (typeof tell === "string") return { text: notice + tell, paceMs: 45 };

  const story = tell();
  let step = story.next();
  for (const outcome of outcomesIn(messages.slice(asked))) if (!step.done) step = story.next(outcome);
  if (step.done) return { text: step.value };
  const missing = step.value.calls?.find(({ name }) => !tools.some((tool) => tool.name === name));
  if (missing) return { text: `${notice}My script needs the \`${missing.name}\` tool, which I do not have here.` };
  return { ...step.value, text: notice + step.value.text };
}
