import { clip } from "../../base/text.ts";
import { requestOf } from "../context/thread-context.ts";
import { asData, LEFT_OUT } from "../context/wording.ts";
import type { Message } from "../messages.ts";
import { resultOf } from "./fold-turns.ts";
import { type Call, type Conversation, isOpen, newConversation, ROOT, type Run, type State } from "./state.ts";

const LONGEST_QUESTION = 2000;
const LONGEST_ANSWER = 4000;
const MOST_NOTES = 20;

function standIn({ wireId, name, approval, startedAt }: Call) {
  const state = isOpen(approval) ? "waits for approval" : startedAt === undefined ? "has not started" : "is under way";
  return { id: wireId, name, output: `No result yet: this call ${state}.`, failed: false };
}

/** A copy of the thread's conversation. Providers refuse a call without a result, so each open call gets a stand-in. */
export function snapshotOf({ conversation, active }: State): Conversation {
  const messages: Message[] = [...conversation.messages];
  const batch = active?.frames.get(ROOT)?.batch ?? [];
  if (batch.some(({ result }) => !result))
    messages.push({ role: "tool", results: batch.map((call) => resultOf(call)[0] ?? standIn(call)) });
  if (active?.sideNotes.length) messages.push({ role: "user", text: asData("thread", active.sideNotes.join("\n")) });
  const { compactions, measured, loadedTools } = conversation;
  return { ...newConversation(messages), compactions, measured, loadedTools: new Set(loadedTools) };
}

function noteOf(state: State, run: Run): string {
  const { requester, job, side, frames, end, cards } = run;
  const answer = frames.get(ROOT)?.answer?.trim();
  // The main run reads its own requester's message as a message, so the note does not repeat it as data.
  const question =
    job.type === "message" && !side?.joins && requestOf(state, run, clip(job.text, LONGEST_QUESTION), job.files);
  return [
    question,
    answer
      ? `[A read-only side run has answered ${requester.name}:] ${clip(answer, LONGEST_ANSWER)}`
      : `[A read-only side run for ${requester.name} gave no answer. ${end?.detail ?? ""}]`,
    cards.length && "[It changed nothing, and offered to queue that request as a run of its own.]",
  ]
    .filter(Boolean)
    .join("\n");
}

/** Leaves what was asked and answered for the thread's conversation. */
export function endSideRun(state: State, run: Run): void {
  const { active } = state;
  state.sideRuns = state.sideRuns.filter((each) => each !== run);
  if (run.deleted) return;
  (active?.sideNotes ?? state.pendingContext).push(noteOf(state, run));
  if (active && active.sideNotes.length > MOST_NOTES) active.sideNotes.splice(0, 2, LEFT_OUT);
}

/**
 * Tells the leader of the side runs that have ended, below the results that it is about to read. Another person's
 * words thus never take the requester's turn.
 */
export function attachSideNotes(run: Run, { messages }: Conversation): void {
  const last = messages.at(-1);
  const result = last?.role === "tool" ? last.results.at(-1) : undefined;
  if (!result || !run.sideNotes.length) return;
  const notes = asData("thread", run.sideNotes.splice(0).join("\n"));
  result.output += `\n\n[Meanwhile in the thread. It was dealt with apart from your work, so do not answer it again.]\n${notes}`;
}
