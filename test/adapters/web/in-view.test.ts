import { expect, test } from "vitest";
import { inView, invisibleControls, PHONE, press, SCREENS, send, textOf, useBrowser } from "./browser.ts";
import { APPROVE, paragraphs, threadOpener } from "./thread.ts";

const inThread = threadOpener(useBrowser());
const approval = (request: string, controls = [APPROVE]) => ({
  text: `Card ${request}`,
  code: { text: "a line\n".repeat(8), language: "sh" },
  card: { request, controls },
  stoppable: controls.length > 0,
});

test.each(SCREENS)("on %s, a card that follows one that folds is in view, whoever decided", async (_, screen) => {
  const { thread, post, chat, place, button } = await inThread(screen);
  const reply = await post({ text: paragraphs(30), live: true });
  for (let round = 0; round < 6; round++) {
    const id = await post(approval(`r${round}`));
    await inView(thread.locator(".card.open", { hasText: `Card r${round}` }));
    if (round % 2) await press(button("Approve"));
    await chat.adapter.edit(place, id, approval(`r${round}`, []));
    await chat.adapter.edit(place, reply, { text: paragraphs(round % 3 ? 34 : 28), live: true });
  }
});

test.each(SCREENS)("on %s, of several open cards the first is in view, and then the next", async (_, screen) => {
  const { page, thread, post, chat, place } = await inThread(screen);
  const tall = (request) => ({ ...approval(request), code: { text: "+a line\n".repeat(12), language: "diff" } });
  // A Retry card that was left open holds nothing up.
  await post({ ...approval("old"), stoppable: false });
  const ids = [await post(tall("r0")), await post(tall("r1")), await post(tall("r2"))];
  await textOf(thread).toContain("Card r2");
  for (const [index, id] of ids.entries()) {
    const card = thread.locator(".card.open", { hasText: `Card r${index}` });
    await expect.poll(() => thread.locator(".card.settled").count()).toBe(index);
    await inView(card);
    await page.reload();
    await inView(card);
    await press(card.getByRole("button", { name: "Approve" }));
    await expect.poll(() => chat.heard.at(-1)).toMatchObject({ request: `r${index}` });
    await chat.adapter.edit(place, id, approval(`r${index}`, []));
  }
});

test.each([
  ["an approval", true],
  ["a Retry card", false],
])("answers to commands that push %s out of view leave a way back to it", async (_, stoppable) => {
  const { thread, post, chat, button } = await inThread();
  chat.respond = ({ name }) => [`${paragraphs(12)}\n\nEnd of ${name}.`];
  await post({ ...approval("r"), stoppable });
  await inView(thread.locator(".card.open"));
  for (const name of ["help", "cost"]) {
    await send(thread, `/${name} `);
    await inView(thread.getByText(`End of ${name}.`));
  }
  await press(button("Needs a decision"));
  await inView(thread.locator(".card.open"));
  await button("Needs a decision").waitFor({ state: "detached" });
});

test("a reader who scrolled up is told of a card, and follows again after deciding one", async () => {
  const { thread, post, chat, place, button } = await inThread();
  await post({ text: paragraphs(30) });
  await textOf(thread).toContain("Paragraph 30.");
  await thread.getByRole("log").evaluate((view) => view.scrollTo(0, 0));
  await button("Latest").waitFor();
  const first = await post({ ...approval("r1"), footer: "0 of 2 approvals" });
  await press(button("Needs a decision"));

  await inView(button("Approve"));
  await thread.getByRole("log").evaluate((view) => view.scrollBy(0, -20));
  await button("Latest").waitFor();
  await press(button("Approve"));
  await post(approval("r2"));
  await chat.adapter.edit(place, first, approval("r1", []));
  await inView(thread.locator(".card.open", { hasText: "Card r2" }));
});

test.each(SCREENS)("on %s, four refused clicks leave one notice, and the card in view", async (_, screen) => {
  const { thread, post, chat, button } = await inThread(screen);
  chat.respond = () => ["You may not."];
  await post({ text: paragraphs(30) });
  await post(approval("r"));
  for (let clicks = 1; clicks <= 4; clicks++) {
    await button("Approve").press("Enter");
    await expect.poll(() => chat.heard.length).toBe(clicks + 1);
    await thread.locator(".controls[aria-busy=false]").waitFor();
  }
  expect(await thread.getByText("You may not.").count()).toBe(1);
  await inView(thread.locator(".card.open"));
});

test("on a phone nothing invisible can be tapped, and a queued request can still be stopped", async () => {
  const { page, thread, channel, post, chat } = await inThread(PHONE);
  await post({ text: "Working\n\n```\nls\n```", live: true, stoppable: true });
  await post({ text: "Well?", card: { request: "r", controls: [APPROVE] } });
  const queued = await post({ text: "", footer: "Queued", stoppable: true });
  await textOf(thread).toContain("Queued");
  expect(await invisibleControls(page)).toEqual([]);
  for (const row of await thread.getByRole("article").all()) {
    const { x, y, width } = await row.boundingBox();
    for (const down of [2, 20]) await page.touchscreen.tap(x + width - 45, y + down);
  }
  await press(thread.getByRole("article").last().getByRole("button", { name: "Stop" }));
  await expect.poll(() => chat.heard.slice(1)).toMatchObject([{ type: "stop", message: queued }]);

  await page.getByRole("link", { name: "Close thread" }).tap();
  await channel.waitFor();
  expect(await invisibleControls(page)).toEqual([]);
});

test("on a phone, Stop's error leaves the header whole, and goes once the bot is back", async () => {
  const { page, thread, post, chat, button } = await inThread(PHONE);
  await post({ text: "Working", live: true });
  await button("Stop").waitFor();
  chat.unplug();
  await textOf(page.getByRole("status")).toContain("Reconnecting");
  await press(button("Stop"));
  await inView(thread.getByRole("alert"));
  const [title, error] = [
    await thread.getByRole("heading").boundingBox(),
    await thread.getByRole("alert").boundingBox(),
  ];
  expect(error.y).toBeGreaterThanOrEqual(title.y + title.height);
  expect(title.width).toBeGreaterThan(title.height);
  await chat.start();
  await thread.getByRole("alert").waitFor({ state: "detached" });
});

test("on a phone, the current one of five channels is in view, and a wide table shows that it has more", async () => {
  const channels = ["incidents", "deploys", "payments", "platform", "general"];
  const { page, thread, post } = await inThread(PHONE, { channels });
  await inView(page.getByRole("link", { name: "general" }));
  await page.getByRole("navigation").getByRole("img", { name: "More to the left" }).waitFor();

  const row = (cell: string) => `|${` ${cell} |`.repeat(7)}`;
  await post({ text: [row("Heading"), row("---"), row("checkout")].join("\n") });
  const more = thread.getByRole("img", { name: "More to the right" });
  await more.waitFor();
  await thread.getByRole("cell").last().scrollIntoViewIfNeeded();
  await more.waitFor({ state: "detached" });
});

test.each([
  ["300 lines", "a line\n".repeat(299)],
  ["50,003 characters", "word ".repeat(10_000)],
])("a paste of %s is folded until it is asked for", async (size, paste) => {
  const { thread, chat, place, button } = await inThread(PHONE);
  await chat.say({ ...place, text: `${paste}end` });
  await button(`Show all ${size}`).waitFor();
  await inView(thread.getByRole("article").last());
  await button(`Show all ${size}`).tap();
  await textOf(thread.locator(".plain").last()).toBe(`${paste}end`);
});
