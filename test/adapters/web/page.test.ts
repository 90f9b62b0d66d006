import { readFile } from "node:fs/promises";
import { expect, test } from "vitest";
import { hasFocus, send, textOf, useBrowser } from "./browser.ts";
import { startChat } from "./stand-in.ts";
import { APPROVE, paragraphs, threadOpener } from "./thread.ts";

const open = useBrowser();
const inThread = threadOpener(open);

test("the token leaves the address bar, and a second bot does not log the first out", async () => {
  const [first, second] = [await startChat(), await startChat()];
  const { page, channel } = await open(first.url);
  await textOf(page.getByRole("heading")).toBe("This chat needs its link.");
  await page.goto(first.adapter.link());
  expect(page.url()).toBe(`${first.url}/`);
  await page.goto(second.adapter.link());
  await page.goto(first.url);
  await textOf(channel).toContain("#general");
  expect(await page.getByText("scripted").count()).toBe(0);
});

test("the demo says what it is, and a starter opens its thread", async () => {
  const chat = await startChat({ demo: { starters: ["Read the log"] } });
  const { page, thread, button } = await open(chat.adapter.link());
  await page.getByText("The model is scripted.").click();
  await textOf(page.getByRole("main")).toMatch(/ANTHROPIC_API_KEY.*OLLAMA_HOST.*threadhand init/s);
  await button("Read the log").click();
  await textOf(thread).toContain("Read the log");
  expect(chat.heard).toMatchObject([{ type: "message", text: "Read the log", author: { id: "web:approver" } }]);
});

test("markdown renders, and nothing in it becomes markup, an image or a script link", async () => {
  const { thread, post, chat, place } = await inThread();
  const hostile = "<img src=x onerror=alert(1)> <script>alert(1)</script>";
  await chat.say({ ...place, text: `**mine** ${hostile}` });
  await post({
    text: [
      "✓ `read_file` `logs/app.log`",
      "| a | b |\n|---|--:|\n| **1** | `x<y &amp;` |",
      "3. Q&amp;A \\*plain\\*\n4. [docs](https://example.com/a) [bad](javascript:alert(1)) ![pic](https://example.com/p.png)",
      `Inline ${hostile}`,
      "<div>block</div>",
    ].join("\n\n"),
    code: { language: "diff", text: "--- a\n+++ b\n@@ -1 +1 @@\n--- old\n+<b>new</b>" },
    footer: "<i>demo</i>",
  });
  await textOf(thread).toContain("<i>demo</i>");
  for (const text of [`**mine** ${hostile}`, `Inline ${hostile}`, "<div>block</div>", "Q&A *plain*"]) {
    expect(await thread.innerText()).toContain(text);
  }
  expect(await thread.locator(".body :is(img, script, i, b)").count()).toBe(0);
  const links = await thread.locator(".body a").evaluateAll((all) => all.map((a) => a.getAttribute("href")));
  expect(links).toEqual(["https://example.com/a", "https://example.com/p.png"]);
  expect(await thread.getByRole("cell").allInnerTexts()).toEqual(["1", "x<y &amp;"]);
  expect(await thread.getByRole("img", { name: "Done" }).count()).toBe(1);
  expect(await thread.locator(".removed, .added").allTextContents()).toEqual(["--- old\n", "+<b>new</b>\n"]);
});

test("a reload and a restart lose and double nothing", async () => {
  const { page, thread, post, chat, place } = await inThread();
  const bodies = () => expect.poll(() => thread.locator(".body").allInnerTexts());
  const reply = await post({ text: "One", live: true });
  const doomed = await post({ text: "Queued" });
  await chat.adapter.edit(place, reply, { text: "One two", live: true });
  await thread.getByRole("textbox").fill("half a thought");
  await page.reload();
  await bodies().toEqual(["Why is the API slow?", "One two", "Queued"]);
  expect(await thread.getByRole("textbox").inputValue()).toBe("half a thought");

  chat.unplug();
  await textOf(page.getByRole("status")).toContain("Reconnecting");
  await chat.adapter.edit(place, reply, { text: "One two three" });
  await chat.adapter.remove(place, doomed);
  await post({ text: "Meanwhile" });
  await chat.start();
  await bodies().toEqual(["Why is the API slow?", "One two three", "Meanwhile"]);
  await textOf(page.getByRole("status")).toBe("");

  chat.unplug();
  await chat.start({ token: "b".repeat(24) });
  await textOf(page.getByRole("status")).toContain("no longer valid");
});

