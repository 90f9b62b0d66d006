import type { Workspace } from "../../../workspace/workspace.ts";
import type { Act, Effect } from "../effect.ts";
import { mentionNoter } from "./mentions.ts";
import { newParseAllowance, stepsOf } from "./parse.ts";
import { PathTracer } from "./path-tracer.ts";
import { proveReadOnly } from "./prove.ts";
import { readingsOf } from "./readings.ts";

/** Commands that can put a link or a secret under a name that was harmless when it was checked. */
const REARRANGES =
  /^(ln|mv|cp|tar|unzip|rsync|patch|pushd|popd|cd|git (checkout|switch|restore|reset|pull|merge|rebase|apply|clone|config|mv|stash))( |$)/;
const LONGEST_SUBJECT = 32_000;

/** What a shell command would do: one act for each simple command, wherever it is nested. `inspect` names presets. */
export async function classify(command: string, workspace: Workspace, inspect: string[] = []): Promise<Effect> {
  const budget = newParseAllowance();
  const steps = stepsOf(command, budget);
  if (!steps?.length) {
    const subject = command.slice(0, LONGEST_SUBJECT);
    return { acts: [{ kind: "run", subject, exact: true, noGrant: true, unfinished: [""] }] };
  }

  const tracer = new PathTracer(workspace, await workspace.disk());
  const noteMentions = mentionNoter(tracer);
  const acts: Act[] = [];
  const fragile: boolean[] = [];
  let caution: string | undefined;
  for (const step of steps) {
    await new Promise(setImmediate);
    const { aliases, unfinished, wraps, inner } = readingsOf(step, budget);
    tracer.seen = { files: [] };
    const proven = await proveReadOnly(tracer, step, inspect).then(
      () => !tracer.seen.caution,
      () => false,
    );
    if (!proven) await noteMentions([step, ...inner]);
    caution ??= tracer.seen.caution;
    const { files, preset, objection, needsAbsence } = tracer.seen;
    aliases.push(...(tracer.seen.aliases ?? []));
    fragile.push(needsAbsence || step.words.some(({ kind }) => kind === "glob"));
    const act: Omit<Act, "kind"> = {
      subject: step.text,
      aliases,
      exact: step.hasExtras || step.opaque,
      reads: files,
      ...(preset && { preset }),
      ...(objection && { objection }),
    };
    acts.push(
      proven
        ? { ...act, kind: "read", unfinished: unfinished.filter(Boolean) }
        : { ...act, kind: "run", unfinished, noGrant: wraps, ...(inner.length > 1 && { several: true }) },
    );
  }

  const rearranges = ({ kind, subject, aliases = [] }: Act) =>
    kind === "run" && [subject, ...aliases].some((reading) => REARRANGES.test(reading));
  const [rearranged, changed] = [acts.some(rearranges), acts.some(({ kind }) => kind === "run")];
  for (const [index, act] of acts.entries()) {
    // The proof was about the workspace as it is now. Any new file may change what a glob means.
    const readsFiles = act.reads?.length || /^git\b/.test(act.subject);
    if ((rearranged && readsFiles) || (changed && fragile[index])) act.kind = "run";
  }
  return { acts, caution };
}
