import { formatTime } from "../../base/calendar.ts";
import { head, oneLine, tail } from "../../base/text.ts";
import type { Call } from "../log/state.ts";
import { asData } from "./wording.ts";

const DRY_RUN_CHARS = 1500;
/** A team command's card shows its dry run below the command, under a heading of this form. */
const DRY_RUN = /\n\n(# (?:Dry run|The dry run FAILED):\n.*)$/s;

/** For the result of a call that was approved and has run: who approved it and when, and the dry run that they saw. */
export function approvalNote({ name, approval, startedAt }: Call, timezone: string): string | undefined {
  if (startedAt === undefined || approval?.settlement?.result !== "approved") return undefined;
  const people = approval.settlement.by.map(({ id, name }) => `${oneLine(name, 80)} (${id})`).join(" and ");
  const approved = `[Approved by ${people} at ${formatTime(approval.settledAt ?? startedAt, timezone)}.]`;
  const { title, code } = approval.request.preview;
  const dryRun = title === `Run ${name}` ? DRY_RUN.exec(code)?.[1] : undefined;
  if (dryRun === undefined) return approved;
  const half = DRY_RUN_CHARS / 2;
  const shown = dryRun.length > DRY_RUN_CHARS ? `${head(dryRun, half)}\n[…]\n${tail(dryRun, half)}` : dryRun;
  return `${approved}\n${asData("dry run on the card", shown)}`;
}
