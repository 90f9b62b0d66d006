import { once } from "node:events";
import { request } from "node:http";
import { expect, test } from "vitest";
import { WebSettings } from "../../../src/adapters/web/settings.ts";
import { readBody } from "../../support/http.ts";
import { channel, startChat } from "./stand-in.ts";

/** Unlike fetch, it can set Host. */
async function call(url: string, headers = {}, body?: object) {
  const [response] = await once(
    request(url, { method: body ? "POST" : "GET", headers }).end(body && JSON.stringify(body)),
    "response",
  );
  return { status: response.statusCode, headers: response.headers, text: String(await readBody(response)) };
}

const click = { id: "c1", user: "web:approver", channel, request: "r1", action: "approve" };

test("nothing of the chat answers without the token, and other routes are left alone", async () => {
  const chat = await startChat();
  for (const path of ["/", "/?token=", "/?token=wrong", "/assets/a.js", "/api/events", "/api/files/a/b/c/0"]) {
    expect((await call(chat.url + path)).status, path).toBe(401);
  }
  expect((await call(`${chat.url}/api/clicks`, { authorization: "Bearer wrong" }, click)).status).toBe(401);
  expect(chat.heard).toEqual([]);
  expect((await call(chat.url)).text).toContain("threadhand start");

  const health = await call(`${chat.url}/healthz`, { host: "elsewhere.example" });
  expect([health.status, health.headers["content-security-policy"]]).toEqual([200, undefined]);
  expect((await call(`${chat.url}/hooks/unknown`)).status).toBe(404);
});

test("the link trades its token for a cookie that scripts cannot read, and both outlive a restart", async () => {
  const chat = await startChat();
  const link = chat.adapter.link();
  const { status, headers } = await call(link);
  expect([status, headers.location]).toEqual([303, "/"]);
  expect(headers["set-cookie"][0]).toMatch(/HttpOnly; SameSite=Lax/);

  await chat.start();
  expect(chat.adapter.link()).toBe(link);
  const page = await call(chat.url, { cookie: headers["set-cookie"][0].split(";")[0] });
  expect(page.status).toBe(200);
  expect(page.headers["content-security-policy"]).toMatch(/default-src 'none'.*frame-ancestors 'none'/);
});

test("a configured token replaces the stored one", async () => {
  const chat = await startChat();
  const old = chat.adapter.link();
  await chat.start({ token: "a".repeat(24) });
  expect((await call(old)).status).toBe(401);
  expect((await call(`${chat.url}/?token=${"a".repeat(24)}`)).status).toBe(303);
});

test.each([
  [{ host: "evil.example" }, 403],
  [{ host: "localhost.evil.example" }, 403],
  [{ origin: "https://evil.example" }, 403],
  [{ origin: "null" }, 403],
  [{ origin: "http://127.0.0.1:1" }, 403],
  [{ host: "chat.example", origin: "https://chat.example:8443" }, 403],
  [{ host: "localhost:8080", origin: "http://localhost:8080" }, 200],
  [{ host: "chat.example", origin: "https://chat.example" }, 200],
  [{ origin: "https://chat.example" }, 200],
])("with the token, %j gets %i", async (headers, status) => {
  const chat = await startChat({ settings: { hosts: ["Chat.Example"] } });
  const reply = await call(`${chat.url}/api/clicks`, { ...headers, authorization: `Bearer ${chat.token()}` }, click);
  expect(reply.status).toBe(status);
  expect(chat.heard).toHaveLength(status === 200 ? 1 : 0);
  if (status === 403) expect(reply.text).toContain("web.hosts");
});

test("assets come only from the page's own folder", async () => {
  const chat = await startChat();
  expect((await chat.fetch("/assets/..%2F..%2F..%2Fpackage.json")).status).toBe(404);
});

test.each([
  [{ hosts: ["https://chat.example"] }, "no scheme"],
  [{ channels: ["#General"] }, "lower-case"],
  [{ token: "short" }, "openssl rand"],
])("the settings %j name their fix", (settings, fix) => {
  expect(WebSettings.safeParse(settings).error?.message).toContain(fix);
});
