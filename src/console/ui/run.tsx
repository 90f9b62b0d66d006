import { useEffect } from "preact/hooks";
import { grouped, plural, showInvisible } from "../../base/text.ts";
import { useReading } from "../../ui/events.ts";
import { Icon } from "../../ui/icon.tsx";
import { get, getList, type Page, post, withQuery } from "./api.ts";
import { FreezeNote } from "./card.tsx";
import { type Loaded, useChange, useLoad, useNow } from "./loading.ts";
import { Await, ChatLink, Figure, Heading, labelOf, lookOf, Status, Time } from "./parts.tsx";
import { Link } from "./route.tsx";
import type { Cards, RunDetail, TimelineItem } from "./shapes.ts";
import { Timeline } from "./timeline.tsx";
import { channelLabel, dollars, formatAge, formatElapsed } from "./words.ts";

/** The stream ends with the run, and feedback comes after that. */
const RUN_MS = 10_000;

async function loadRun(path: string) {
  // In this order, a run that has ended comes with its whole timeline.
  const run = await get<RunDetail>(path);
  const { items } = await getList<"items", Page & { items: TimelineItem[] }>(`${path}/timeline`, "items");
  return { run, items };
}

/** Calls `refresh` at each change of the run. A hidden tab gives up its stream, since a browser has only six. */
function useChanges(path: string, live: boolean, refresh: () => void): void {
  const hidden = useReading(document, "visibilitychange", () => document.hidden);
  useEffect(() => {
    if (!live || hidden) return undefined;
    const events = new EventSource(`${path}/events`);
    for (const type of ["status", "item"]) events.addEventListener(type, refresh);
    return () => events.close();
  }, [path, live, hidden]);
}

function Stop({ path, refresh }: { path: string; refresh(): void }) {
  const { change, error } = useChange();
  return (
    <>
      <button type="button" class="danger" onClick={() => change(() => post(`${path}/stop`).then(refresh))}>
        <Icon name="stop" />
        Stop
      </button>
      {error && (
        <p class="error" role="alert">
          {error}
        </p>
      )}
    </>
  );
}

const Since = ({ at }: { at: string }) => <>{formatAge(useNow() - Date.parse(at))}</>;

function Figures({ run }: { run: RunDetail }) {
  const { status, queuedAt, endedAt, usd, unpriced, estimated, simulated, tokens, model } = run;
  const cautions = [
    simulated && "simulated",
    estimated && "estimated",
    unpriced && `${plural(unpriced, "call")} unpriced`,
  ];
  return (
    <dl class="panel figures">
      <Figure label="Status">
        <Status status={status} />
      </Figure>
      <Figure label={endedAt ? "Took" : "So far"}>
        {endedAt ? formatElapsed(Date.parse(endedAt) - Date.parse(queuedAt)) : <Since at={queuedAt} />}
      </Figure>
      <Figure label="Cost" note={cautions.filter(Boolean).join(", ")}>
        {dollars(usd)}
      </Figure>
      <Figure label="Tokens" note={model}>
        {grouped(tokens)}
      </Figure>
    </dl>
  );
}

const Steps = ({ steps }: { steps: NonNullable<RunDetail["steps"]> }) => (
  <ol class="steps" aria-label="Steps">
    {steps.map(({ name, status }) => {
      const [tone, icon] = lookOf(status);
      return (
        <li class={tone}>
          <Icon name={icon} />
          <span>
            {showInvisible(name)}
            <small>{labelOf(status)}</small>
          </span>
        </li>
      );
    })}
  </ol>
);

export function RunPage({ id, cards }: { id: string; cards: Loaded<Cards> }) {
  const path = `/v1/runs/${encodeURIComponent(id)}`;
  const loaded = useLoad(path, () => loadRun(path), RUN_MS);
  function refresh() {
    loaded.refresh();
    cards.refresh();
  }
  useChanges(path, loaded.data !== undefined && !loaded.data.run.endedAt, refresh);
  return (
    <>
      <Link to="/runs" class="back">
        <Icon name="back" />
        All runs
      </Link>
      <Await loaded={loaded}>
        {({ run, items }) => (
          <>
            <Heading
              title={showInvisible(run.title) || "No title"}
              note={
                <>
                  <span>{channelLabel(run)}</span>
                  <span>{run.requester.name}</span>
                  <Time at={run.queuedAt} />
                  <ChatLink link={run.link} />
                  <Link to={withQuery("/audit", { run: id })}>Audit records</Link>
                </>
              }
            >
              {!run.endedAt && <Stop path={path} refresh={refresh} />}
            </Heading>
            {!run.endedAt && <FreezeNote freeze={cards.data?.freeze} />}
            <Figures run={run} />
            {run.steps && <Steps steps={run.steps} />}
            <Timeline run={run} items={items} onDecided={refresh} />
          </>
        )}
      </Await>
    </>
  );
}
