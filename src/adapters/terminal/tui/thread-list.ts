import { matchesKey, ScrollView, type TUI } from "@earendil-works/pi-tui";
import { oneLine } from "../../../base/text.ts";
import { askedFor, openCardsOf, type Summary } from "../../../sessions/index/summary.ts";
import { harmless, withStyle } from "../text.ts";
import { clipped, component, dim, spread } from "./lines.ts";
import type { OpenThread } from "./open-thread.ts";
import type { OpenThreads } from "./open-threads.ts";
import { TextBox } from "./text-box.ts";

const MOST_LISTED = 200;
const AGES: [unit: string, ms: number][] = [
  ["d", 86_400_000],
  ["h", 3_600_000],
  ["m", 60_000],
];

interface Row {
  id: string;
  title: string;
  lastAt: number;
  status?: "working" | "card";
}

function ageOf(at: number): string {
  const age = Date.now() - at;
  const [unit, ms] = AGES.find(([, length]) => age >= length) ?? [];
  return ms ? `${Math.floor(age / ms)}${unit}` : "now";
}

function noteOf({ status, lastAt }: Row): string {
  if (status === "card") return withStyle("waits", "yellow", "bold");
  return status ? withStyle("works", "cyan") : dim(ageOf(lastAt));
}

/** The terminal's threads: the stored ones from the index, and the open ones as they are now. */
export class ThreadList {
  readonly view = new ScrollView(component((width) => this.#render(width)));
  /** Set while the person picks a thread. Its text narrows the list. */
  search: TextBox | undefined;
  /** Those that this process has had open stay as it last saw them, until the index has something newer. */
  readonly #known = new Map<string, Row>();
  #picked: string | undefined;

  constructor(
    private readonly display: TUI,
    private readonly threads: OpenThreads,
  ) {}

  /** The title of the thread on the screen. */
  get title(): string {
    return this.#rowOf(this.threads.current).title;
  }

  /** How many of the other threads have a card open. */
  get waiting(): number {
    return this.#rows().filter(({ id, status }) => status === "card" && id !== this.threads.current.id).length;
  }

  async load(): Promise<void> {
    for (const summary of await this.threads.current.held.latest(MOST_LISTED)) this.#learn(summary);
  }

  open(): void {
    this.search = new TextBox(this.display);
    this.#picked = this.threads.current.id;
  }

  /** Gives the id of the thread that this key picks, if it does. */
  press(data: string): string | undefined {
    const rows = this.#found();
    const at = this.#positionIn(rows);
    const step = Number(matchesKey(data, "down")) - Number(matchesKey(data, "up"));
    if (matchesKey(data, "enter")) return rows[at]?.id;
    if (!step) this.search?.handleInput(data);
    this.#picked = step ? (rows[at + step] ?? rows[at])?.id : undefined;
    this.view.scrollTo(step ? at + step - Math.floor(this.view.viewportHeight / 2) : 0);
    return undefined;
  }

  #learn(summary: Summary): void {
    const { thread: id, lastAt } = summary;
    const title = harmless(oneLine(summary.title, 200)) || "Untitled";
    const known = this.#known.get(id);
    if (known && known.lastAt > lastAt) known.title = title;
    else this.#known.set(id, { id, title, lastAt, status: openCardsOf(summary).length ? "card" : undefined });
  }

  #rowOf({ id, card, isWorking, held }: OpenThread): Row {
    const { runs, lastAt } = held.directThread.state;
    const asked = runs[0] ? harmless(oneLine(askedFor(runs[0]), 200)) : "New thread";
    const status = card ? "card" : isWorking ? "working" : undefined;
    const row: Row = { id, title: this.#known.get(id)?.title ?? asked, lastAt: lastAt || Date.now(), status };
    if (runs.length) this.#known.set(id, row);
    return row;
  }

  #rows(): Row[] {
    const open = this.threads.all.map((thread) => [thread.id, this.#rowOf(thread)] as const);
    return [...new Map([...this.#known, ...open]).values()].sort((a, b) => b.lastAt - a.lastAt);
  }

  #found(): Row[] {
    const words = this.search?.getText().toLowerCase().split(/\s+/) ?? [];
    return this.#rows().filter(({ id, title }) =>
      words.every((word) => title.toLowerCase().includes(word) || id === word),
    );
  }

  #positionIn(rows: Row[]): number {
    return Math.max(
      0,
      rows.findIndex(({ id }) => id === this.#picked),
    );
  }

  #render(width: number): string[] {
    const rows = this.#found();
    const picked = this.search && rows[this.#positionIn(rows)];
    const lines = rows.map((row) => {
      const isCurrent = row.id === this.threads.current.id;
      const title =
        row === picked ? withStyle(row.title, "inverse") : isCurrent ? withStyle(row.title, "bold") : row.title;
      return spread(`${row === picked ? "❯" : isCurrent ? withStyle("•", "cyan") : " "} ${title}`, noteOf(row), width);
    });
    return lines.length ? lines : [clipped(dim("  No title has those words."), width)];
  }
}
