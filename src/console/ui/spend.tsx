import { useState } from "preact/hooks";
import { grouped, plural, showInvisible } from "../../base/text.ts";
import { get } from "./api.ts";
import { DailyChart, formatDay, type Series } from "./chart.tsx";
import { ChannelFilter, Segments } from "./filters.tsx";
import { useLoad } from "./loading.ts";
import { Await, Banner, Empty, Figure, Heading } from "./parts.tsx";
import { useRoute } from "./route.tsx";
import type { Budget, Cost, Spender } from "./shapes.ts";
import { dollars } from "./words.ts";

const COST_MS = 30_000;
/** So many spenders have a colour of their own. */
const COLOURS = 5;
const FIRST_SHOWN = 6;
const NEARLY_SPENT = 0.8;

type Grouping = "channels" | "people" | "models";
const TITLES: Record<Grouping, string> = { channels: "Channels", people: "People", models: "Models" };

const hashed = (id: string | undefined, name: string) => (name === id || name === "Direct message" ? name : `#${name}`);
const nameOf = (by: Grouping, { id, name }: Spender) => showInvisible(by === "channels" ? hashed(id, name) : name);
const colourOf = (rank: number) => (rank < COLOURS ? `series-${rank}` : "series-rest");

function seriesOf(cost: Cost, by: Grouping): Series[] {
  const top = cost[by].slice(0, COLOURS);
  const named = top.map((each, rank) => ({ name: nameOf(by, each), daily: each.daily, colour: colourOf(rank) }));
  if (cost[by].length <= COLOURS) return named;
  const rest = cost.days.map(({ usd }, day) => top.reduce((left, { daily }) => left - (daily[day] ?? 0), usd));
  // Below a billionth of a dollar, it is the sum's rounding.
  return [...named, { name: "Others", daily: rest.map((usd) => (usd > 5e-10 ? usd : 0)), colour: colourOf(COLOURS) }];
}

function useFirstFew<T>(all: T[]) {
  const [open, setOpen] = useState(false);
  const toggle = all.length > FIRST_SHOWN && (
    <button type="button" class="unfold" aria-expanded={open} onClick={() => setOpen(!open)}>
      {open ? "Show less" : `Show ${all.length - FIRST_SHOWN} more`}
    </button>
  );
  return [open ? all : all.slice(0, FIRST_SHOWN), toggle] as const;
}

const Bar = ({ share, colour }: { share: number; colour: string }) => (
  <span class="track" aria-hidden="true">
    <i class={colour} style={{ width: `${100 * Math.min(1, share)}%` }} />
  </span>
);

function Ranking({ cost, by, charted }: { cost: Cost; by: Grouping; charted: boolean }) {
  const [shown, toggle] = useFirstFew(cost[by]);
  const most = cost[by][0]?.usd || 1;
  return (
    <section class="panel padded" aria-label={TITLES[by]}>
      <h2>{TITLES[by]}</h2>
      <ul class="bars">
        {shown.map((each, rank) => (
          <li key={each.id} title={`${each.id} · ${plural(each.calls, "call")}`}>
            <span class="name">{nameOf(by, each)}</span>
            <span class="amount">{each.unpriced === each.calls ? "no price" : dollars(each.usd)}</span>
            <Bar share={each.usd / most} colour={charted ? colourOf(rank) : "series-rest"} />
          </li>
        ))}
      </ul>
      {toggle}
    </section>
  );
}

const usedOf = ({ spentUsd, limitUsd }: Budget) => (limitUsd ? spentUsd / limitUsd : 1);

