import type { ComponentChildren } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { Icon } from "./icon.tsx";

/** Scrolls sideways, with an arrow at each edge that hides more. A phone shows no scroll bar until it is touched. */
export function Sideways({ children }: { children: ComponentChildren }) {
  const strip = useRef<HTMLDivElement>(null);
  const [before, setBefore] = useState(false);
  const [after, setAfter] = useState(false);

  function measure() {
    const { scrollLeft = 0, scrollWidth = 0, clientWidth = 0 } = strip.current ?? {};
    setBefore(scrollLeft > 1);
    setAfter(scrollWidth - scrollLeft - clientWidth > 1);
  }

  useLayoutEffect(() => {
    const sizes = new ResizeObserver(measure);
    for (const element of strip.current ? [strip.current, ...strip.current.children] : []) sizes.observe(element);
    return () => sizes.disconnect();
  }, []);

  return (
    <div class="sideways">
      <div ref={strip} class="strip" onScroll={measure}>
        {children}
      </div>
      {before && (
        <span class="more before" role="img" aria-label="More to the left">
          <Icon name="back" />
        </span>
      )}
      {after && (
        <span class="more after" role="img" aria-label="More to the right">
          <Icon name="next" />
        </span>
      )}
    </div>
  );
}
