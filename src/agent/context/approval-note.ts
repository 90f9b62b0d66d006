import { formatTime } from "../../base/calendar.ts";
import { head, oneLine, tail } from "../../base/text.ts";
import type { Call } from "../log/state.ts";
import { splitDryRun } from "../tools/dry-run.ts";
import { asData } from "./wording.ts";

const DRY_RUN_CHARS = 1500;

/** For the result of a call that was approved and has run: who approved it and when, and the dry run that they saw. */
export function approvalNote({ approval, startedAt }: Call, timezone: string): string | undefined {
  if (startedAt === undefined || approval?.settlement?.result !== "approved") return undefined;
  const people = approval.settlement.by.map(({ id, name }) => `${oneLine(name, 80)} (${id})`).join(" and ");
  const approved = `[Approved by ${people} at ${formatTime(approval.settledAt ?? startedAt, timezone)}.]`;
  const { dryRun } = splitDryRun(approval.request.preview);
  if (dryRun === undefined) return approved;
  const half = DRY_RUN_CHARS / 2;
  const shown = dryRun.length > DRY_RUN_CHARS ? `${head(dryRun, half)}\n[…]\n${tail(dryRun, half)}` : dryRun;
  return `${approved}\n${asData("dry run on the card", shown)}`;
}
