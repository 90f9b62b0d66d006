import { useEffect, useState } from "preact/hooks";

type Shelf = "sessionStorage" | "localStorage";

function recall<T>(shelf: Shelf, key: string): T | undefined {
  try {
    return JSON.parse(window[shelf].getItem(key) ?? "null") ?? undefined;
  } catch {
    return undefined;
  }
}

/** State that outlives a reload. By default it belongs to the tab, so that two tabs can be two people. */
export function useRemembered<T>(key: string, initial: T, shelf: Shelf = "sessionStorage") {
  const [value, setValue] = useState(() => recall<T>(shelf, key) ?? initial);
  // Saved by the setter and not by an effect, which would miss a change made after its component has gone.
  const [remember] = useState(() => {
    let latest = value;
    return (change: (before: T) => T) => {
      latest = change(latest);
      setValue(latest);
      try {
        window[shelf].setItem(key, JSON.stringify(latest));
      } catch {
        // Storage is full or switched off. The page works without it.
      }
    };
  });
  return [value, remember] as const;
}

/** The current result of `read`, which may change whenever `source` fires `event`. */
export function useReading<T>(source: EventTarget, event: string, read: () => T): T {
  const [value, setValue] = useState(read);
  useEffect(() => {
    const update = () => setValue(read());
    update();
    source.addEventListener(event, update);
    return () => source.removeEventListener(event, update);
  }, [source, event]);
  return value;
}
