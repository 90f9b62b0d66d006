import type { ComponentChildren } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { Icon } from "./icon.tsx";

const OPENERS = "[aria-expanded=false], details:not([open])";

interface Props {
  label: string;
  /** When it changes, the reader has just said or been told something, and wants to see it. */
  cue: string;
  children: ComponentChildren;
}

/** Follows the newest message, until the reader scrolls up or opens something. */
export function Scroller({ label, cue, children }: Props) {
  const viewport = useRef<HTMLDivElement>(null);
  const position = useRef({ following: true, top: 0 }).current;
  const [away, setAway] = useState(false);

  function settle() {
    const view = viewport.current;
    if (!view) return;
    const atEnd = view.scrollHeight - view.scrollTop - view.clientHeight < 4;
    if (atEnd) position.following = true;
    else if (view.scrollTop < position.top) position.following = false;
    if (position.following) view.scrollTop = view.scrollHeight;
    position.top = view.scrollTop;
    setAway(!position.following);
  }

  function follow() {
    Object.assign(position, { following: true, top: 0 });
    settle();
  }

  useLayoutEffect(() => {
    const view = viewport.current;
    if (!view) return undefined;
    const observer = new ResizeObserver(settle);
    for (const element of [view, ...view.children]) observer.observe(element);
    const hold = ({ target }: Event) => {
      if (target instanceof Element && target.closest(OPENERS)) position.following = false;
    };
    view.addEventListener("click", hold, true);
    return () => observer.disconnect();
  }, []);
  useLayoutEffect(follow, [cue]);

  return (
    <div class="scroller">
      <div ref={viewport} class="viewport" role="log" aria-label={label} onScroll={settle}>
        <div class="messages">{children}</div>
      </div>
      {away && (
        <button type="button" class="latest" onClick={follow}>
          <Icon name="down" />
          Latest
        </button>
      )}
    </div>
  );
}
