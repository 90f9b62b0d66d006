import { oneLine } from "../../base/text.ts";
import { excerpt } from "../context/transcript.ts";
import type { Task } from "../moves.ts";
import { commit, type TaskContext } from "../runtime.ts";
import { resultOf } from "../tools/process/result.ts";
import { bashArgv, runProcess } from "../tools/process/run.ts";

const FEEDBACK_TOKENS = 2000;

/** Runs a step's check. It only looks, so one that a crash cut short is simply run again. */
export async function verify(context: TaskContext, task: Extract<Task, { type: "verify" }>): Promise<void> {
  const { kit, signal, redactor } = context;
  const ran = await runProcess({
    argv: bashArgv(task.command),
    cwd: (await kit.workspace.resolve(".")).absolute,
    env: task.variables,
    timeoutMs: kit.policy.shellTimeout,
    maxBytes: kit.toolOutputBytes,
    signal,
    sandbox: kit.sandbox,
  });
  if (ran.ended === "stopped") return;
  const { output, failed } = resultOf(ran, kit.policy.shellTimeout);
  const advice = ran.ended === "timeout" ? "\nIf it needs longer, raise shellTimeout." : "";
  const command = oneLine(task.command, 200);
  const notes = failed
    ? `The check failed: ${command}\n${excerpt(redactor.text(output), FEEDBACK_TOKENS)}${advice}`
    : "";
  await commit(context, { type: "step.checked", frame: task.frame.id, passed: !failed, notes });
}
