import type { Finding } from "../../../base/errors.ts";
import { failedCheck } from "../diagnose.ts";
import type { ToolSpec } from "../model.ts";
import { RealtimeError, type RealtimeModel } from "./realtime.ts";

/** Connects, has the set-up accepted, and leaves. It sends no audio and asks for no answer. */
export async function diagnoseRealtimeModel(model: RealtimeModel, tools: readonly ToolSpec[]): Promise<Finding> {
  const check = `model ${model.name}`;
  try {
    (await model.connect({ instructions: "Say nothing.", tools, onEvent() {} })).close();
    return { check, status: "ok", detail: `${model.id} accepted a call's set-up; no audio was sent.` };
  } catch (error) {
    if (!(error instanceof RealtimeError)) throw error;
    return failedCheck(model.name, error.message);
  }
}
