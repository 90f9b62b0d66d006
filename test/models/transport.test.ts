import { setImmediate as turn } from "node:timers/promises";
import { expect, it, onTestFinished } from "vitest";
import { post } from "../../src/agent/models/transport.ts";
import { serve } from "../support/http.ts";

it("survives a stop that comes when the whole answer has arrived, but is not yet read", async () => {
  const server = await serve((_, response) => response.end("all of it"));
  onTestFinished(server.close);
  const uncaught: unknown[] = [];
  const note = (error: unknown) => uncaught.push(error);
  process.on("uncaughtException", note);
  onTestFinished(() => void process.off("uncaughtException", note));

  for (let ticks = 0; ticks < 8; ticks++) {
    const stop = new AbortController();
    await post(server.url, { body: "{}", signal: stop.signal });
    for (let tick = 0; tick < ticks; tick++) await undefined;
    stop.abort();
    await turn();
  }
  expect(uncaught).toEqual([]);
  expect(await (await post(server.url, { body: "{}" })).text()).toBe("all of it");
});
