import { useState } from "preact/hooks";
import { dollars } from "./words.ts";

export interface Series {
  name: string;
  /** Dollars, for each of the chart's dates. */
  daily: number[];
  /** The class that gives its colour. */
  colour: string;
}

const MOST_TICKS = 4;
const MOST_LABELS = 5;
/** A line that is more than so many times above the highest column would flatten the chart. */
const FARTHEST_BUDGET = 4;
// A date names a day of the bot's time zone, and must not shift in the reader's.
const DAY = new Intl.DateTimeFormat(undefined, { month: "short", day: "numeric", timeZone: "UTC" });
export const formatDay = (date: string): string => DAY.format(new Date(date));

/** Round amounts, from zero up to one that covers `most`. */
function ticksUpTo(most: number): number[] {
  const power = 10 ** Math.floor(Math.log10(most / MOST_TICKS));
  const step = power * ([1, 2, 5].find((times) => times * power * MOST_TICKS >= most) ?? 10);
  return Array.from({ length: Math.ceil(most / step) + 1 }, (_, index) => Number((index * step).toPrecision(6)));
}

interface Props {
  dates: string[];
  series: Series[];
  /** A daily one, drawn as a line. */
  budget?: number;
}

/** Stacked columns, one a day. The pointer or the arrow keys pick a day to read. */
export function DailyChart({ dates, series, budget }: Props) {
  const [picked, setPicked] = useState<number>();
  const totals = dates.map((_, day) => series.reduce((sum, { daily }) => sum + (daily[day] ?? 0), 0));
  const peak = Math.max(...totals);
  const limit = budget !== undefined && budget <= peak * FARTHEST_BUDGET ? budget : undefined;
  const ticks = ticksUpTo(Math.max(peak, limit ?? 0) || 1);
  const heightOf = (usd: number) => `${(100 * usd) / (ticks.at(-1) ?? 1)}%`;
  const last = dates.length - 1;
  const day = Math.min(picked ?? last, last);
  const parts = series.flatMap((each) => (each.daily[day] ? { ...each, usd: dollars(each.daily[day]) } : []));
  const [date, total] = [formatDay(dates[day] ?? ""), dollars(totals[day] ?? 0)];
  const labelEvery = Math.ceil(dates.length / MOST_LABELS);
  const digits = (ticks[1] ?? 1) >= 1 ? 0 : Math.max(2, -Math.floor(Math.log10(ticks[1] ?? 1)));

  function point(event: PointerEvent & { currentTarget: HTMLElement }) {
    const { left, width } = event.currentTarget.getBoundingClientRect();
    setPicked(Math.max(0, Math.floor(((event.clientX - left) / width) * dates.length)));
  }
  function press(event: KeyboardEvent) {
    const next = { ArrowLeft: day - 1, ArrowRight: day + 1, Home: 0, End: last }[event.key];
    if (next === undefined) return;
    event.preventDefault();
    setPicked(Math.max(0, next));
  }

  return (
    <figure class="chart">
      <div class="plot">
        {ticks.map((tick) => (
          <div class="tick" style={{ bottom: heightOf(tick) }} aria-hidden="true">
            <small>
              ${tick.toLocaleString("en", { minimumFractionDigits: digits, maximumFractionDigits: digits })}
            </small>
          </div>
        ))}
        <div
          class="columns"
          role="slider"
          tabIndex={0}
          aria-label="Spend by day"
          aria-valuemin={0}
          aria-valuemax={last}
          aria-valuenow={day}
          aria-valuetext={[`${date}: ${total}`, ...parts.map(({ name, usd }) => `${name} ${usd}`)].join(", ")}
          onPointerMove={point}
          onPointerDown={point}
          onPointerLeave={(event) => event.pointerType === "mouse" && setPicked(undefined)}
          onFocus={() => setPicked(day)}
          onBlur={() => setPicked(undefined)}
          onKeyDown={press}
        >
          {dates.map((each, index) => (
            <div key={each} class={picked !== undefined && index === day ? "column picked" : "column"}>
              <div class="bar" style={{ height: heightOf(totals[index] ?? 0) }}>
                {series.map(({ daily, colour }) => (
                  <i class={colour} style={{ height: `${(100 * (daily[index] ?? 0)) / (totals[index] || 1)}%` }} />
                ))}
              </div>
              {(last - index) % labelEvery === 0 && <small>{formatDay(each)}</small>}
            </div>
          ))}
        </div>
        {limit !== undefined && (
          <div class="limit" style={{ bottom: heightOf(limit) }}>
            <small>Daily budget {dollars(limit)}</small>
          </div>
        )}
        {picked !== undefined && (
          <div
            class={day > last / 2 ? "tip left" : "tip right"}
            style={{ "--at": `${(100 * (day + 0.5)) / dates.length}%` }}
            aria-hidden="true"
          >
            <p>
              <b>{date}</b>
              <b class="amount">{total}</b>
            </p>
            {parts.map(({ name, colour, usd }) => (
              <p>
                <i class={`swatch ${colour}`} />
                <span class="name">{name}</span>
                <span class="amount">{usd}</span>
              </p>
            ))}
          </div>
        )}
      </div>
      <figcaption>
        {series.map(({ name, colour }) => (
          <span>
            <i class={`swatch ${colour}`} />
            {name}
          </span>
        ))}
      </figcaption>
    </figure>
  );
}
