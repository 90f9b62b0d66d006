import { newConversation, newFrame, ROOT } from "../../agent/log/state.ts";
import { diagnoseModel } from "../../agent/models/diagnose.ts";
import type { Model, ToolSpec } from "../../agent/models/model.ts";
import { diagnoseRealtimeModel } from "../../agent/models/realtime/diagnose.ts";
import { offeredTo } from "../../agent/tools/offer.ts";
import { toolsOf } from "../../agent/tools/toolbox.ts";
import { createModels, createVoiceModels, unkeepableBudgets } from "../../app/models.ts";
import type { Finding } from "../../base/errors.ts";
import type { Settings } from "../../settings/load.ts";
import { TOOLS as VOICE_TOOLS } from "../../voice/prompts.ts";
import { withScratchSetups } from "../scratch-setups.ts";

/** Every tool that some channel offers, also those that load on demand. */
const realTools = (settings: Settings, models: Model[]): Promise<ToolSpec[]> =>
  withScratchSetups(settings, { models, servers: settings.mcp }, async (setupOf) => {
    const specs = new Map<string, ToolSpec>();
    for (const channel of ["", ...Object.keys(settings.channels)]) {
      const frame = newFrame(ROOT, {}, newConversation());
      const tools = await toolsOf({ setup: setupOf(channel) }, frame);
      for (const { name } of tools) frame.conversation.loadedTools.add(name);
      for (const spec of offeredTo(frame, tools, setupOf(channel).policy, { vision: true })) specs.set(spec.name, spec);
    }
    return [...specs.values()];
  });

export async function checkModels(settings: Settings): Promise<Finding[]> {
  const models = await createModels(settings);
  const voices = await createVoiceModels(settings);
  const tools = settings.demo && models.length === 1 ? [] : await realTools(settings, models);
  return [
    ...(await Promise.all(models.map((model) => diagnoseModel(model, tools)))),
    ...(await Promise.all(voices.map((model) => diagnoseRealtimeModel(model, VOICE_TOOLS)))),
    ...unkeepableBudgets(settings, models).map(
      ({ problem, fix }): Finding => ({ check: "Budget", status: "fail", detail: problem, fix }),
    ),
  ];
}
