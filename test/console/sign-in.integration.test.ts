import { Readable } from "node:stream";
import { describe, expect, it } from "vitest";
import { signInsIn } from "../../src/console/sign-ins.ts";
import { audited } from "../support/audit.ts";
import { setDate } from "../support/clock.ts";
import { cluster, readiness } from "../support/cluster.ts";
import { cookieJar, startProvider } from "../support/oidc.ts";
import { hasRedis } from "../support/redis.ts";
import { callsThenSays } from "../support/story.ts";
import { until } from "../support/thread.ts";
import { peopleOf, WRITE, withConsole } from "./support.ts";

type Jar = ReturnType<typeof cookieJar>;

const PUBLIC = "https://bot.example.com";

/** As a proxy that ends TLS: what is sent to the public address reaches the bot over plain HTTP, under its own name. */
const behindProxy = (bot: () => string, added = {}) =>
  cookieJar((url, init) =>
    url.origin === PUBLIC
      ? fetch(bot() + url.pathname + url.search, { ...init, headers: { ...init.headers, ...added } })
      : fetch(url, init),
  );

const statusAt = async (jar: Jar, origin: string) => (await jar.request(`${origin}/v1/cards`)).status;

it("lets in only a verified address of api.people, in the browser that asked", async () => {
  const { bot, chat, url, provider } = await withConsole("slack");
  const visit = await cookieJar().request(url);
  expect(Object.fromEntries(new URL(visit.headers.get("location")).searchParams)).toMatchObject({
    code_challenge_method: "S256",
    state: expect.any(String),
    nonce: expect.any(String),
  });

  for (const [login, words] of [
    ["unverified-ana", "not verified"],
    ["<b>stranger</b>", "add &lt;b&gt;stranger&lt;/b&gt;@example.com to"],
  ]) {
    const jar = cookieJar();
    const refusal = await jar.signIn(url, login);
    expect([refusal.status, await refusal.text()]).toEqual([403, expect.stringContaining(words)]);
    expect(await statusAt(jar, bot.url)).toBe(401);
  }

  await cookieJar().signIn(url, "<b>stranger</b>");
  expect(await audited(bot, 1)).toMatchObject([
    { subject: "console.sign-in", outcome: "refused", requester: "<b>stranger</b>@example.com (oidc)" },
  ]);

  // A link with somebody else's code signs nobody in, whether it has their state or the reader's own.
  const [ana, other] = [cookieJar(), cookieJar()];
  const back = await ana.authorize(`${url}/runs?query=disk`, "ANA");
  expect((await other.request(back)).status).toBe(400);
  const swapped = await other.authorize(url, "ben");
  swapped.searchParams.set("code", (await cookieJar().authorize(url, "ana")).searchParams.get("code"));
  expect((await other.request(swapped)).status).toBe(403);
  expect(await statusAt(other, bot.url)).toBe(401);

  expect((await ana.request(back)).headers.get("location")).toBe("/console/runs?query=disk");
  expect(await (await ana.request(`${url}/visitor`)).json()).toEqual({ id: chat.users.ana, name: "ana", local: false });
  expect((await ana.request(back)).status).toBe(400);
  const page = await ana.request(url);
  expect(page.headers.get("content-security-policy")).toMatch(/script-src 'self';.*frame-ancestors 'none'/);

  const tabs = cookieJar();
  for (let tab = 0; tab < 6; tab++) await tabs.request(url);
  expect(tabs.cookies.size).toBe(4);

  provider.close();
  const outage = await cookieJar().request(url);
  expect([outage.status, await outage.text()]).toEqual([502, expect.stringContaining("api.signIn.issuer")]);
  expect(await statusAt(ana, bot.url)).toBe(200);
  expect(bot.log()).not.toContain(provider.signIn.clientSecret);
});

it("holds a sign-in across a restart, until it is ended, its person is removed or it expires", async () => {
  const { bot, chat, url, signedIn } = await withConsole("slack");
  const [ana, ben, cy, dee] = await Promise.all(["ana", "ben", "cy", "dee"].map(signedIn));
  await bot.restart();
  for (const jar of [ana, ben, cy, dee]) expect(await statusAt(jar, bot.url)).toBe(200);

  const copy = cookieJar();
  for (const [name, value] of ben.cookies) copy.cookies.set(name, value);
  expect((await ben.post(`${url}/sign-out`)).status).toBe(204);
  expect(await statusAt(copy, bot.url)).toBe(401);

  bot.configure({ api: { people: { "cy@example.com": undefined, "dee@example.com": chat.users.ana } } });
  await bot.reload();
  expect(await statusAt(dee, bot.url)).toBe(401);
  // No request comes with this cookie while its person is off the list.
  await expect.poll(() => Readable.from(signInsIn(bot.app.store).ids()).toArray()).toHaveLength(1);
  bot.configure({ api: { people: peopleOf(chat) } });
  await bot.reload();
  expect(await statusAt(cy, bot.url)).toBe(401);

  setDate(Date.now() + 11.9 * 3_600_000);
  expect(await statusAt(ana, bot.url)).toBe(200);
  setDate(Date.now() + 0.2 * 3_600_000);
  expect(await statusAt(ana, bot.url)).toBe(401);
});

