import { z } from "zod";
import { oneLine } from "../../base/text.ts";
import { finished } from "../calls.ts";
import type { WaitingTool } from "./control.ts";

/** No team's tool can have a name with a dot, and so take its place. */
export const SWITCH_MODEL = "model.switch";

/**
 * The call behind `/model NAME`. A worker makes it, since only a worker is sure to know the models and their prices,
 * and as a call it is audited like any other. Without a name, the thread goes back to the channel's settings.
 */
export const switchModelTool = (choices: string[], unpriced: string[]): WaitingTool<{ model?: string }> => ({
  name: SWITCH_MODEL,
  description: "Switch this thread's model.",
  input: z.object({ model: z.string().optional() }),
  unlisted: true,
  effect: ({ model = "" }) => ({ acts: [{ kind: "read", subject: model }] }),
  wait({ model }, call) {
    if (model !== undefined && !choices.includes(model)) {
      const why = unpriced.includes(model)
        ? `A budget holds here, and the price of ${model} or of its fallback is unknown. An operator can set it under price.`
        : `This channel cannot use a model "${oneLine(model, 60)}". An operator can list more under its models key.`;
      return finished(call, "failed", `Not switched. ${why} The choices are: ${choices.join(", ")}.`);
    }
    const output = `${call.run.requester.name} switched this thread to ${model ?? "the channel's own model"}.`;
    return { type: "tool.finished", call: call.id, outcome: "ok", output, switched: { model } };
  },
});
