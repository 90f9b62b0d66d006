import { backoff, pause } from "../../base/async.ts";
import { PlatformError } from "../../channels/adapter.ts";

const TRIES = 5;

/** For calls that no pacer stands behind, and that nobody would make again. */
export async function persist<Result>(call: () => Promise<Result>, stopping: AbortSignal): Promise<Result> {
  for (let tries = 1; ; tries++) {
    try {
      return await call();
    } catch (error) {
      if (!(error instanceof PlatformError) || !["limited", "passing"].includes(error.kind)) throw error;
      if (tries === TRIES) throw error;
      await pause(error.kind === "limited" ? error.retryAfterMs : backoff(tries, 500, 8000), stopping);
      if (stopping.aborted) throw error;
    }
  }
}
