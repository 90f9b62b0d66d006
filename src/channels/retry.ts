import { backoff, retry } from "../base/retry.ts";
import { PlatformError } from "./adapter.ts";

const LONGEST_WAIT_MS = 30_000;

/** Whether the same platform call may succeed later. */
export const isRetryable = (error: unknown): boolean =>
  error instanceof PlatformError && (error.kind === "limited" || error.kind === "passing");

/** How long to wait before a platform call is made again. */
export const retryDelay = (error: PlatformError, failures: number): number =>
  error.kind === "limited" ? error.retryAfterMs : backoff(failures, 250, 8000);

/** Makes a platform call up to `tries` times. */
export const retryPlatformCall = <T>(
  call: () => Promise<T>,
  { tries = 6, signal }: { tries?: number; signal?: AbortSignal } = {},
): Promise<T> =>
  retry(
    call,
    (error, failures) =>
      error instanceof PlatformError && isRetryable(error) && failures < tries
        ? Math.min(retryDelay(error, failures), LONGEST_WAIT_MS)
        : undefined,
    signal,
  );
