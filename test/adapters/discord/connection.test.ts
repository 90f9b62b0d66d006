import { expect, test, vi } from "vitest";
import { Api } from "../../../src/adapters/discord/api.ts";
import { registerCommands } from "../../../src/adapters/discord/commands.ts";
import { fakeTimers } from "../../support/clock.ts";
import { BOT } from "../../support/discord/guild.ts";
import { freePort } from "../../support/http.ts";
import { COMMANDS, connect, prepare, startServer } from "./harness.ts";

const setupError = (fix) => ({ name: "SetupError", fix: expect.stringContaining(fix) });

test("a dropped socket resumes and loses nothing", async () => {
  const { discord, adapter, heard, next } = await connect();
  expect(adapter.connected()).toBe(true);
  discord.dropSocket();
  discord.say("meanwhile");
  await expect.poll(() => adapter.connected()).toBe(false);
  expect(await next()).toMatchObject({ text: "meanwhile" });
  await expect.poll(() => adapter.connected()).toBe(true);
  expect([discord.gateway.attempts.logins, heard.reconnects]).toEqual([1, 0]);
});

test.each(["close", "again", "anew"])("resumes refused by %s end in a fresh login", async (refusal) => {
  const { discord, adapter, heard, next } = await connect();
  discord.gateway.refuseResumes = refusal;
  discord.dropSocket();
  await expect.poll(() => [heard.reconnects, discord.connections, adapter.connected()]).toEqual([1, 2, true]);
  expect(discord.gateway.attempts.resumes).toBeLessThan(10);
  discord.say("back", { mention: "role" });
  expect(await next()).toMatchObject({ text: "back", mentioned: true });
  await expect.poll(() => discord.gateway.sockets).toBe(1);
});

test("a silent socket is noticed and replaced", async () => {
  fakeTimers("Interval");
  const { discord, adapter, heard } = await connect();
  discord.silenceSocket();
  vi.advanceTimersByTime(20_000);
  expect(adapter.connected()).toBe(false);
  await expect.poll(() => [heard.reconnects, adapter.connected()]).toEqual([1, true]);
});

test("a socket that is only quiet is kept", async () => {
  fakeTimers("Interval");
  const { discord, heard } = await connect();
  for (const probes of [1, 2, 3, 4]) {
    vi.advanceTimersByTime(10_000);
    await expect.poll(() => discord.gateway.attempts.heartbeats).toBeGreaterThanOrEqual(probes);
    // The server has acknowledged the probe, and that reaches the bot before the answer to a later request does.
    await new Api(discord.config).send("GET", "/users/@me");
  }
  expect([discord.gateway.attempts.sockets, heard.reconnects]).toEqual([1, 0]);
});

test.each([
  [4004, "Reset it"],
  [4014, "Message Content Intent"],
])("close code %i fails the start, or the running bot, once", async (code, fix) => {
  const { discord, adapter, heard } = await connect();
  discord.gateway.drop(code);
  await expect.poll(() => heard.failures).toMatchObject([setupError(fix)]);
  expect(adapter.connected()).toBe(false);
  discord.gateway.refuseLogins = code;
  await expect(prepare(discord).start()).rejects.toMatchObject(setupError(fix));
  expect(discord.gateway.attempts).toMatchObject({ logins: 2, resumes: 0 });
});

test("a wrong token or an address that does not answer fails the start", async () => {
  const discord = await startServer();
  await expect(prepare(discord, { token: "wrong" }).start()).rejects.toMatchObject(setupError("Reset it"));
  const apiUrl = `http://127.0.0.1:${await freePort()}`;
  await expect(prepare(discord, { apiUrl }).start()).rejects.toMatchObject(setupError("discord.apiUrl"));
});

test("a token that is revoked later stops the bot", async () => {
  const { discord, heard, show } = await connect();
  discord.token = "another";
  for (const _ of [1, 2]) {
    await expect(show({ channel: discord.channels[0] }, { text: "x" })).rejects.toMatchObject({ kind: "refused" });
  }
  expect(heard.failures).toMatchObject([setupError("Reset it")]);
});

test("a bot that is stopped between two tries does not dial again", async () => {
  const { discord, adapter } = await connect();
  discord.dropSocket();
  await expect.poll(() => adapter.connected()).toBe(false);
  await adapter.stop();
  // Another bot's drop and resume take as long as the stopped one would have.
  await prepare(discord).start();
  await expect.poll(() => discord.connections).toBe(2);
  discord.dropSocket();
  await expect.poll(() => discord.connections).toBe(3);
  expect(discord.gateway.attempts.sockets).toBe(3);
});

test("commands are registered only when they change", async () => {
  const discord = await startServer();
  const api = new Api(discord.config);
  const puts = () => discord.calls.filter(({ method }) => method.startsWith("PUT")).length;
  await registerCommands(api, BOT, COMMANDS);
  await registerCommands(api, BOT, COMMANDS.toReversed());
  expect(puts()).toBe(1);
  await registerCommands(api, BOT, COMMANDS.slice(1));
  expect(discord.commands).toMatchObject([{ name: "audit" }, { name: "Ask Threadhand", type: 3 }]);
  api.close();
});
