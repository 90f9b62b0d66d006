import { type Adapter, PlatformError } from "../channels/adapter.ts";
import { intercept, WRITES } from "../channels/intercept.ts";
import type { Store } from "../store/store.ts";
import type { LeaseStatus } from "./leader-lease.ts";

const NOT_ACTIVE = "This gateway cannot confirm that it is the active one.";

/**
 * An adapter that writes only for the active gateway. While the lease is in doubt it may still post, so that people
 * learn that their message was not accepted. A session's own posts are held back then, as they need the store first.
 */
export const fencedAdapter = (adapter: Adapter, leaseStatus: () => Promise<LeaseStatus>): Adapter =>
  intercept(adapter, WRITES, async (method, call) => {
    const status = await leaseStatus();
    if (status === "held" || (status === "unsure" && (method === "post" || method === "open"))) return call();
    // Of all failures, only this kind says both "it did not happen" and "do not give up".
    throw new PlatformError("limited", NOT_ACTIVE);
  });

/** A store in which only the active gateway may overwrite or delete. Creating is safe with many writers. */
export function fencedStore(store: Store, leaseStatus: () => Promise<LeaseStatus>): Store {
  const check = async () => {
    if ((await leaseStatus()) !== "held") throw new Error(NOT_ACTIVE);
  };
  return {
    get: (key) => store.get(key),
    getMany: (keys) => store.getMany(keys),
    keys: (prefix) => store.keys(prefix),
    create: (key, value) => store.create(key, value),
    createAll: (entries) => store.createAll(entries),
    set: (key, value) => check().then(() => store.set(key, value)),
    delete: (...keys) => check().then(() => store.delete(...keys)),
    close: () => store.close(),
  };
}
