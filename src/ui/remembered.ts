import { useLayoutEffect, useState } from "preact/hooks";

/** "memory" is for what cannot be written as JSON, and lasts until a reload. */
type StorageKind = "sessionStorage" | "localStorage" | "memory";

const values = new Map<string, unknown>();
const changes = new EventTarget();

function recall(storage: StorageKind, key: string): unknown {
  try {
    return storage === "memory" ? undefined : JSON.parse(window[storage].getItem(key) ?? "null");
  } catch {
    return undefined;
  }
}

/** State that outlives its component and a reload. By default it belongs to the tab, so two tabs can be two people. */
export function useRemembered<T>(key: string, initial: T, storage: StorageKind = "sessionStorage") {
  const [, setVersion] = useState(0);
  useLayoutEffect(() => {
    const redraw = () => setVersion((version) => version + 1);
    changes.addEventListener(key, redraw);
    return () => changes.removeEventListener(key, redraw);
  }, [key]);

  function read(): T {
    if (!values.has(key)) values.set(key, recall(storage, key) ?? initial);
    return values.get(key) as T;
  }

  function remember(change: (before: T) => T): void {
    values.set(key, change(read()));
    changes.dispatchEvent(new Event(key));
    try {
      if (storage !== "memory") window[storage].setItem(key, JSON.stringify(read()));
    } catch {
      // Storage is full or switched off. The page works without it.
    }
  }

  return [read(), remember] as const;
}
