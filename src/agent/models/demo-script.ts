import { SUBMIT } from "../log/fold-turns.ts";
import { type DemoRequest, requestIn } from "./demo-request.ts";
import { STORIES } from "./demo-stories.ts";
import { ABOUT, CONNECT } from "./demo-texts.ts";
import type { ModelRequest } from "./model.ts";
import type { ScriptedTurn } from "./scripted.ts";

const TRY = `Try one of these:\n\n${STORIES.map(({ starter }) => `- ${starter}`).join("\n")}`;
const FINISHED = { text: `That is finished, so there is nothing to go on with. ${TRY}` };

/** A text that was stopped goes on from the start of its section, since it may have broken off inside a table. */
function restOf(text: string, said: string): ScriptedTurn {
  if (said.endsWith(text.slice(text.lastIndexOf("\n")))) return FINISHED;
  const section = text.match(/^### .*\n/gm)?.findLast((heading) => said.includes(heading));
  return { text: section ? text.slice(text.indexOf(section)) : text, paceMs: 45 };
}

/** Replays the story over the results that have come in. */
function nextTurn({ starter: { tell, plan }, outcomes, said, planning, resumed }: DemoRequest): ScriptedTurn {
  if (planning) return { text: plan.map((step, index) => `${index + 1}. ${step}`).join("\n") };
  if (typeof tell === "string") return restOf(tell, said);
  const story = tell();
  let step = story.next();
  for (const outcome of outcomes) if (!step.done) step = story.next(outcome);
  if (!step.done) return step.value;
  return resumed && said.endsWith(step.value) ? FINISHED : { text: step.value };
}

export function demoTurn({ messages, tools }: ModelRequest): ScriptedTurn {
  if (tools.some((tool) => tool.name === SUBMIT && JSON.stringify(tool).includes('"verdict"'))) {
    const args = { verdict: "impossible", reasons: "The demo is a script, and cannot review work." };
    return { calls: [{ name: SUBMIT, args }] };
  }
  const request = requestIn(messages);
  if (!request) return { text: `${ABOUT} ${TRY}\n\n${CONNECT}` };

  const notice = messages.some(({ role }) => role === "assistant")
    ? ""
    : "_Scripted demo model; the tools are real._\n\n";
  const turn = nextTurn(request);
  const missing = turn.calls?.find(({ name }) => !tools.some((tool) => tool.name === name));
  if (missing) return { text: `${notice}My script needs the \`${missing.name}\` tool, which I do not have here.` };
  return { ...turn, text: notice + turn.text };
}
