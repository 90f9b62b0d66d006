import { type ComponentChildren, createContext } from "preact";
import { useCallback, useLayoutEffect, useRef, useState } from "preact/hooks";
import { Icon } from "./icon.tsx";

const OPENERS = "[aria-expanded=false], details:not([open])";

/** Makes the scroller around the caller follow the newest message again. */
export const FollowContext = createContext(() => {});

interface Props {
  label: string;
  /** When it changes, the reader has just said or been told something, and wants to see it. */
  cue: string;
  /** A card is open, which a reader who has scrolled up should know. */
  waiting?: boolean;
  children: ComponentChildren;
}

/** Follows the newest message, until the reader scrolls up or opens something. */
export function Scroller({ label, cue, waiting, children }: Props) {
  const viewport = useRef<HTMLDivElement>(null);
  const position = useRef({ following: true, top: 0 }).current;
  const [away, setAway] = useState(false);

  function settle() {
    const view = viewport.current;
    if (!view) return;
    if (view.scrollHeight - view.scrollTop - view.clientHeight < 4) position.following = true;
    if (position.following) view.scrollTop = view.scrollHeight;
    position.top = view.scrollTop;
    setAway(!position.following);
  }

  // A card that folds moves the view up too. Each change of content is settled at once, before its scroll event
  // comes, so only the reader can have moved the view since.
  function scrolled() {
    if ((viewport.current?.scrollTop ?? 0) < position.top) position.following = false;
    settle();
  }

  const follow = useCallback(() => {
    position.following = true;
    settle();
  }, []);

  useLayoutEffect(() => {
    const view = viewport.current;
    if (!view) return undefined;
    const sizes = new ResizeObserver(settle);
    for (const element of [view, ...view.children]) sizes.observe(element);
    const content = new MutationObserver(settle);
    content.observe(view, { subtree: true, childList: true, characterData: true });
    const hold = ({ target }: Event) => {
      if (target instanceof Element && target.closest(OPENERS)) position.following = false;
    };
    view.addEventListener("click", hold, true);
    return () => {
      sizes.disconnect();
      content.disconnect();
    };
  }, []);
  useLayoutEffect(follow, [cue]);

  return (
    <div class={away ? "scroller away" : "scroller"}>
      <div ref={viewport} class="viewport" role="log" aria-label={label} tabIndex={-1} onScroll={scrolled}>
        <div class="messages">
          <FollowContext.Provider value={follow}>{children}</FollowContext.Provider>
        </div>
      </div>
      {away && (
        <button type="button" class="latest" onClick={follow}>
          <Icon name="down" />
          Latest
          {waiting && <span class="tag waiting">Needs a decision</span>}
        </button>
      )}
    </div>
  );
}
