import { z } from "zod";
import type { Runbook } from "../../agent/runbooks/definition.ts";
import { parseRunbook, runbookFiles, runbookName } from "../../agent/runbooks/files.ts";
import { SetupError } from "../../base/errors.ts";
import { digest } from "../../base/ids.ts";
import { policyOf } from "../../channels/policy.ts";
import type { Caller } from "../caller.ts";
import { approvesForBot, seenChannels } from "../channels.ts";
import type { ApiDeps } from "../deps.ts";
import { type PageQuery, pageByKey } from "../paging.ts";
import { notFound } from "../problem.ts";
import { Visibility } from "../visibility.ts";
import { findFile } from "./files.ts";

const Input = z.object({
  description: z.string().optional(),
  enum: z.array(z.string()).optional(),
  pattern: z.string().optional(),
  default: z.string().optional(),
});

export const RunbookDetail = z
  .object({
    name: z.string(),
    valid: z.boolean(),
    mistakes: z.array(z.string()).describe("Each with its line."),
    description: z.string(),
    inputs: z.record(z.string(), Input),
    steps: z.array(z.object({ name: z.string(), signOff: z.boolean() })),
    version: z.string().describe("It changes with the file."),
    source: z.string().optional().describe("The file, for an approver of the whole bot."),
  })
  .meta({ id: "Runbook" });
export type RunbookDetail = z.infer<typeof RunbookDetail>;

/** The runbook that a file's text holds, or its mistakes. */
export function checkRunbook({ runbookFolder, redactor }: ApiDeps, name: string, source: string) {
  let [runbook, mistakes]: [Runbook | undefined, string[]] = [undefined, []];
  try {
    runbook = parseRunbook(`${name}.yaml`, source, runbookFolder.known);
  } catch (error) {
    if (!(error instanceof SetupError)) throw error;
    mistakes = error.message.split("\n");
  }
  const { description = "", inputs = {}, steps = [] } = runbook ?? {};
  const outline = steps.map((step) => ({ name: step.name, signOff: Boolean(step.signOff) }));
  const detail: RunbookDetail = {
    name,
    valid: Boolean(runbook),
    mistakes,
    description,
    inputs,
    steps: outline,
    version: digest(source),
  };
  return { runbook, detail: RunbookDetail.parse(redactor.deep(detail)) };
}

/** An approver of the whole bot sees all runbooks, and others those that can run in a channel of theirs. */
async function namesFor(deps: ApiDeps, caller: Caller) {
  const visibility = new Visibility(deps, caller);
  const approves = await approvesForBot(deps, visibility);
  const policies = approves ? [] : (await seenChannels(deps, visibility)).map(({ id }) => policyOf(deps.config(), id));
  const names = new Set((await runbookFiles(deps.runbookFolder.folder)).map(runbookName));
  return {
    approves,
    names: [...names].filter((name) => approves || policies.some(({ disable }) => !disable.includes(name))),
  };
}

export async function listRunbooks(deps: ApiDeps, caller: Caller, query: PageQuery) {
  const { items, next } = pageByKey((await namesFor(deps, caller)).names, (name) => name, query);
  const read = async (name: string) => {
    // One file that cannot be read does not take the others off the list.
    const file = await findFile(deps.runbookFolder.folder, name).catch(() => undefined);
    return checkRunbook(deps, name, file?.source ?? "").detail;
  };
  return { runbooks: await Promise.all(items.map(read)), next };
}

export async function readRunbookDetail(deps: ApiDeps, caller: Caller, name: string): Promise<RunbookDetail> {
  const { approves, names } = await namesFor(deps, caller);
  const file = names.includes(name) ? await findFile(deps.runbookFolder.folder, name) : undefined;
  if (!file) throw notFound("runbook");
  const source = approves ? deps.redactor.text(file.source) : undefined;
  return { ...checkRunbook(deps, name, file.source).detail, source };
}