test("when the answer to a send is lost, the input unlocks with its text, and sending again doubles nothing", async () => {
  const { thread, chat, place } = await inThread();
  chat.respond = () => void chat.unplug();
  await send(thread, "Restart it");
  await textOf(thread.getByRole("alert")).toContain("try again");
  const field = thread.getByRole("textbox");
  expect([await field.inputValue(), await field.isEditable()]).toEqual(["Restart it", true]);

  chat.respond = () => undefined;
  await chat.start();
  await field.press("Enter");
  await expect.poll(() => field.inputValue()).toBe("");
  expect((await chat.adapter.history(place)).map(({ text }) => text)).toEqual(["Why is the API slow?", "Restart it"]);
});

test("streaming follows the end, but leaves alone a reader who scrolled up", async () => {
  const { page, thread, post, chat, place, button } = await inThread();
  const log = thread.getByRole("log");
  const below = () => log.evaluate((view) => view.scrollHeight - view.scrollTop - view.clientHeight);
  const reply = await post({ text: paragraphs(60), live: true });
  await textOf(thread).toContain("Paragraph 60.");
  await expect.poll(below).toBeLessThan(2);

  await log.evaluate((view) => view.scrollTo(0, 300));
  await button("Latest").waitFor();
  await chat.adapter.edit(place, reply, { text: paragraphs(90), live: true });
  await textOf(thread).toContain("Paragraph 90.");
  await page.evaluate(() => new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done))));
  expect(await log.evaluate((view) => view.scrollTop)).toBe(300);
  await button("Latest").click();
  await expect.poll(below).toBeLessThan(2);
});

test("updates and a reconnect keep an opened block, a half-made choice and the focus", async () => {
  const { thread, post, card, chat, place, button } = await inThread();
  const block = `\`\`\`\n${paragraphs(20)}\n\`\`\``;
  const reply = await post({ text: block, live: true });
  await card({ type: "options", labels: ["api", "web", "api"], multiple: true });
  await button("Show all 39 lines").click();
  const boxes = thread.getByRole("checkbox");
  await boxes.nth(2).check();
  await boxes.nth(0).check();

  await chat.adapter.edit(place, reply, { text: `${block}\n\nMore`, live: true });
  await textOf(thread).toContain("More");
  chat.unplug();
  await chat.start();
  await chat.adapter.edit(place, reply, { text: `${block}\n\nThe end` });
  await textOf(thread).toContain("The end");
  expect(await thread.innerText()).toContain("Paragraph 20.");
  expect(await hasFocus(boxes.nth(0))).toBe(true);
  await button("Submit").click();
  await expect.poll(() => chat.heard.at(-1)).toMatchObject({ request: "r1", action: "answer", choices: [0, 2] });
});

test.each([
  [3, "button"],
  [12, "radio"],
] as const)("one of %i options is chosen with a %s", async (length, role) => {
  const { thread, card, chat, button } = await inThread();
  await card({ type: "options", labels: Array.from({ length }, (_, i) => `Zone ${i}`), multiple: false });
  await thread.getByRole(role, { name: "Zone 2" }).click();
  if (role === "radio") await button("Submit").click();
  await expect.poll(() => chat.heard.at(-1)).toMatchObject({ type: "click", action: "answer", choices: [2] });
});

