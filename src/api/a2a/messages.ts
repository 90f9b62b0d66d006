import type { Message } from "@a2a-js/sdk";
import { ContentTypeNotSupportedError, UnsupportedOperationError } from "@a2a-js/sdk/errors";
import { z } from "zod";
import { type CardOf, isKind, isOpen } from "../../agent/log/state.ts";
import { SetupError } from "../../base/errors.ts";
import { unescapeMarkdown } from "../../base/markdown.ts";
import { isRecord } from "../../base/schema-walk.ts";
import { parseAssignments } from "../../channels/inbound/commands/work.ts";
import { LONGEST_TEXT } from "../../channels/inbound/decide-card.ts";
import { checked } from "../body.ts";
import type { TokenCaller } from "../caller.ts";
import type { ApiDeps } from "../deps.ts";
import { Problem } from "../problem.ts";
import { carrierOf, type FoundRun } from "../runs/read.ts";
import type { Work } from "../runs/start.ts";
import { answerIdOf, hasReply, replyId } from "./message-ids.ts";
import { cardAwaitedBy } from "./task.ts";

const Name = z.string().trim().min(1).max(200);

const RunbookData = z.strictObject({
  runbook: Name,
  inputs: z.record(Name, z.string("Give text. As a number, 1.10 would become 1.1.")).optional(),
});

const ChoiceData = z.strictObject({ choices: z.array(z.union([z.string(), z.number()])) });

/** The first data part that has `key`, and the other parts as one text. */
function contentOf({ parts }: Message, key: string): { data?: object; text: string } {
  let data: object | undefined;
  const texts = parts.flatMap(({ content }) => {
    if (content?.$case === "text") return content.value;
    if (content?.$case !== "data")
      throw new ContentTypeNotSupportedError("Files are not taken. Send their content in a text or a data part.");
    if (data || !isRecord(content.value) || !(key in content.value)) return JSON.stringify(content.value);
    data = content.value;
    return [];
  });
  const text = texts.join("\n\n").trim();
  if (!data && !text) throw new Problem(400, "The message is empty. Give it a text or a data part.");
  return { data, text };
}

/** What a message asks for: a runbook, by a data part or by `/run` as in chat, or else a prompt. */
export function workIn(message: Message): Work {
  const { data, text } = contentOf(message, "runbook");
  if (data && text) throw new Problem(400, "A runbook takes only its inputs. Leave out the message's other parts.");
  if (data) return checked("data", RunbookData, data);
  const [, runbook, inputs = ""] = /^\/run\s+(\S+)(.*)$/s.exec(text) ?? [];
  try {
    return runbook ? { runbook, inputs: parseAssignments(inputs) } : { prompt: text };
  } catch (error) {
    throw error instanceof SetupError ? new Problem(400, error.message) : error;
  }
}

/** A text that is one of the options picks it. */
function answerIn(message: Message, { request: { options, multiple } }: CardOf<"question">) {
  const { data, text } = contentOf(message, "choices");
  if (text.length > LONGEST_TEXT) throw new Problem(400, `An answer has at most ${LONGEST_TEXT} characters.`);
  if (!data) return options.includes(text) ? { choices: [options.indexOf(text)] } : { text };
  const choices = checked("data", ChoiceData, data).choices.map((each) =>
    typeof each === "string" ? options.indexOf(each) : each,
  );
  if (choices.some((each) => options[each] === undefined) || (choices.length > 1 && !multiple))
    throw new Problem(
      400,
      `\`choices\` takes ${multiple ? "some" : "one"} of the question's options, as text or index.`,
    );
  return { choices, text };
}

/** Takes a message for a task that exists. It answers a question, and on any other card it is recorded as refused. */
export async function reply({ gateway }: ApiDeps, caller: TokenCaller, found: FoundRun, message: Message) {
  const { session, where } = found;
  const run = carrierOf(found.run);
  if (message.contextId && message.contextId !== where.thread)
    throw new Problem(400, "That task is not in that context. Leave out the contextId.");
  // A reply that is sent again must not answer the next question too.
  if (run.cards.some((card) => hasReply(session.state, card, message.messageId))) return;
  if (run.end) throw new UnsupportedOperationError("That task has ended. Send the message with only its contextId.");
  const card = cardAwaitedBy(run);
  if (!card) throw new UnsupportedOperationError("That task has no open question. Wait for it, or cancel it.");

  const isQuestion = isKind(card, "question");
  const refusal = await gateway.decide(session, card, {
    ...(isQuestion && answerIn(message, card)),
    id: replyId(card, message.messageId),
    action: "answer",
    channel: where.channel,
    user: caller.id,
    program: { id: caller.id, name: caller.name },
  });
  if (!isQuestion || answerIdOf(session.state, card) === message.messageId) return;
  const reason = unescapeMarkdown(refusal ?? "Another message has answered that question.");
  throw isOpen(card) ? new Problem(400, reason) : new UnsupportedOperationError(reason);
}
