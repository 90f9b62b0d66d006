import { ROOT, type Run } from "./state.ts";

/** The leader's last words or, of a runbook, the result of its latest step. */
export function answerOfRun({ job, frames }: Run): string {
  const steps = [...frames.values()].filter(({ role, caller }) => !role.reviewer && !caller);
  return (job.type === "runbook" ? steps.at(-1)?.end?.text : frames.get(ROOT)?.answer)?.trim() ?? "";
}