test("a text control asks in a dialog, which Escape closes without closing the thread", async () => {
  const { page, card, chat, button } = await inThread();
  await card({ type: "text", label: "Deny with a note", action: "deny", prompt: "Why not?" });
  await button("Deny with a note").click();
  await page.keyboard.type("Not on");
  await page.keyboard.press("Escape");
  await button("Deny with a note").click();
  await page.getByRole("textbox", { name: "Why not?" }).press("End");
  await page.keyboard.type(" a Friday\n");
  await expect.poll(() => chat.heard.at(-1)).toMatchObject({ action: "deny", text: "Not on a Friday" });
  await page.getByRole("dialog").waitFor({ state: "hidden" });
});

test("a refusal shows only to the identity that it answers, and a settled card keeps the keyboard", async () => {
  const { thread, card, chat, place, button, actAs } = await inThread();
  chat.respond = (event) => ("user" in event && event.user === "web:member" ? ["You may not."] : undefined);
  const id = await card(APPROVE);
  await actAs("Member");
  await button("Approve").click();
  await textOf(thread).toMatch(/Only visible to you\s+You may not\./);
  await actAs("Second approver");
  await textOf(thread).not.toContain("You may not.");
  await button("Approve").press("Enter");
  await expect.poll(() => chat.heard.at(-1)).toMatchObject({ user: "web:second-approver", action: "approve" });

  await chat.adapter.edit(place, id, { text: "Approved", card: { request: "r1", controls: [] } });
  await button("Approve").waitFor({ state: "detached" });
  expect(await hasFocus(thread.getByRole("article").last())).toBe(true);
});

test("the second half of a double click decides nothing", async () => {
  const { page, card, chat, button } = await inThread();
  await card(APPROVE, { type: "button", label: "Deny", action: "deny" });
  await button("Approve").hover();
  await page.mouse.down({ clickCount: 2 });
  await page.mouse.up({ clickCount: 2 });
  await button("Deny").click();
  await expect.poll(() => chat.heard.slice(1)).toMatchObject([{ action: "deny" }]);
});

test("the request and the bot's messages can both be stopped", async () => {
  const { thread, post, chat, place } = await inThread();
  const reply = await post({ text: "Working", live: true, askedIn: place.thread });
  await textOf(thread).toContain("Working");
  for (const [index, message] of [place.thread, reply].entries()) {
    const row = thread.getByRole("article").nth(index);
    await row.hover();
    await row.getByRole("button", { name: "Stop" }).click();
    await expect.poll(() => chat.heard.at(-1)).toMatchObject({ type: "stop", user: "web:approver", message });
  }
});

test("by keyboard alone: complete a command, start a thread, and come back", async () => {
  const chat = await startChat();
  chat.respond = (event) => (event.type === "command" ? [`Ran **${event.name}**`] : undefined);
  const { page, channel, thread } = await open(chat.adapter.link());
  await channel.waitFor();
  await page.keyboard.type("/co");
  await expect.poll(() => page.getByRole("option").count()).toBe(2);
  for (const key of ["ArrowDown", "Tab", "Enter"]) await page.keyboard.press(key);
  await textOf(channel).toContain("Ran compact");

  await page.keyboard.type("Hello\n");
  await textOf(thread).toContain("Hello");
  await page.keyboard.type("/cost\n");
  await textOf(thread).toContain("Ran cost");
  expect(chat.heard[2]).toMatchObject({ type: "command", thread: chat.heard[1].id });
  await page.keyboard.press("Escape");
  await thread.waitFor({ state: "detached" });
  expect(await hasFocus(channel.getByRole("textbox"))).toBe(true);
});

