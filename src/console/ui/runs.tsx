import { showInvisible } from "../../base/text.ts";
import { Ratings } from "./feedback.tsx";
import { ChannelFilter, SelectFilter, TextFilter } from "./filters.tsx";
import { useList } from "./loading.ts";
import { Await, Empty, Heading, labelOf, More, Status, Time } from "./parts.tsx";
import { clearFilters, Link, runPath, useRoute } from "./route.tsx";
import type { ListedRun } from "./shapes.ts";
import { channelLabel, dollars, formatElapsed } from "./words.ts";

const RUNS_MS = 5000;
const STATUSES: ListedRun["status"][] = [
  "queued",
  "running",
  "waiting",
  "completed",
  "failed",
  "stopped",
  "limit",
  "budget",
];

function Row({ run }: { run: ListedRun }) {
  const { id, status, title, requester, queuedAt, endedAt, usd } = run;
  return (
    <li>
      <Link to={runPath(id)} class="run">
        <span class="title">{showInvisible(title) || "No title"}</span>
        <span class="byline">
          <span>{channelLabel(run)}</span>
          <span>{requester.name}</span>
          <Time at={queuedAt} />
          {endedAt && <span>{formatElapsed(Date.parse(endedAt) - Date.parse(queuedAt))}</span>}
          <Ratings counts={run} />
        </span>
        <Status status={status} />
        <span class="amount">{dollars(usd)}</span>
      </Link>
    </li>
  );
}

export function RunsPage() {
  const { query, status, channel } = useRoute().query;
  const list = useList<"runs", ListedRun>("/v1/runs", "runs", { query, status, channel }, RUNS_MS);
  const nothing =
    query || status || channel ? (
      <Empty icon="search" title="No runs match">
        <p>A search finds whole words from a thread's requests, answers and calls.</p>
        <button type="button" onClick={clearFilters}>
          Clear the filters
        </button>
      </Empty>
    ) : (
      <Empty icon="list" title="No runs yet">
        <p>Ask the bot something in a channel that you can see, and its run appears here.</p>
      </Empty>
    );
  return (
    <>
      <Heading title="Runs" note="From the channels that you can see in chat, the latest thread first" />
      <search class="filters">
        <TextFilter name="query" label="Search runs" wide />
        <SelectFilter
          name="status"
          label="Status"
          options={[["", "Any status"], ...STATUSES.map((each): [string, string] => [each, labelOf(each)])]}
        />
        <ChannelFilter />
      </search>
      <Await loaded={list}>
        {({ runs, next }) =>
          runs.length || next ? (
            <ul class="panel rows" aria-label="Runs">
              {runs.map((run) => (
                <Row key={run.id} run={run} />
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
