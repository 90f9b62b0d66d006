import { type Filter, matcherOf, rangeMatcherOf } from "../audit/filter.ts";
import { csvRowOf, rowOf } from "../audit/rows.ts";
import { AuditTrail, type Recorded } from "../audit/trail.ts";
import { localTime } from "../base/calendar.ts";
import { SetupError } from "../base/errors.ts";
import { clip, oneLine, plural } from "../base/text.ts";
import { formatDuration } from "../base/units.ts";
import { loadSettings } from "../settings/load.ts";
import { existingStoreFile, openStore } from "../store/open.ts";
import { type Format, formatOf, printRows } from "./table.ts";

interface Options extends Filter {
  config?: string;
  json?: boolean;
  csv?: boolean;
}

const TABLE_ARGUMENTS = 200;

/** `threadhand audit` only reads and takes no lock, so it works beside a running bot. */
export async function run(options: Options, action?: "verify"): Promise<number> {
  const format = formatOf(options);
  const settings = await loadSettings({ config: options.config, role: "reader" });
  const now = Date.now();
  const matches = matcherOf(options, settings.timezone, now);
  if (action && (options.channel ?? options.user ?? options.since ?? options.until) !== undefined) {
    throw new SetupError("The trail can only be verified whole.", "Leave out the filters.");
  }
  // A store that was deleted, or the wrong folder, must not pass for an empty and intact trail.
  if (action && !settings.redis) existingStoreFile(settings.dataDir);

  const store = await openStore(settings);
  try {
    const trail = new AuditTrail(store);
    if (action) return await verify(trail, format);
    const local = (time: number) => localTime(time, settings.timezone);
    let count = 0;
    let fault: unknown;
    async function* rows() {
      try {
        for await (const record of trail.records(rangeMatcherOf(options, settings.timezone, now))) {
          if (!matches(record)) continue;
          count++;
          yield format === "table" ? brief(record, local(record.at)) : whole(record, format);
        }
      } catch (error) {
        // Thrown only after printing, since a table buffers its rows and the readable ones should be shown.
        fault = error;
      }
    }
    await printRows(rows(), format);
    if (fault) throw fault;
    if (format === "table")
      console.log(count ? `\n${plural(count, "record")}. Times are in ${settings.timezone}.` : "No records.");
    return 0;
  } finally {
    await store.close();
  }
}

async function verify(trail: AuditTrail, format: Format): Promise<number> {
  const verdict = await trail.verify();
  if (format !== "table") await printRows([verdict], format);
  else if (!verdict.intact) console.log(`The audit trail was altered. ${verdict.problem}`);
  else if (!verdict.records) console.log("The audit trail is empty.");
  else console.log(`The audit trail is intact: ${plural(verdict.records, "record")}, last hash ${verdict.hash}.`);
  if (format === "table" && verdict.intact && verdict.erased)
    console.log(`Recorded erasures have rewritten ${verdict.erased} of its entries.`);
  return verdict.intact ? 0 : 1;
}

const whole = (record: Recorded, format: Format) => (format === "csv" ? csvRowOf(rowOf(record)) : rowOf(record));

function brief({ kind, member, subject, by, rule, reason, args, durationMs, ...record }: Recorded, time: string) {
  return {
    time,
    channel: record.channel,
    requester: record.requester,
    tool: member ? `${member}: ${subject}` : subject,
    outcome: kind === "tool" ? record.outcome : `click: ${record.outcome}`,
    took: durationMs === undefined ? "" : formatDuration(durationMs),
    "decided by": [...by, ...(rule ? [`rule ${rule}`] : [])].join(", ") || oneLine(reason ?? "", 60),
    refused: record.refused?.join(", "),
    arguments: clip(JSON.stringify(args) ?? "", TABLE_ARGUMENTS),
  };
}