test("a file goes up and comes down, and one too large is refused before it is sent", async () => {
  const { page, thread, chat } = await inThread();
  const pick = (name: string, buffer: Buffer) =>
    thread.locator("input[type=file]").setInputFiles({ name, buffer, mimeType: "text/plain" });
  await pick("huge.log", Buffer.alloc(2 ** 20 + 1));
  await textOf(thread.getByRole("alert")).toContain("1 MB");
  await pick("app.log", Buffer.from("boom"));
  await send(thread, "See this");
  const [download] = await Promise.all([
    page.waitForEvent("download"),
    thread.getByRole("link", { name: "app.log" }).click(),
  ]);
  expect([download.suggestedFilename(), await readFile(await download.path(), "utf8")]).toEqual(["app.log", "boom"]);
  expect(chat.heard[1]).toMatchObject({ text: "See this", files: [{ name: "app.log", bytes: 4 }] });
});

test("older threads load on request", async () => {
  const chat = await startChat();
  for (let i = 0; i < 52; i++) await chat.adapter.post({ channel: "web:general" }, { text: `Alert ${i}` }, `k${i}`);
  const { channel, button } = await open(chat.adapter.link());
  await expect.poll(() => channel.getByRole("article").count()).toBe(50);
  await button("Show older threads").press("Enter");
  await expect.poll(() => channel.getByRole("article").count()).toBe(52);
  expect(await channel.getByRole("article").first().innerText()).toContain("Alert 0");
  expect(await hasFocus(channel.getByRole("log"))).toBe(true);
});

test("on a dark phone nothing is wider than the screen", async () => {
  const phone = { viewport: { width: 360, height: 700 }, hasTouch: true, isMobile: true, colorScheme: "dark" };
  const { page, thread, channel, post, button } = await inThread(phone);
  const long = "x".repeat(300);
  const controls = [APPROVE, { type: "options", labels: [long], multiple: false }];
  await post({ text: `${long} \`${long}\``, code: { text: long, language: "sh" }, card: { request: "r", controls } });
  await button("Approve").waitFor();
  expect(await thread.getByRole("log").evaluate((view) => view.scrollWidth)).toBe(360);
  expect(await page.evaluate(() => getComputedStyle(document.body).backgroundColor)).toBe("rgb(23, 26, 28)");
  expect(await channel.isVisible()).toBe(false);
  await page.getByRole("link", { name: "Close thread" }).tap();
  await channel.waitFor();
});

test("Stop is offered only on unfinished work, and one that stops nothing leaves no mark", async () => {
  const { thread, post, chat, place, button } = await inThread();
  await post({ text: "Done", footer: "1s" });
  await textOf(thread).toContain("Done");
  expect(await button("Stop").count()).toBe(0);

  await chat.say({ ...place, text: "Again" });
  await post({ text: "Working", live: true, askedIn: chat.heard[1].id });
  await textOf(thread).toContain("Working");
  const offering = thread.getByRole("article").filter({ has: button("Stop") });
  expect(await offering.locator(".body").allInnerTexts()).toEqual(["Again", "Working"]);

  chat.respond = () => ["Nothing is running."];
  await thread.getByRole("button", { name: "Stop" }).first().click();
  await textOf(thread).toContain("Nothing is running.");
  expect(await thread.locator(".reaction").count()).toBe(0);
});

test("the keyboard stays in the thread when Stop goes, and Escape closes the thread from anywhere", async () => {
  const { page, thread, post, chat, place, actAs } = await inThread();
  const reply = await post({ text: "Working", live: true });
  const stop = thread.locator("> header").getByRole("button", { name: "Stop" });
  await stop.press("Enter");
  await chat.adapter.edit(place, reply, { text: "Stopped" });
  await stop.waitFor({ state: "detached" });
  expect(await hasFocus(thread)).toBe(true);

  await actAs("Member");
  expect(await hasFocus(page.getByRole("radio", { name: "Member" }))).toBe(true);
  await page.keyboard.press("Escape");
  await thread.waitFor({ state: "detached" });
});

test("a mistyped thread address says so, and takes no reply", async () => {
  const { page, thread, chat } = await inThread();
  await page.goto(`${chat.url}/#/general/not a thread!`);
  await textOf(thread).toContain("its address is mistyped");
  expect(await thread.getByRole("textbox").count()).toBe(0);
});
