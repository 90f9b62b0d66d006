import type { Readable } from "node:stream";
import { Wakeup } from "../../base/async.ts";

const GATHER_MS = { forEachOther: 15, most: 600 };

let open = 0;

/**
 * A response's body for the provider SDKs, in which each chunk passes through six web streams. In a crowd, where few
 * frames are shown anyway, tokens are gathered into fewer chunks. A lone stream never waits, and neither does an end.
 * A body that breaks off ends like any other, since an error would discard what those streams still hold.
 */
export function streamOf(response: Readable, onBreak: (error: Error) => void): ReadableStream<Uint8Array> {
  const gathered: Buffer[] = [];
  let ending = false;
  let resting: NodeJS.Timeout | undefined;
  const wakeup = new Wakeup();

  const end = (error?: Error) => {
    if (ending) return;
    ending = true;
    if (error) onBreak(error);
    open--;
    clearTimeout(resting);
    wakeup.notify();
  };
  open++;
  response.on("data", (chunk: Buffer) => {
    gathered.push(chunk);
    if (!resting) wakeup.notify();
  });
  response.on("end", end).on("error", end);
  response.on("close", () => end(new Error("The connection closed before the answer was complete.")));

  function rest(): void {
    const ms = Math.min((open - 1) * GATHER_MS.forEachOther, GATHER_MS.most);
    if (ending || ms <= 0) return;
    resting = setTimeout(() => {
      resting = undefined;
      wakeup.notify();
    }, ms);
  }

  return new ReadableStream(
    {
      async pull(controller) {
        while (!ending && (resting || !gathered.length)) await wakeup.wait();
        if (gathered.length) controller.enqueue(Buffer.concat(gathered.splice(0)));
        else controller.close();
        rest();
      },
      cancel: () => void response.destroy(),
    },
    // A chunk that waited in the queue could not be gathered with the next.
    { highWaterMark: 0 },
  );
}