it.each([
  ["api.url", { url: PUBLIC }, {}],
  ["its headers", {}, { "x-forwarded-proto": "https", "x-forwarded-host": "bot.example.com" }],
])("works behind a TLS proxy by %s, and takes no decision from another site", async (_, api, forwarded) => {
  const { bot, model, mention } = await withConsole("slack", { config: { api } }, PUBLIC);
  model.script(callsThenSays([WRITE]));
  const thread = mention("Make a note.");
  const jar = behindProxy(() => bot.url, forwarded);
  await jar.signIn(`${PUBLIC}/console`, "ana");
  expect(jar.setCookies.at(-1)).toMatch(/^__Host-.*Max-Age=43200; Path=\/; HttpOnly; Secure; SameSite=Lax$/);

  const { id } = await until(async () => (await (await jar.request(`${PUBLIC}/v1/cards`)).json()).cards[0]);
  const decide = async (headers: Record<string, string>) =>
    (await jar.post(`${PUBLIC}/v1/cards/${id}/decision`, { approve: true }, headers)).status;
  for (const origin of ["https://wiki.example.com", `${PUBLIC}:8443`, "http://bot.example.com", "null"]) {
    expect(await decide({ origin }), origin).toBe(403);
    expect((await jar.post(`${PUBLIC}/console/sign-out`, {}, { origin })).status).toBe(403);
  }
  expect(await decide({ "sec-fetch-site": "same-site" })).toBe(403);
  expect(await decide({ "content-type": "text/plain" })).toBe(415);
  expect(bot.file("a.md")).toBeUndefined();

  expect(await decide({ origin: PUBLIC, "sec-fetch-site": "same-origin" })).toBe(200);
  await thread.shows("Approved by ana");
});

it("opens for the local chat's link with no api key, and gives it no more than the chat does", async () => {
  const { bot, chat, model, mention } = await withConsole("slack", { start: false, config: { web: true } });
  bot.configure({ api: undefined });
  await bot.start();
  model.script(callsThenSays([WRITE]));
  await mention("Make a note.").card("Approve");

  const jar = cookieJar();
  expect((await jar.request(`${bot.url}/console`)).status).toBe(401);
  expect((await jar.request(`${bot.url}/v1/openapi.json`)).status).toBe(404);
  const opened = await jar.request(bot.app.web.link().replace("/?", "/console?"));
  expect(opened.headers.get("location")).toBe("/console");
  expect((await jar.request(`${bot.url}/console`)).status).toBe(200);

  const cards = (headers = {}) => jar.request(`${bot.url}/v1/cards`, { headers });
  expect(await (await cards()).json()).toEqual({ cards: [] });
  expect((await cards({ "x-threadhand-act-as": chat.users.ana })).status).toBe(400);
  expect((await cards({ origin: "http://127.0.0.1:1" })).status).toBe(403);
  expect((await cards({ "sec-fetch-site": "same-site" })).status).toBe(403);
  expect((await jar.post(`${bot.url}/v1/runbooks`, { name: "a", yaml: "steps: []" })).status).toBe(403);
});

describe.skipIf(!hasRedis)("on a cluster", () => {
  it("begins a sign-in on one gateway, ends it on another, and holds it across a takeover", async () => {
    const { signIn } = await startProvider(PUBLIC);
    const { add } = await cluster("slack", {
      config: ({ chat }) => ({ api: { url: PUBLIC, signIn, people: peopleOf(chat) } }),
    });
    const [first, second] = [await add("gateway"), await add("gateway")];
    let serving = second;
    const jar = behindProxy(() => serving.url);
    const back = await jar.authorize(`${PUBLIC}/console`, "ana");
    serving = first;
    await jar.request(back);
    expect(await statusAt(jar, PUBLIC)).toBe(200);

    await first.kill("SIGTERM");
    serving = second;
    await until(async () => (await readiness(second.url)).gateway === "active");
    await expect.poll(() => statusAt(jar, PUBLIC)).toBe(200);
  });
});
