import { plural, showInvisible } from "../../base/text.ts";
import { Code } from "../../ui/code.tsx";
import { Icon } from "../../ui/icon.tsx";
import { get, withQuery } from "./api.ts";
import { ChannelFilter, DateFilter, SelectFilter, TextFilter } from "./filters.tsx";
import { useList, useLoad } from "./loading.ts";
import { Await, Banner, Empty, Heading, labelOf, More, Status, Time } from "./parts.tsx";
import { clearFilters, Link, runPath, setFilters, useRoute } from "./route.tsx";
import type { AuditRecord, Chain } from "./shapes.ts";
import { channelLabel, formatElapsed, gistOf, prettyJson } from "./words.ts";

const RECORDS_MS = 15_000;
const CHAIN_MS = { checking: 500, checked: 30_000 };
const OUTCOMES = [
  "ok",
  "failed",
  "approved",
  "denied",
  "refused",
  "approve refused",
  "answered",
  "expired",
  "stopped",
  "unknown",
];

/** The trail writes a person as `name (id)`. */
const nameIn = (person: string) => showInvisible(person.replace(/ \([^()]*\)$/, ""));

/** A change of the config is known by its keys, and not by the hashes of its versions. */
function gistOfRecord({ tool, run, args }: AuditRecord): string {
  if (run || tool !== "config.reload") return gistOf(args);
  const { keys = [], needRestart = [] } = Object(args);
  return gistOf([...keys, ...needRestart].join(", "));
}

function ChainState() {
  const { data, error } = useLoad(
    "chain",
    () => get<Chain>("/v1/audit/chain"),
    ({ checking }) => CHAIN_MS[checking ? "checking" : "checked"],
  );
  if (!data?.checked) {
    return (
      <Banner tone={error ? "wait" : "neutral"} icon={error ? "warning" : "spinner"}>
        <b>{error ? "The chain's state is unknown" : "Checking the chain…"}</b>
        <p>{error?.message ?? "Each entry's hash covers all the entries before it."}</p>
      </Banner>
    );
  }
  const { entries, hash, checked } = data;
  return (
    <Banner tone={checked.intact ? "good" : "bad"} icon={checked.intact ? "shield" : "warning"}>
      <b>The chain is {checked.intact ? "intact" : "broken"}</b>
      {checked.problem && <p>{checked.problem}</p>}
      <p class="byline">
        <span>
          Checked at <Time at={checked.at} />
        </span>
        <span>Length {entries.toLocaleString("en")}</span>
        {entries > 0 && (
          <span title={hash}>
            Last hash <code>{hash.slice(0, 16)}</code>
          </span>
        )}
      </p>
    </Banner>
  );
}

function Row({ record }: { record: AuditRecord }) {
  const { at, kind, tool, args, outcome, requester, by, refused, rule, reason, member, durationMs, run, hash } = record;
  const facts = {
    "Asked by": requester,
    [kind === "tool" ? "Decided by" : "Clicked by"]: by.join(", "),
    Refused: refused.join(", "),
    "Team member": member,
    Rule: rule,
    Reason: reason,
    Took: durationMs === null ? "" : formatElapsed(durationMs),
    Hash: hash,
  };
  const decided = by.map(nameIn).join(", ");
  return (
    <li>
      <details class="record">
        <summary>
          <Icon name="next" />
          <code class="title">
            <b>{showInvisible(tool)}</b> {gistOfRecord(record)}
          </code>
          <span class="byline">
            <Time at={at} />
            {record.channel && <span>{channelLabel(record)}</span>}
            <span>{kind === "tool" ? `asked by ${nameIn(requester)}` : `clicked by ${decided}`}</span>
            {kind === "tool" && decided && <span>decided by {decided}</span>}
          </span>
          <Status status={outcome} />
        </summary>
        <div class="stack">
          <dl class="facts">
            {Object.entries(facts).map(
              ([name, value]) =>
                value && (
                  <div>
                    <dt>{name}</dt>
                    <dd>{showInvisible(value)}</dd>
                  </div>
                ),
            )}
          </dl>
          {args !== null && args !== undefined && <Code text={prettyJson(args)} />}
          {run && <Link to={runPath(run)}>View run</Link>}
        </div>
      </details>
    </li>
  );
}

export function AuditPage() {
  const { channel, user, tool, outcome, since, until, run } = useRoute().query;
  const filter = { channel, user, tool, outcome, since, until, run };
  const list = useList<"records", AuditRecord>("/v1/audit", "records", filter, RECORDS_MS);
  const nothing = Object.values(filter).some(Boolean) ? (
    <Empty icon="search" title="No records match">
      <button type="button" onClick={clearFilters}>
        Clear the filters
      </button>
    </Empty>
  ) : (
    <Empty icon="shield" title="No records yet">
      <p>Each tool call and each click on a card is recorded here.</p>
    </Empty>
  );
  return (
    <>
      <Heading title="Audit" note="Calls and decisions in the channels that you can see, the latest first">
        <div class="filters">
          {Object.entries({ csv: "CSV", jsonl: "JSON Lines" }).map(([format, name]) => (
            <a class="button" href={withQuery("/v1/audit/export", { ...filter, format })} download>
              <Icon name="down" />
              Export {name}
            </a>
          ))}
        </div>
      </Heading>
      <ChainState />
      <search class="filters even">
        <TextFilter name="user" label="Person" />
        <TextFilter name="tool" label="Tool" />
        <ChannelFilter />
        <SelectFilter
          name="outcome"
          label="Outcome"
          options={[["", "Any outcome"], ...OUTCOMES.map((each): [string, string] => [each, labelOf(each)])]}
        />
        <DateFilter name="since" label="From" />
        <DateFilter name="until" label="To" />
        {run && (
          <button type="button" onClick={() => setFilters({ run: "" })}>
            Only one run
            <span class="unseen">. Show all runs</span>
            <Icon name="close" />
          </button>
        )}
      </search>
      <Await loaded={list}>
        {({ records, next }) =>
          records.length || next ? (
            <ul class="panel rows" aria-label={plural(records.length, "record")}>
              {records.map((record) => (
                <Row key={JSON.stringify(record)} record={record} />
              ))}
            </ul>
          ) : (
            nothing
          )
        }
      </Await>
      <More list={list} />
    </>
  );
}
