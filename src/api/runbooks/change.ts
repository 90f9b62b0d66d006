import { rm } from "node:fs/promises";
import { join } from "node:path";
import { formatPerson } from "../../audit/people.ts";
import { KeyedMutex } from "../../base/async.ts";
import { codeOf } from "../../base/errors.ts";
import { digest } from "../../base/ids.ts";
import { MARK } from "../../base/redact.ts";
import type { PersonCaller } from "../caller.ts";
import { nameOfPerson } from "../channels.ts";
import type { ApiDeps } from "../deps.ts";
import { notFound, Problem } from "../problem.ts";
import { Visibility } from "../visibility.ts";
import { requireApprover, requireAuthority } from "./authority.ts";
import { findFile, requirePlainFile, writeWhole } from "./files.ts";
import { checkRunbook, type RunbookDetail } from "./read.ts";

/** The name of a new runbook becomes that of a file. */
const NEW_NAME = /^[a-z\d][\w-]{0,63}$/i;

export interface RunbookChange {
  action: "create" | "change" | "delete";
  name: string;
  /** The new file, unless it is to be deleted. */
  source?: string;
  /** The version that the person has read. */
  version?: string;
}

/** Only the active gateway writes, so this orders all changes. */
const changes = new KeyedMutex();

/** Gives the way to add records about this change to the audit trail. */
async function auditorOf(deps: ApiDeps, person: PersonCaller, { action, name }: RunbookChange) {
  const { audit, redactor } = deps;
  const who = formatPerson({ id: person.id, name: await nameOfPerson(deps, new Visibility(deps, person)) });
  return (outcome: string, more: { args?: object; reason?: string } = {}) =>
    audit.add({
      ...more,
      kind: outcome === "refused" ? "refused" : "tool",
      requester: who,
      by: [who],
      subject: `runbook.${action}`,
      args: redactor.deep({ name, ...more.args }),
      outcome,
    });
}

async function apply(deps: ApiDeps, person: PersonCaller, change: RunbookChange): Promise<RunbookDetail> {
  const { action, name, source, version } = change;
  const { folder } = deps.runbookFolder;
  if (!folder)
    throw new Problem(409, "The bot has no folder for runbooks. Have an operator set `runbooks` in the config.");
  if (action === "create" && !NEW_NAME.test(name))
    throw new Problem(422, "A runbook's name is a letter or digit, then up to 63 letters, digits, - or _.");
  const file = await findFile(folder, name);
  if (file && action === "create") throw new Problem(409, `There is a runbook ${name} already. Change it with PUT.`);
  if (!file && action !== "create") throw notFound("runbook");
  if (file) await requirePlainFile(file);
  const before = file && checkRunbook(deps, name, file.source);
  if (version !== undefined && version !== before?.detail.version)
    throw new Problem(409, `${name} has changed since you read it. Read it again.`);

  if (source !== undefined && (source.includes(MARK) || deps.redactor.text(source) !== source))
    throw new Problem(
      422,
      "The runbook holds a secret, or the mark of one. Have its command read the secret from a file.",
    );
  const after = source === undefined ? undefined : checkRunbook(deps, name, source);
  if (after && !after.runbook) throw new Problem(422, after.detail.mistakes.join("\n"));

  const record = await auditorOf(deps, person, change);
  const old = before && (before.runbook ?? "unreadable");
  await requireAuthority(deps, person, { name, before: old, after: after?.runbook }).catch(async (error) => {
    if (error instanceof Problem) await record("refused", { reason: error.message });
    throw error;
  });

  // The intent goes first, so that no crash leaves a change without a record.
  await record("started", { args: { before: file?.source, after: source } });
  const path = file?.path ?? join(folder, `${name}.yaml`);
  await (source === undefined ? rm(path) : writeWhole(path, source, file !== undefined)).catch(async (error) => {
    const reason = `The folder of runbooks cannot be written to (${codeOf(error)}).`;
    await record("failed", { reason });
    throw new Problem(409, `${reason} Have an operator edit the file.`);
  });
  await record("ok", { args: { version: source && digest(source) } });
  return (after ?? checkRunbook(deps, name, file?.source ?? "")).detail;
}

/** Resolves with the runbook as it is now or, if it was deleted, as it was. A run that has begun keeps its own copy. */
export async function changeRunbook(
  deps: ApiDeps,
  person: PersonCaller,
  change: RunbookChange,
): Promise<RunbookDetail> {
  await requireApprover(deps, person);
  return changes.run(() => apply(deps, person, change));
}
