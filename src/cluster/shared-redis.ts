import { z } from "zod";
import { SetupError } from "../base/errors.ts";
import { digest } from "../base/ids.ts";
import type { Limiter, Permit } from "../base/limiter.ts";
import { Records } from "../store/log.ts";
import type { Store } from "../store/store.ts";

/** Longer than a killed process keeps its permits. */
const PERMIT_WAIT_MS = 8000;
const ANY_NUMBER = { concurrent: 1_000_000 };

/** A name for a sidecar's queues that no running process has, so that none takes another's runs. */
export async function claimQueueName(limiter: Limiter, sidecar: string): Promise<{ name: string; permit: Permit }> {
  for (let number = 1; ; number++) {
    const name = number === 1 ? sidecar : `${sidecar}-${number}`;
    const permit = await limiter.tryAcquire(`queues:${name}`, { concurrent: 1 });
    if (permit) return { name, permit };
  }
}

/**
 * Any worker on a Redis may take any run, so all must have the same kinds of extension. Otherwise a run would escape
 * one program's permission hook by landing on another.
 */
export async function joinWorkers(store: Store, limiter: Limiter, extensions: string[]): Promise<Permit | undefined> {
  const records = new Records(store, "workers", z.object({ extensions: z.array(z.string()) }));
  const keyOf = (kinds: string[]) => `workers:${digest(kinds.join())}`;
  const ours = [...new Set(extensions)].sort();
  const permit = await limiter.tryAcquire(keyOf(ours), ANY_NUMBER);
  await records.create(keyOf(ours), { extensions: ours });
  for await (const key of records.ids()) {
    if (key === keyOf(ours)) continue;
    const alone = await limiter.acquire(key, { concurrent: 1 }, AbortSignal.timeout(PERMIT_WAIT_MS));
    await alone?.release();
    if (alone) continue;
    await permit?.release();
    const describe = (kinds: string[] = []) => kinds.join(", ") || "no extensions";
    throw new SetupError(
      `This Redis serves a bot with ${describe((await records.get(key))?.extensions)}, and this one has ${describe(ours)}.`,
      "They would take each other's runs. Stop the other one, or give this one its own database, as in redis://HOST/1.",
    );
  }
  return permit;
}
