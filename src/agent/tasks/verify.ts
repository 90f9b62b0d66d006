import { excerpt } from "../context/transcript.ts";
import type { Task } from "../moves.ts";
import { commit, type TaskContext } from "../runtime.ts";
import { bashArgv, runProcess } from "../tools/process/run.ts";

const FEEDBACK_BYTES = 4000;
const OUTPUT_BYTES = 2_000_000;

/** Runs a step's check. It only looks, so one that a crash cut short is simply run again. */
export async function verify(context: TaskContext, task: Extract<Task, { type: "verify" }>): Promise<void> {
  const { kit, signal, redactor } = context;
  const { exitCode, output, ended } = await runProcess({
    argv: bashArgv(task.command),
    cwd: (await kit.workspace.resolve(".")).absolute,
    env: task.variables,
    timeoutMs: kit.policy.shellTimeout,
    maxBytes: OUTPUT_BYTES,
    signal,
    sandbox: kit.sandbox,
  });
  if (ended === "stopped") return;
  const passed = ended === "exit" && exitCode === 0;
  const verdict = ended === "exit" ? `exited with code ${exitCode}` : `was ended (${ended})`;
  const notes = passed
    ? ""
    : `The check ${verdict}: ${task.command}\n${excerpt(redactor.text(output), FEEDBACK_BYTES)}`.trim();
  await commit(context, { type: "step.checked", frame: task.frame.id, passed, notes });
}
