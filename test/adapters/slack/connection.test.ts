import { expect, test } from "vitest";
import { connect, prepare } from "./harness.ts";

test.each(["dropSocket", "silenceSocket"] as const)(
  "after %s it notices, reconnects and hears again",
  async (mishap) => {
    const { slack, adapter, heard, reports } = await connect();
    expect(adapter.connected()).toBe(true);
    slack.api.refusals.set("apps.connections.open", ["internal_error", "service_unavailable"]);
    slack[mishap]();
    await expect.poll(() => adapter.connected()).toBe(false);
    await expect.poll(() => reports.reconnections).toBe(1);
    expect(adapter.connected()).toBe(true);
    slack.say("back", { mention: false });
    await expect.poll(() => heard).toMatchObject([{ text: "back" }]);
    expect(reports.failures).toEqual([]);
  },
);

test.each(["warning", "refresh_requested"])(
  "after a %s, the old socket serves until a new one is open",
  async (reason) => {
    const { slack, adapter, heard, reports, callsOf } = await connect();
    const { refusals } = slack.api;
    refusals.set("apps.connections.open", Array(99).fill("internal_error"));
    const closeOld = slack.sockets.warn(reason);
    await expect.poll(() => callsOf("apps.connections.open")).toBeGreaterThan(1);
    await slack.slash("status");
    expect(adapter.connected()).toBe(true);

    refusals.clear();
    await expect.poll(() => slack.sockets.open).toBe(2);
    await Promise.all([slack.slash("one"), slack.slash("two")]);
    closeOld();
    await expect.poll(() => slack.sockets.open).toBe(1);
    await slack.slash("cost");
    await expect.poll(() => heard).toHaveLength(4);
    expect(adapter.connected()).toBe(true);
    expect(reports).toEqual({ reconnections: 0, failures: [] });
  },
);

test("a refresh whose old socket ends first is a gap", async () => {
  const { slack, adapter, reports } = await connect();
  slack.api.refusals.set("apps.connections.open", Array(99).fill("internal_error"));
  slack.sockets.warn("warning")();
  await expect.poll(() => adapter.connected()).toBe(false);
  slack.api.refusals.clear();
  await expect.poll(() => reports).toEqual({ reconnections: 1, failures: [] });
});

test("stopping during a refresh closes both sockets", async () => {
  const { slack, adapter } = await connect();
  slack.sockets.warn("warning");
  await expect.poll(() => slack.sockets.open).toBe(2);
  await adapter.stop();
  await expect.poll(() => slack.sockets.open).toBe(0);
});

test("Socket Mode being turned off is final", async () => {
  const { slack, reports } = await connect();
  slack.sockets.dismiss("link_disabled");
  await expect
    .poll(() => reports.failures)
    .toMatchObject([{ name: "SetupError", fix: expect.stringContaining("Turn it on") }]);
  expect(slack.connections).toBe(1);
});

test("a revoked app token is final at the next connection", async () => {
  const { slack, reports } = await connect();
  slack.api.refusals.set("apps.connections.open", ["invalid_auth"]);
  slack.dropSocket();
  await expect.poll(() => reports.failures).toMatchObject([{ message: expect.stringContaining("App-Level Tokens") }]);
});

test("a revoked bot token is reported once", async () => {
  const { slack, reports, post } = await connect();
  slack.api.refusals.set("chat.postMessage", ["token_revoked", "token_revoked"]);
  for (const text of ["one", "two"]) await expect(post({ text })).rejects.toMatchObject({ kind: "refused" });
  expect(reports.failures).toMatchObject([{ message: expect.stringContaining("Bot User OAuth Token") }]);
});

test.each([
  [{ botToken: "xoxb-wrong" }, "bot token (invalid_auth)"],
  [{ appToken: "xapp-wrong" }, "app-level token (invalid_auth)"],
])("%j fails the start and names the token", async (settings, words) => {
  const { start } = await prepare({ settings });
  await expect(start()).rejects.toMatchObject({ name: "SetupError", problem: expect.stringContaining(words) });
});

test("the start rides out a hiccup, but not an outage", async () => {
  const shaky = await prepare();
  shaky.slack.api.refusals.set("auth.test", ["internal_error"]);
  await shaky.start();
  expect(shaky.adapter.connected()).toBe(true);

  const down = await prepare();
  down.slack.api.refusals.set("auth.test", Array(9).fill("service_unavailable"));
  await expect(down.start()).rejects.toMatchObject({ name: "SetupError", fix: expect.stringContaining("network") });
});

test("stopping while it reconnects is no failure", async () => {
  const { slack, adapter, reports, callsOf } = await connect();
  slack.api.refusals.set("apps.connections.open", Array(99).fill("internal_error"));
  slack.dropSocket();
  await expect.poll(() => callsOf("apps.connections.open")).toBeGreaterThan(1);
  await adapter.stop();
  expect(adapter.connected()).toBe(false);
  expect(reports).toEqual({ reconnections: 0, failures: [] });
});