function Budgets({ budgets }: { budgets: Budget[] }) {
  const [shown, toggle] = useFirstFew(budgets.toSorted((a, b) => usedOf(b) - usedOf(a)));
  return (
    <section class="panel padded" aria-label="Budgets">
      <h2>Budgets</h2>
      {!budgets.length && (
        <p class="byline">
          No daily or monthly budget covers what you can see. An operator sets them under “budget” in the config.
        </p>
      )}
      <ul class="bars budgets">
        {shown.map((budget) => {
          const { scope, id, name = id ?? "", span, spentUsd, limitUsd } = budget;
          const used = usedOf(budget);
          const colour = used >= 1 ? "spent" : used >= NEARLY_SPENT ? "nearly-spent" : "series-0";
          return (
            <li>
              <span class="name">
                {scope === "bot" ? "The whole bot" : showInvisible(scope === "channel" ? hashed(id, name) : name)}{" "}
                <small>{span === "daily" ? "today" : "this month"}</small>
              </span>
              <b class="amount">{Math.floor(100 * used)}%</b>
              <Bar share={used} colour={colour} />
              <small>
                {dollars(spentUsd)} of {dollars(limitUsd)}
              </small>
            </li>
          );
        })}
      </ul>
      {toggle}
    </section>
  );
}

function Figures({ cost: { total, days, elsewhere } }: { cost: Cost }) {
  const peak = days.reduce((most, day) => (day.usd > most.usd ? day : most));
  return (
    <dl class="panel figures">
      <Figure
        label="Total"
        note={elsewhere?.usd ? `and ${dollars(elsewhere.usd)} where you cannot see` : plural(days.length, "day")}
      >
        {dollars(total.usd)}
      </Figure>
      <Figure label="Today" note={plural(days.at(-1)?.calls ?? 0, "call")}>
        {dollars(days.at(-1)?.usd ?? 0)}
      </Figure>
      <Figure label="Costliest day" note={formatDay(peak.date)}>
        {dollars(peak.usd)}
      </Figure>
      <Figure
        label="Model calls"
        note={total.unpriced ? `${grouped(total.unpriced)} with no price, not counted` : undefined}
      >
        {grouped(total.calls)}
      </Figure>
    </dl>
  );
}

function Spend({ cost, by, channel }: { cost: Cost; by: Grouping; channel?: string }) {
  const limit = cost.budgets.find(
    ({ span, scope, id }) => span === "daily" && (channel ? scope === "channel" && id === channel : scope === "bot"),
  );
  if (!cost.total.calls) {
    return (
      <Empty icon="chart" title="Nothing was spent">
        <p>No model was called in this period, in the channels that you can see.</p>
      </Empty>
    );
  }
  return (
    <>
      {cost.simulated && (
        <Banner tone="wait" icon="warning">
          The model is scripted, so this spend is simulated. Nothing was charged.
        </Banner>
      )}
      <Figures cost={cost} />
      <section class="panel padded" aria-label="By day">
        <header>
          <h2>By day</h2>
          <Segments
            name="by"
            label="Split by"
            options={[
              ["", "Channel"],
              ["people", "Person"],
              ["models", "Model"],
            ]}
          />
        </header>
        <DailyChart dates={cost.days.map(({ date }) => date)} series={seriesOf(cost, by)} budget={limit?.limitUsd} />
      </section>
      <div class="rankings">
        {(["channels", "people", "models"] as const).map((each) => (
          <Ranking key={each} cost={cost} by={each} charted={each === by} />
        ))}
      </div>
    </>
  );
}

export function SpendPage() {
  const { days, channel, by } = useRoute().query;
  const query = { ...(days === "month" ? { period: "month" } : { days }), channel, limit: 200 };
  const loaded = useLoad(JSON.stringify(query), () => get<Cost>("/v1/cost", query), COST_MS);
  return (
    <>
      <Heading
        title="Spend"
        note={`In the channels that you can see${loaded.data ? `, with days in ${loaded.data.timezone}` : ""}`}
      >
        <div class="filters">
          <Segments
            name="days"
            label="Period"
            options={[
              ["7", "7 days"],
              ["", "30 days"],
              ["90", "90 days"],
              ["month", "This month"],
            ]}
          />
          <ChannelFilter />
        </div>
      </Heading>
      <Await loaded={loaded}>
        {(cost) => (
          <>
            <Spend cost={cost} by={by === "people" || by === "models" ? by : "channels"} channel={channel} />
            <Budgets budgets={cost.budgets} />
          </>
        )}
      </Await>
    </>
  );
}
