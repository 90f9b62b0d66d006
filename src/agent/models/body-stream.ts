import type { Readable } from "node:stream";
import { Wakeup } from "../../base/async.ts";

const GATHER_MS = { forEachOther: 15, most: 600 };

let openStreams = 0;

/**
 * A response's body for the provider SDKs, which pass each chunk through six web streams. While many answers stream at
 * once, few edits can be shown anyway, so tokens are gathered into fewer chunks. A lone stream and the end of a body
 * never wait. A body that breaks off ends like any other, since an error would discard what those streams still hold.
 */
export function bodyStreamOf(response: Readable, onBreak: (error: Error) => void): ReadableStream<Uint8Array> {
  const gathered: Buffer[] = [];
  let ending = false;
  let gathering: NodeJS.Timeout | undefined;
  const wakeup = new Wakeup();

  const end = (error?: Error) => {
    if (ending) return;
    ending = true;
    if (error) onBreak(error);
    openStreams--;
    clearTimeout(gathering);
    wakeup.notify();
  };
  openStreams++;
  response.on("data", (chunk: Buffer) => {
    gathered.push(chunk);
    if (!gathering) wakeup.notify();
  });
  response.on("end", end).on("error", end);
  response.on("close", () => end(new Error("The connection closed before the answer was complete.")));

  function gatherAwhile(): void {
    const ms = Math.min((openStreams - 1) * GATHER_MS.forEachOther, GATHER_MS.most);
    if (ending || ms <= 0) return;
    gathering = setTimeout(() => {
      gathering = undefined;
      wakeup.notify();
    }, ms);
  }

  return new ReadableStream(
    {
      async pull(controller) {
        while (!ending && (gathering || !gathered.length)) await wakeup.wait();
        if (gathered.length) controller.enqueue(Buffer.concat(gathered.splice(0)));
        else controller.close();
        gatherAwhile();
      },
      cancel: () => void response.destroy(),
    },
    // A chunk that waited in the queue could not be gathered with the next.
    { highWaterMark: 0 },
  );
}
