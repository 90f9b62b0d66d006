import type { Preview } from "./tool.ts";

const DRY_RUN = /\n\n(# (?:Dry run|The dry run FAILED):\n.*)$/s;

/** A team command's card shows its dry run below the command. */
export function withDryRun(preview: Preview, { output, failed }: { output: string; failed?: boolean }): Preview {
  const heading = failed ? "# The dry run FAILED:" : "# Dry run:";
  return { ...preview, code: `${preview.code}\n\n${heading}\n${output.trimEnd()}` };
}

/** The reverse. Only a team command's title is "Run NAME", so no part of a shell command can pass for a dry run. */
export function splitDryRun({ title, code }: Preview): { code: string; dryRun?: string } {
  const found = /^Run \S+$/.test(title) && DRY_RUN.exec(code);
  return found ? { code: code.slice(0, found.index), dryRun: found[1] } : { code };
}
