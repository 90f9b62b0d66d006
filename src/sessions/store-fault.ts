import { messageOf } from "../base/errors.ts";
import { backoff, retry } from "../base/retry.ts";
import { UnreadableRecord } from "../store/log.ts";

/** The store failed. Unlike any other error, this one may go away by itself. */
export class StoreFault extends Error {
  override name = "StoreFault";
}

/** For the `catch` of a store call. An unreadable record stays what it is, because waiting does not mend it. */
export function asStoreFault(error: unknown): never {
  throw error instanceof UnreadableRecord ? error : new StoreFault(messageOf(error), { cause: error });
}

/** Repeats `work` for as long as it throws a StoreFault. Once `signal` aborts, it gives up and throws that fault. */
export const waitOutStore = <T>(work: (failures: number) => Promise<T>, signal: AbortSignal): Promise<T> =>
  retry(work, (error, failures) => (error instanceof StoreFault ? backoff(failures, 50, 2000) : undefined), signal);
