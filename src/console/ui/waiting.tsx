import { useEffect, useState } from "preact/hooks";
import { plural, showInvisible } from "../../base/text.ts";
import { Icon } from "../../ui/icon.tsx";
import { ApiError, get } from "./api.ts";
import { Card, cardPath, FreezeNote } from "./card.tsx";
import { type Loaded, useLoad, useNow } from "./loading.ts";
import { Await, ChatLink, Empty, Heading } from "./parts.tsx";
import { Link, runPath } from "./route.tsx";
import type { CardDetail, Cards, OpenCard, RunDetail } from "./shapes.ts";
import { capitalised, channelLabel, formatAge } from "./words.ts";

const RUN_MS = 3_600_000;

const isOpen = ({ state }: OpenCard) => state === "open";

/**
 * Every card that was open during this visit. One that settles stays where it is and new ones come last, since a list
 * that shifts could turn a click into the approval of another card.
 */
function useSteadyCards(listed: OpenCard[]) {
  const [shown, setShown] = useState(() => new Map(listed.map((card) => [card.id, card])));
  const put = (cards: OpenCard[]) =>
    setShown((before) => {
      // A list that was read before a decision must not open its card again.
      const news = cards.filter(({ id }) => (before.get(id)?.state ?? "open") === "open");
      return new Map([...before, ...news.map((card) => [card.id, card] as const)]);
    });
  const keep = (wanted: (card: OpenCard) => boolean) =>
    setShown((before) => new Map([...before].filter(([, card]) => wanted(card))));

  useEffect(() => {
    put(listed);
    const left = [...shown.values()].filter((card) => isOpen(card) && !listed.some(({ id }) => id === card.id));
    for (const { id } of left) {
      get<CardDetail>(cardPath(id)).then(
        (card) => put([card]),
        (error) => error instanceof ApiError && error.status === 404 && keep((card) => card.id !== id),
      );
    }
  }, [listed]);
  return { cards: [...shown.values()], put, clearSettled: () => keep(isOpen) };
}

function Age({ card: { openedAt, expiresAt } }: { card: OpenCard }) {
  const now = useNow();
  return (
    <span class="age">
      <Icon name="clock" />
      <b>Waiting {formatAge(now - Date.parse(openedAt))}</b>
      {expiresAt && <small>expires in {formatAge(Date.parse(expiresAt) - now)}</small>}
    </span>
  );
}

/** What was asked for, which in chat is the top of the thread. A reader of the approval channel may not see it. */
function RunLine({ id }: { id: string }) {
  const { data: run } = useLoad(id, () => get<RunDetail>(`/v1/runs/${encodeURIComponent(id)}`), RUN_MS);
  const inputs = Object.entries(run?.inputs ?? {}).map(([name, value]) => `${name}=${value}`);
  const text = showInvisible([run?.title || "No title", ...inputs].join(" "));
  return (
    <p class="run-line">
      {run && (
        <Link to={runPath(id)}>
          <Icon name="thread" />
          <span class="title" title={text}>
            {text}
          </span>
        </Link>
      )}
    </p>
  );
}

function CardList({ listed, refresh }: { listed: OpenCard[]; refresh(): void }) {
  const { cards, put, clearSettled } = useSteadyCards(listed);
  const settled = cards.filter((card) => !isOpen(card)).length;
  function onDecided(card: CardDetail) {
    put([card]);
    refresh();
  }
  if (!cards.length) {
    return (
      <Empty icon="check" title="Nothing is waiting">
        <p>When a run needs an approval, a sign-off or an answer, its card appears here and in its thread.</p>
      </Empty>
    );
  }
  return (
    <>
      {cards.map((card) => (
        <Card key={card.id} card={card} onDecided={onDecided}>
          <header>
            <span class={isOpen(card) ? "tag waiting" : "tag"}>{capitalised(card.kind)}</span>
            <p class="byline">
              <span>{channelLabel(card)}</span>
              <span>{card.requester.name}</span>
              <ChatLink link={card.link} />
            </p>
            {isOpen(card) ? <Age card={card} /> : <span class="age settled">Settled</span>}
            <RunLine id={card.run} />
          </header>
        </Card>
      ))}
      {settled > 0 && (
        <button type="button" class="show-more" onClick={clearSettled}>
          Clear {plural(settled, "settled card")}
        </button>
      )}
    </>
  );
}

export function WaitingPage({ cards }: { cards: Loaded<Cards> }) {
  const open = cards.data?.cards.length;
  return (
    <>
      <Heading
        title="Waiting"
        note={open ? plural(open, "open card") + (open > 1 ? ", the oldest first" : "") : "Cards that need a person"}
      />
      <FreezeNote freeze={cards.data?.freeze} />
      <Await loaded={cards}>{(data) => <CardList listed={data.cards} refresh={cards.refresh} />}</Await>
    </>
  );
}
