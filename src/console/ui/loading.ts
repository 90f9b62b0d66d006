import { useEffect, useRef, useState } from "preact/hooks";
import { messageOf } from "../../base/errors.ts";
import { ApiError, getList, type Page, type Query } from "./api.ts";

const RETRY_MS = 3000;
const RETRY_REFUSED_MS = 60_000;
/** However often a refresh is asked for. */
const SHORTEST_PAUSE_MS = 250;
const ITEMS_A_PAGE = 50;
const READS_A_PAGE = 10;

export interface Loaded<T> {
  data?: T;
  /** Of the last try. `data` is then from an earlier one. */
  error?: ApiError;
  /** `data` is still that of an earlier key. */
  stale: boolean;
  refresh(): void;
}

const isRefusal = ({ status }: ApiError) => status >= 400 && status < 500;

/** Loads when `key` changes, and again `everyMs` after each answer while the tab is in view. One load runs at a time. */
export function useLoad<T>(key: string, load: () => Promise<T>, everyMs: number | ((data: T) => number)): Loaded<T> {
  const [state, setState] = useState<{ key?: string; data?: T; error?: ApiError }>({});
  const refresh = useRef(() => {});

  useEffect(() => {
    let [left, busy, wanted] = [false, false, false];
    let timer: ReturnType<typeof setTimeout> | undefined;

    async function run() {
      wanted = busy;
      if (busy) return;
      clearTimeout(timer);
      busy = true;
      let pause = RETRY_MS;
      try {
        const data = await load();
        pause = typeof everyMs === "number" ? everyMs : everyMs(data);
        if (!left) setState({ key, data });
      } catch (thrown) {
        const error = thrown instanceof ApiError ? thrown : new ApiError(0, messageOf(thrown));
        if (isRefusal(error)) pause = RETRY_REFUSED_MS;
        // An outage leaves the page as it was. What the visitor may no longer see goes.
        if (!left)
          setState((was) => ({ key, error, data: was.key === key && !isRefusal(error) ? was.data : undefined }));
      }
      busy = false;
      if (!left) timer = setTimeout(runInView, wanted ? SHORTEST_PAUSE_MS : pause);
    }
    const runInView = () => void (document.hidden || run());

    refresh.current = runInView;
    document.addEventListener("visibilitychange", runInView);
    void run();
    return () => {
      left = true;
      clearTimeout(timer);
      document.removeEventListener("visibilitychange", runInView);
    };
  }, [key]);

  const stale = state.key !== key;
  return { data: state.data, error: stale ? undefined : state.error, stale, refresh: () => refresh.current() };
}

/** The start of a long list, which `showMore` lengthens. */
export function useList<Key extends string, Item>(path: string, key: Key, query: Query, everyMs: number) {
  const filter = JSON.stringify(query);
  const [asked, setAsked] = useState({ filter, pages: 1 });
  const pages = asked.filter === filter ? asked.pages : 1;
  const limits = { most: pages * ITEMS_A_PAGE, pages: pages * READS_A_PAGE };
  const load = () => getList<Key, Page & Record<Key, Item[]>>(path, key, query, limits);
  return { ...useLoad(`${filter} ${pages}`, load, everyMs), showMore: () => setAsked({ filter, pages: pages + 1 }) };
}

/** The time, renewed each second. */
export function useNow(): number {
  const [now, setNow] = useState(Date.now);
  useEffect(() => {
    const timer = setInterval(() => setNow(Date.now()), 1000);
    return () => clearInterval(timer);
  }, []);
  return now;
}

/** Runs one change at a time, and keeps its error. */
export function useChange() {
  const [busy, setBusy] = useState(false);
  const [error, setError] = useState<string>();
  async function change(send: () => Promise<unknown>): Promise<boolean> {
    if (busy) return false;
    setBusy(true);
    setError(undefined);
    try {
      await send();
      return true;
    } catch (thrown) {
      setError(messageOf(thrown));
      return false;
    } finally {
      setBusy(false);
    }
  }
  return { change, busy, error };
}
