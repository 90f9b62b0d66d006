import type { State } from "../../../agent/log/state.ts";
import { oneStep } from "../../../agent/runbooks/definition.ts";
import { SWITCH_MODEL } from "../../../agent/tools/switch-model.ts";
import { inlineCode } from "../../../base/markdown.ts";
import type { Command } from "./command.ts";

const RESET = "default";

/** `choicesIn` gives the channel's own model first. */
export const modelCommand = (
  choicesIn: (channel: string) => string[],
  idOf: (name: string) => string | undefined,
): Command => ({
  name: "model",
  usage: `[NAME|${RESET}]`,
  description: "Show this thread's model, or switch it",
  options: [
    { name: "name", description: "The model to switch to", suggest: ({ channel }) => [...choicesIn(channel), RESET] },
  ],
  async run({ args, channel, session, policy }) {
    const choices = choicesIn(channel);
    const typed = args.replaceAll("`", "").trim();
    if (typed) {
      const model = choices.find((name) => name.toLowerCase() === typed.toLowerCase());
      const choice =
        !model && typed.toLowerCase() === RESET ? {} : { model: choices.includes(typed) ? typed : (model ?? typed) };
      const step = { name: "Switch the model", tool: SWITCH_MODEL, with: choice };
      return { type: "runbook", runbooks: [oneStep("Model", "", step)], inputs: {}, plain: true };
    }
    const label = (name: string) => `${inlineCode(name)}${idOf(name) ? ` (${inlineCode(idOf(name) ?? "")})` : ""}`;
    const chosen = chosenIn(session?.state, choices);
    const current = chosen ?? policy.model;
    const routed = policy.router && !chosen ? ", unless the router picks another for a request" : "";
    const others = choices.filter((name) => name !== current);
    const offer = others.length
      ? `\`/model NAME\` switches ${session ? "it" : "a new thread"} to ${others.map(label).join(", ")}.`
      : "This channel has no other. An operator can list more under its `models` key.";
    const back = chosen ? ` \`/model ${RESET}\` goes back to the channel's own.` : "";
    return `This ${session ? "thread" : "channel"} uses ${label(current)}${routed}. ${offer}${back}`;
  },
});

const chosenIn = (state: State | undefined, choices: string[]) => choices.find((name) => name === state?.model);
