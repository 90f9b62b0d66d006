import { readFile } from "node:fs/promises";
import type { Locator, Page } from "playwright-core";
import { expect, it } from "vitest";
import { hasFocus, PHONE, textOf, useBrowser } from "../adapters/web/browser.ts";
import { newGate } from "../support/gate.ts";
import { callsThenSays, story } from "../support/story.ts";
import { signInAt, WRITE, withConsole } from "./support.ts";

const open = useBrowser();
const MARKUP = "<img src=x onerror=alert(1)>";

const goTo = (page: Page, name: string) => page.getByRole("navigation").getByRole("link", { name }).click();

async function tabTo(target: Locator) {
  await target.waitFor();
  for (let presses = 0; presses < 40 && !(await hasFocus(target)); presses++) await target.page().keyboard.press("Tab");
  expect(await hasFocus(target)).toBe(true);
}

it("shows all of a card, takes a denial by keyboard, and keeps other cards still", async () => {
  const { bot, chat, model, mention, url } = await withConsole("slack", { config: { defaults: { approvals: 2 } } });
  const lines = Array.from({ length: 900 }, (_, line) => `line ${line} ${MARKUP}`);
  const long = callsThenSays([{ ...WRITE, args: { path: "long.md", content: lines.join("\n") } }]);
  model.script((request) => (request.prompt.includes("long") ? long : callsThenSays([WRITE]))(request));
  const { page, button } = await open(url);
  await signInAt(page, "ana");
  await page.getByRole("heading", { name: "Nothing is waiting" }).waitFor();

  const short = mention("Make a note.", { user: "dee" });
  await short.card("Approve");
  await mention("A private note.", { user: "ben", channel: "ben" }).card("Approve");
  const longThread = mention(`Make a long note. ${MARKUP}`, { user: "dee" });
  const [first, second] = ["a.md", "long.md"].map((name) => page.getByRole("article", { name }));
  await textOf(second.locator(".added").last()).toContain(lines.at(-1));
  expect(await second.locator(".added").count()).toBe(lines.length);
  expect(await page.getByRole("article").count()).toBe(2);
  expect(await page.title()).toBe("(2) Waiting · Threadhand");

  // Her vote here and her click in chat are one.
  await first.getByRole("button", { name: "Approve" }).click();
  await textOf(first).toContain("1 of 2 approvals: ana");
  await short.click("Approve", "ana");
  await expect.poll(() => chat.messages.at(-1).text).toContain("already approved");
  expect(bot.file("a.md")).toBeUndefined();

  await textOf(second).toContain("Make a long note.");
  const place = await second.boundingBox();
  await short.click("Approve", "ben");
  await textOf(first).toContain("Approved by ana");
  expect((await second.boundingBox()).y).toBeCloseTo(place.y, 0);

  await chat.slash("freeze", `1h ${MARKUP}`);
  await textOf(page.getByRole("main")).toMatch(/Changes are frozen until.*ana: <img/s);
  await chat.slash("unfreeze");

  await tabTo(button("Deny with a reason…"));
  await page.keyboard.press("Enter");
  await page.keyboard.type("Too long");
  await page.keyboard.press("Enter");
  await longThread.shows("Denied by ana: Too long");
  await expect.poll(() => hasFocus(second)).toBe(true);
  expect(await page.locator("main img").count()).toBe(0);

  await button("Sign out").click();
  await page.getByRole("heading", { name: "You are signed out" }).waitFor();
  expect((await page.request.get(`${bot.url}/v1/cards`)).status()).toBe(401);
});

