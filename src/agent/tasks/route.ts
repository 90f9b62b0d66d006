import { head } from "../../base/text.ts";
import { excerpt, transcribeMessage } from "../context/transcript.ts";
import { tokensOf } from "../context/window.ts";
import { asData } from "../context/wording.ts";
import type { Frame } from "../log/state.ts";
import { type Message, textOf } from "../messages.ts";
import { type AgentSetup, commitIntent, modelNamed, type TaskContext } from "../runtime.ts";
import { callModel, isPaused } from "./model-call.ts";

// "Yes, do it" looks trivial on its own, so the router also sees what came before.
const RECENT_MESSAGES = 8;
const MESSAGE_TOKENS = 270;
/** The answer is one name, but thinking counts against the limit too. */
const OUTPUT_TOKENS = 4096;

/** Lets a cheap model pick the run's model, once. Anything but a plain, known name keeps the default. */
export async function route(
  context: TaskContext,
  frame: Frame,
  router: { model: string; among: string[] },
): Promise<void> {
  const { setup } = context;
  const model = modelNamed(setup, router.model);
  if (await isPaused(context, model)) {
    await commitIntent(context, () => [{ type: "run.routed" }]);
    return;
  }
  const menu = router.among.map((name) => `- ${name}: ${modelNamed(setup, name).description ?? ""}`).join("\n");
  const system = `Pick the model that should do the work that this chat now asks for. Answer with its name alone, or "unsure".\n${menu}`;
  const recent = frame.conversation.messages
    .slice(-RECENT_MESSAGES)
    .map((message) => excerpt(transcribeMessage(message), MESSAGE_TOKENS));
  const chat: Message = { role: "user", text: asData("chat", recent.join("\n\n")) };
  await callModel(context, {
    frame,
    purpose: "routing",
    model,
    request: {
      system,
      messages: [chat],
      tools: [],
      prefix: "",
      cacheKey: "routing",
      maxOutputTokens: Math.min(OUTPUT_TOKENS, Math.ceil(model.contextWindow / 4)),
    },
    eventsAfter({ parts, failure, truncated }) {
      if (truncated)
        context.log.warn({ model: model.name }, "the router ran into its output limit, so the default model is used");
      const answer =
        failure || truncated
          ? ""
          : head(textOf(parts), 200)
              .replace(/^[\s"'`*]+|[\s"'`*.]+$/g, "")
              .toLowerCase();
      const pick = router.among.find((name) => name.toLowerCase() === answer);
      return [{ type: "run.routed", model: pick && hasRoom(setup, pick, frame) ? pick : undefined }];
    },
  });
}

/** A saving on one run is not worth compacting a thread that the default model could read whole. */
function hasRoom(setup: AgentSetup, pick: string, { conversation }: Frame): boolean {
  const { contextWindow } = modelNamed(setup, pick);
  const usual = modelNamed(setup, setup.policy.model).contextWindow;
  return contextWindow >= usual || tokensOf(conversation.messages) < contextWindow / 2;
}
