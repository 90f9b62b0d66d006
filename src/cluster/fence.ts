import { type Adapter, PlatformError } from "../channels/adapter.ts";
import { intercept, WRITES } from "../channels/intercept.ts";
import type { Store } from "../store/store.ts";
import type { LeaseStatus } from "./leader-lease.ts";

const NOT_SEATED = "This gateway cannot confirm that it is the active one.";

type Ask = () => Promise<LeaseStatus>;

/**
 * An adapter that writes only for the active gateway. While its seat is in doubt it may still post, since that is how
 * people learn that their message was not accepted; a thread's own posts need the store first.
 */
export const fencedAdapter = (adapter: Adapter, hold: Ask): Adapter =>
  intercept(adapter, WRITES, async (method, call) => {
    const verdict = await hold();
    if (verdict === "held" || (verdict === "unsure" && (method === "post" || method === "open"))) return call();
    // Of all failures, only this kind says both "it did not happen" and "do not give up".
    throw new PlatformError("limited", NOT_SEATED);
  });

/** A store whose overwrites are the active gateway's alone. A stale record of a screen would double its messages. */
export function fencedStore(store: Store, hold: Ask): Store {
  const check = async () => {
    if ((await hold()) !== "held") throw new Error(NOT_SEATED);
  };
  return {
    get: (key) => store.get(key),
    getMany: (keys) => store.getMany(keys),
    keys: (prefix) => store.keys(prefix),
    create: (key, value) => store.create(key, value),
    set: (key, value) => check().then(() => store.set(key, value)),
    delete: (...keys) => check().then(() => store.delete(...keys)),
    close: () => store.close(),
  };
}
