import { buffer } from "node:stream/consumers";
import { expect, test } from "vitest";
import { checkDiscordToken } from "../../../src/adapters/discord/setup.ts";
import { loopbackProxy } from "../../support/loopback-proxy.ts";
import { prepare, startServer } from "./harness.ts";

/** A server that only the proxy can find. */
async function hidden() {
  const discord = await startServer();
  discord.url = discord.url.replace("127.0.0.1", "api.discord.test");
  discord.gateway.url = discord.gateway.url.replace("127.0.0.1", "gateway.discord.test");
  return discord;
}

test("calls, uploads, downloads, the socket and its resume all go through the proxy", async () => {
  const [discord, { asked }] = await Promise.all([hidden(), loopbackProxy()]);
  expect(await checkDiscordToken(discord.config.token, discord.config.apiUrl)).toMatchObject({ status: "ok" });
  const { adapter, heard, start } = prepare(discord);
  await start();
  discord.dropSocket();
  discord.say("read", { files: [{ name: "a.log", content: "boom" }] });
  await expect.poll(() => heard.events).toHaveLength(1);
  const content = await buffer(await adapter.download(heard.events[0].files[0]));
  await adapter.upload({ channel: discord.channels[0] }, { name: "copy.log", content }, "key");
  expect(discord.messages.at(-1).files).toEqual([{ name: "copy.log", content: Buffer.from("boom") }]);
  expect(asked.filter((line) => line.startsWith("CONNECT gateway.discord.test"))).toHaveLength(2);
});

test("a proxy that refuses the socket fails the start, and is named as a cause", async () => {
  const [discord] = await Promise.all([hidden(), loopbackProxy({ tunnels: false })]);
  await expect(prepare(discord).start()).rejects.toMatchObject({ message: expect.stringMatching(/403.*HTTPS_PROXY/) });
});
