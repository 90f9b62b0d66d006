import { type ComponentChildren, createContext } from "preact";
import { useCallback, useLayoutEffect, useRef, useState } from "preact/hooks";
import { Icon } from "../../../ui/icon.tsx";

const OPENERS = "[aria-expanded=false], details:not([open])";
const MARGIN_PX = 12;

/** Makes the scroller around the caller follow the thread again. */
export const FollowContext = createContext(() => {});

interface Props {
  label: string;
  /** When it changes, the reader has just said or been told something, and wants to see it. */
  showNewestOn: string;
  children: ComponentChildren;
}

interface Position {
  following: boolean;
  /** The card that is followed. Without one, the newest message is. */
  card?: Element | null;
  /** The card that the run was waiting for at the last look. */
  blocking?: Element | null;
  top: number;
}

/** Calls run in order, so of several open cards it is the first that holds the run up. */
const blockingCard = (view: Element | null) => view?.querySelector(".card.blocking");
const cardToDecide = (view: Element | null) => blockingCard(view) ?? view?.querySelector(".card.open");

/** How far to scroll to put the card at the top or, if it is taller than the view, its buttons at the bottom. */
function distanceTo(card: Element, view: Element): number {
  const [inner, outer] = [card.getBoundingClientRect(), view.getBoundingClientRect()];
  return Math.round(Math.max(inner.top - outer.top - MARGIN_PX, inner.bottom - outer.bottom + MARGIN_PX));
}

/** Where the buttons of the card to decide are, if they are out of view. */
function sideOfDecision(view: Element): "above" | "below" | undefined {
  const buttons = cardToDecide(view)?.querySelector(".controls")?.getBoundingClientRect();
  if (!buttons) return undefined;
  const { top, bottom } = view.getBoundingClientRect();
  return buttons.bottom > bottom ? "below" : buttons.top < top ? "above" : undefined;
}

/** Follows the card that the run waits for, or else the newest message, until the reader scrolls or opens something. */
export function Scroller({ label, showNewestOn, children }: Props) {
  const viewport = useRef<HTMLDivElement>(null);
  const position = useRef<Position>({ following: true, top: 0 }).current;
  const [away, setAway] = useState(false);
  const [decision, setDecision] = useState<"above" | "below">();

  function settle() {
    const view = viewport.current;
    if (!view) return;
    const isAtEnd = view.scrollHeight - view.scrollTop - view.clientHeight < 4;
    if (isAtEnd && !position.following) Object.assign(position, { following: true, card: undefined });
    const blocking = blockingCard(view);
    if (blocking !== position.blocking) position.card = position.blocking = blocking;
    const { following, card } = position;
    if (following) view.scrollTop = card?.isConnected ? view.scrollTop + distanceTo(card, view) : view.scrollHeight;
    position.top = view.scrollTop;
    setAway(!following);
    setDecision(sideOfDecision(view));
  }

  // A card that folds moves the view too. Each change of content is settled at once, before its scroll event
  // comes, so only the reader can have moved the view since.
  function scrolled() {
    if (viewport.current?.scrollTop !== position.top) position.following = false;
    settle();
  }

  function follow(card?: Element | null) {
    Object.assign(position, { following: true, card });
    settle();
  }
  const followRun = useCallback(() => follow(blockingCard(viewport.current)), []);

  useLayoutEffect(() => {
    const view = viewport.current;
    if (!view) return undefined;
    const sizes = new ResizeObserver(settle);
    for (const element of [view, ...view.children]) sizes.observe(element);
    const content = new MutationObserver(settle);
    content.observe(view, { subtree: true, childList: true, characterData: true });
    const stay = ({ target }: Event) => {
      if (target instanceof Element && target.closest(OPENERS)) position.following = false;
    };
    view.addEventListener("click", stay, true);
    return () => {
      sizes.disconnect();
      content.disconnect();
    };
  }, []);
  useLayoutEffect(() => follow(), [showNewestOn]);

  return (
    <div class={away ? "scroller away" : "scroller"}>
      <div ref={viewport} class="viewport" role="log" aria-label={label} tabIndex={-1} onScroll={scrolled}>
        <div class="messages">
          <FollowContext.Provider value={followRun}>{children}</FollowContext.Provider>
        </div>
      </div>
      {decision && (
        <button type="button" class={`jump ${decision}`} onClick={() => follow(cardToDecide(viewport.current))}>
          <Icon name={decision === "above" ? "up" : "down"} />
          <span class="tag waiting">Needs a decision</span>
        </button>
      )}
      {away && decision !== "below" && (
        <button type="button" class="jump below" onClick={() => follow()}>
          <Icon name="down" />
          Latest
        </button>
      )}
    </div>
  );
}