it("finds a run and follows it, charts its spend and exports its audit, on a dark phone too", async () => {
  const { bot, chat, model, mention, url } = await withConsole("slack", { config: { budget: { daily: 0.25 } } });
  const gate = newGate();
  const write = callsThenSays([WRITE], `Written ${MARKUP}`);
  model.script(async (request) => (request.prompt.includes("disk") ? "Fine." : gate.wait().then(() => write(request))));
  await mention("How is the disk?", { user: "ben", channel: 1 }).ended();
  const thread = mention(`Note the pager ${MARKUP}${"x".repeat(200)}`, { user: "dee" });

  const { page, button } = await open(`${url}/runs`, { colorScheme: "light" });
  await signInAt(page, "ana");
  const runs = page.getByRole("list", { name: "Runs" }).getByRole("link");
  await expect.poll(() => runs.count()).toBe(2);
  await page.getByRole("searchbox").fill("nothing");
  await button("Clear the filters").click();
  await page.getByRole("searchbox").fill("pager");
  await expect.poll(() => runs.allInnerTexts()).toEqual([expect.stringMatching(/pager <img.*Running/s)]);
  await tabTo(runs);
  await page.keyboard.press("Enter");

  const timeline = page.getByRole("list", { name: "Timeline" });
  await textOf(timeline).toMatch(/dee asked.*Running$/s);
  gate.open();
  await timeline.getByRole("button", { name: "Approve" }).click();
  await textOf(timeline).toMatch(/120 tokens · \$0\.0006.*write_file a\.md.*Approved by ana.*Written <img.*Completed/s);
  chat.react(await thread.ended(), "👍", "dee");
  const runUrl = page.url();
  await goTo(page, "Runs");
  await runs.getByRole("img", { name: "1 vote for helpful" }).click();
  await textOf(timeline).toContain("dee found the answer helpful");

  await goTo(page, "Spend");
  await textOf(page.getByRole("region", { name: "People" })).toMatch(/dee\s+\$0\.0012\s+ben\s+\$0\.0006/);
  await textOf(page.getByRole("region", { name: "Budgets" })).toContain("$0.0018 of $0.2500");
  const chart = page.getByRole("slider", { name: "Spend by day" });
  const reading = () => expect.poll(() => chart.getAttribute("aria-valuetext"));
  await reading().toMatch(/: \$0\.0018, #\S+ \$0\.0012, #\S+ \$0\.0006$/);
  await page.getByRole("radio", { name: "Model" }).check();
  await reading().toMatch(/test-model \$0\.0018$/);
  await tabTo(chart);
  await page.keyboard.press("ArrowLeft");
  await reading().toMatch(/: \$0\.00$/);

  await goTo(page, "Audit");
  await page.getByText("The chain is intact").waitFor();
  await page.getByRole("list", { name: "2 records" }).waitFor();
  await page.getByRole("combobox", { name: "Outcome" }).selectOption("Approved");
  await textOf(page.getByRole("list", { name: "1 record" })).toContain("clicked by ana");
  const [download] = await Promise.all([
    page.waitForEvent("download"),
    page.getByRole("link", { name: "Export JSON Lines" }).click(),
  ]);
  expect(JSON.parse(await readFile(await download.path(), "utf8"))).toMatchObject({ by: [`ana (${chat.users.ana})`] });

  const storageState = await page.context().storageState();
  const { page: phone } = await open(url, { ...PHONE, colorScheme: "dark", storageState });
  const background = (each: Page) => each.evaluate(() => getComputedStyle(document.body).backgroundColor);
  expect([await background(page), await background(phone)]).toEqual(["rgb(255, 255, 255)", "rgb(23, 26, 28)"]);
  for (const address of [`${url}/runs`, runUrl, `${url}/spend`, `${url}/audit`]) {
    await phone.goto(address);
    await phone.locator(".panel").first().waitFor();
    const widths = await phone.locator("html, .content").evaluateAll((all) => all.map((each) => each.scrollWidth));
    expect(Math.max(...widths), address).toBe(PHONE.viewport.width);
    expect(await phone.locator("main img").count()).toBe(0);
  }

  await phone.goto(`${url}/runs/unknown`);
  await textOf(phone.getByRole("alert")).toContain("no such run");
  await bot.stop();
  await goTo(page, "Spend");
  await textOf(page.getByRole("alert")).toContain("The bot did not answer");
  bot.configure({ api: { people: { "ana@example.com": undefined } } });
  await bot.start();
  await page.getByRole("heading", { name: "You are no longer signed in" }).waitFor();
});

it("opens from the local chat, as the identity that the tab acts as", async () => {
  const config = { web: true, defaults: { approvers: ["web:approver"] } };
  const { bot, model } = await story("slack", { config });
  model.script(callsThenSays([WRITE]));
  const { page, channel, button, actAs } = await open(bot.app.web.link());
  await actAs("Member");
  await channel.getByRole("textbox").fill("Make a note.");
  await page.keyboard.press("Enter");
  await button("Approve").waitFor();

  await page.getByRole("link", { name: "Console" }).click();
  await textOf(page.getByRole("article", { name: "a.md" })).toContain("It needs somebody other than you");
  await button("Approve").click();
  await textOf(page.getByRole("alert")).toContain("Switch to Approver");
  await actAs("Approver");
  await button("Approve").click();
  await expect.poll(() => bot.file("a.md")).toBe("hi\n");
});
