import { once } from "node:events";
import { expect, onTestFinished, test, vi } from "vitest";
import { freePort, serve } from "../../support/http.ts";
import { loopbackProxy } from "../../support/loopback-proxy.ts";
import { ask, modelOf, scripted } from "./support.ts";

/** A model at a name that only the proxy knows. */
async function behindProxy(scheme: string) {
  const { server } = await scripted();
  const baseUrl = server.config.baseUrl.replace("http://127.0.0.1", `${scheme}://model.test`);
  return { server, host: new URL(baseUrl).host, model: await modelOf({ ...server.config, baseUrl }) };
}

test("a call goes through the proxy, and one that is stopped on the way may be billed", async () => {
  const { asked } = await loopbackProxy();
  const { server, model, host } = await behindProxy("http");
  const stop = new AbortController();
  server.script(() => new Promise(() => stop.abort()));
  expect(await ask(model, {}, { signal: stop.signal })).toMatchObject({ billed: true, failure: { kind: "aborted" } });
  server.script(() => "Hello.");
  expect((await ask(model)).parts).toMatchObject([{ text: "Hello." }]);
  expect(asked).toEqual([`POST ${host}`, `POST ${host}`]);
});

test.for([true, false])("a tunnel that leads to no handshake is not billed (opened: %s)", async (tunnels) => {
  const { asked } = await loopbackProxy({ tunnels });
  const { model, host } = await behindProxy("https");
  expect(await ask(model)).toMatchObject({ billed: false, failure: { kind: "permanent" } });
  expect(asked).toEqual([`CONNECT ${host}`]);
});

test("a proxy that is down is named, and a silent one does not hold up a stop", async () => {
  await loopbackProxy();
  const { model } = await behindProxy("https");
  vi.stubEnv("HTTPS_PROXY", `http://127.0.0.1:${await freePort()}`);
  expect(await ask(model)).toMatchObject({
    billed: false,
    failure: { message: expect.stringContaining("The proxy at") },
  });

  const silent = await serve(() => {});
  onTestFinished(silent.close);
  vi.stubEnv("HTTPS_PROXY", silent.url);
  const stop = new AbortController();
  const reply = ask(model, {}, { signal: stop.signal });
  const [, socket] = await once(silent.server, "connect");
  stop.abort();
  expect(await reply).toMatchObject({ billed: false, failure: { kind: "aborted" } });
  socket.destroy();
});
