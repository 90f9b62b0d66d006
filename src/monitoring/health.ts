import { z } from "zod";
import { answeredWithin } from "../base/deadline.ts";
import { messageOf } from "../base/errors.ts";
import type { Queue } from "../scheduler/scheduler.ts";
import { Records } from "../store/log.ts";
import type { Store } from "../store/store.ts";

/** Under the one second that Kubernetes gives a probe by default. */
export const PROBE_MS = 800;

const Probe = z.object({ at: z.number() });

/** Gives "ok" or the fault, for the store and for the queue. Callers that come together share one try. */
export function storageChecks(store: Store, runs: Queue): () => Promise<Record<string, string>> {
  const probes = new Records(store, "probe", Probe);
  const verdict = (work: Promise<unknown>, who: string) =>
    answeredWithin(work, PROBE_MS, who).then(() => "ok", messageOf);
  let trying: Promise<Record<string, string>> | undefined;
  return () => {
    // A write, because a full disk or a Redis out of memory still reads.
    trying ??= Promise.all([
      verdict(probes.set("ready", { at: Date.now() }), "The store"),
      verdict(runs.depth(), "The queue"),
    ]).then(([store, queue]) => {
      trying = undefined;
      return { store, queue };
    });
    return trying;
  };
}
