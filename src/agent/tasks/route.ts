import { excerpt, transcribeMessage } from "../context/transcript.ts";
import { asData } from "../context/wording.ts";
import type { Frame } from "../log/state.ts";
import { type Message, textOf } from "../messages.ts";
import { modelNamed, type TaskContext } from "../runtime.ts";
import { callModel } from "./model-call.ts";

// "Yes, do it" looks trivial on its own, so the router also sees what came before.
const RECENT_MESSAGES = 8;
const MESSAGE_BYTES = 800;

/** Lets a cheap model pick the run's model, once. Anything but a plain, known name keeps the default. */
export async function route(
  context: TaskContext,
  frame: Frame,
  router: { model: string; among: string[] },
): Promise<void> {
  const { kit } = context;
  const menu = router.among.map((name) => `- ${name}: ${modelNamed(kit, name).description ?? ""}`).join("\n");
  const system = `Pick the model that should do the work that this chat now asks for. Answer with its name alone, or "unsure".\n${menu}`;
  const recent = frame.conversation.messages
    .slice(-RECENT_MESSAGES)
    .map((message) => excerpt(transcribeMessage(message), MESSAGE_BYTES));
  const chat: Message = { role: "user", text: asData("chat", recent.join("\n\n")) };
  await callModel(context, {
    frame,
    purpose: "routing",
    model: modelNamed(kit, router.model),
    request: { system, messages: [chat], tools: [], prefix: "", cacheKey: "routing", maxOutputTokens: 256 },
    conclude({ parts, failure }) {
      const answer = failure
        ? ""
        : excerpt(textOf(parts), 200)
            .replace(/^[\s"'`*]+|[\s"'`*.]+$/g, "")
            .toLowerCase();
      return [{ type: "run.routed", model: router.among.find((name) => name.toLowerCase() === answer) }];
    },
  });
}
