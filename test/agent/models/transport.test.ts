import { PassThrough } from "node:stream";
import { setImmediate as turn } from "node:timers/promises";
import { expect, it, onTestFinished, vi } from "vitest";
import { bodyStreamOf } from "../../../src/agent/models/body-stream.ts";
import { send } from "../../../src/agent/models/transport.ts";
import { serve } from "../../support/http.ts";

it("survives a stop that comes when the whole answer has arrived, but is not yet read", async () => {
  const server = await serve((_, response) => response.end("all of it"));
  onTestFinished(server.close);
  const uncaught: unknown[] = [];
  const note = (error: unknown) => uncaught.push(error);
  process.on("uncaughtException", note);
  onTestFinished(() => void process.off("uncaughtException", note));

  for (let ticks = 0; ticks < 8; ticks++) {
    const stop = new AbortController();
    await send(server.url, { body: "{}", signal: stop.signal });
    for (let tick = 0; tick < ticks; tick++) await undefined;
    stop.abort();
    await turn();
  }
  expect(uncaught).toEqual([]);
  expect(await (await send(server.url, { body: "{}" })).text()).toBe("all of it");
});

it("gathers a crowd's tokens into fewer chunks, and loses none before an end or a break", async () => {
  vi.useFakeTimers({ toFake: ["setTimeout", "clearTimeout"] });
  onTestFinished(() => void vi.useRealTimers());
  const [ending, breaking] = [new PassThrough(), new PassThrough()];
  const breaks = [];
  const [one, other] = [ending, breaking].map((source) =>
    bodyStreamOf(source, (error) => breaks.push(error)).getReader(),
  );
  const next = async (reader: typeof one) => Buffer.from((await reader.read()).value ?? []).toString();

  for (const source of [ending, breaking]) source.write("a");
  expect([await next(one), await next(other)]).toEqual(["a", "a"]);
  const rest = Promise.all([next(one), next(other)]);
  for (const token of ["b", "c"]) {
    for (const source of [ending, breaking]) source.write(token);
    await turn();
  }
  ending.end();
  breaking.destroy(new Error("reset"));
  expect(await rest).toEqual(["bc", "bc"]);
  expect((await one.read()).done).toBe(true);
  expect([(await other.read()).done, breaks]).toEqual([true, [new Error("reset")]]);
});
