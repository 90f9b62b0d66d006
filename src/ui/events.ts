import { useEffect, useLayoutEffect, useState } from "preact/hooks";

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

/** Calls the latest `listener` for each such event anywhere on the page. */
export function usePageEvent<K extends keyof DocumentEventMap>(
  type: K,
  listener: (event: DocumentEventMap[K]) => void,
) {
  useLayoutEffect(() => {
    document.addEventListener(type, listener);
    return () => document.removeEventListener(type, listener);
  });
}
