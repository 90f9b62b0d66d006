import { messageOf } from "../../base/errors.ts";
import { MARK } from "../../base/redact.ts";
import { oneLine } from "../../base/text.ts";
import { excerpt } from "../context/transcript.ts";
import type { Task } from "../moves.ts";
import { commit, commitIntent, type TaskContext } from "../runtime.ts";
import { authorOf } from "../tools/commit-author.ts";
import { bothEnds } from "../tools/output.ts";
import { resultOf } from "../tools/process-result.ts";
import { judgeCheck } from "./judge-check.ts";

const FEEDBACK_TOKENS = 2000;

/** Runs a step's check. It only looks, so one that a crash cut short is simply run again. */
export async function verify(context: TaskContext, task: Extract<Task, { type: "verify" }>): Promise<void> {
  const { setup, workSignal: signal, redactor } = context;
  const frame = task.frame.id;
  if (JSON.stringify([task.command, task.variables]).includes(MARK)) {
    const notes =
      "The check was not run, because it or an input holds a secret. Have the command read the secret from a file.";
    await commit(context, { type: "step.checked", frame, passed: false, notes, final: true });
    return;
  }
  const { refusal, presets, env } = await judgeCheck(context, task.command);
  if (refusal) {
    const notes = `The check was not run, because ${refusal}`;
    await commit(context, { type: "step.checked", frame, passed: false, notes, final: true });
    return;
  }
  if (!(await commitIntent(context, () => [{ type: "check.started", frame, command: task.command }]))) return;
  const ran = await setup.workspace
    .run(task.command, {
      owner: context.run.id,
      env: { ...(setup.workspace.isolated && authorOf(context.run.requester)), ...task.variables, ...env },
      presets,
      timeoutMs: setup.policy.shellTimeout,
      maxBytes: setup.toolOutputBytes,
      signal,
      capture: bothEnds(redactor),
    })
    .catch(messageOf);
  if (typeof ran === "string" || ran.ended === "lost") {
    const why = typeof ran === "string" ? ran : "The connection to the workspace was lost.";
    const [notes, outcome] = [
      `The check gave no result. ${why}`,
      typeof ran === "string" ? "failed" : "unknown",
    ] as const;
    await commit(context, {
      type: "step.checked",
      frame,
      command: task.command,
      outcome,
      passed: false,
      notes,
      final: true,
    });
    return;
  }
  if (ran.ended === "stopped") return;
  const { output, failed } = resultOf(ran, setup.policy.shellTimeout);
  const advice = ran.ended === "timeout" ? "\nIf it needs longer, raise shellTimeout." : "";
  const command = oneLine(task.command, 200);
  const notes = failed ? `The check failed: ${command}\n${excerpt(output, FEEDBACK_TOKENS)}${advice}` : "";
  const outcome = failed ? "failed" : "ok";
  await commit(context, { type: "step.checked", frame, command: task.command, outcome, passed: !failed, notes });
}
