import { expect, test } from "vitest";
import { textOf, useBrowser } from "./browser.ts";
import { APPROVE, threadOpener } from "./thread.ts";

const inThread = threadOpener(useBrowser());
const incidents = { channel: "web:incidents" };
const approval = (...controls) => ({ text: "Restart it?", card: { request: "r", controls } });

test("an alert and a card in another channel mark the sidebar and the title, also after a restart", async () => {
  const { page, chat } = await inThread();
  const title = () => expect.poll(() => page.title());
  const link = page.getByRole("navigation").getByRole("link", { name: "incidents" });
  const place = { ...incidents, thread: await chat.adapter.post(incidents, { text: "Disk full" }, "k1") };
  await link.getByRole("img", { name: "New messages" }).waitFor();
  await title().toBe("• #general · Threadhand");

  const card = await chat.adapter.post(place, approval(APPROVE), "k2");
  await title().toBe("(1) #general · Threadhand");
  chat.unplug();
  await chat.start();
  await page.reload();
  await link.getByRole("img", { name: "1 thread waiting for a decision" }).waitFor();

  await link.click();
  await title().toBe("(1) #incidents · Threadhand");
  await chat.adapter.edit(place, card, approval());
  await page.goBack();
  await title().toBe("#general · Threadhand");
  expect(await link.getByRole("img").count()).toBe(0);
});

test("a tab in the background shows a new card in its title, until the thread is deleted", async () => {
  const { page, card, chat, place } = await inThread();
  await page.clock.install();
  const laterTitle = () => expect.poll(() => page.clock.runFor(3000).then(() => page.title()));
  // A headless browser never hides a tab.
  const closed = page.waitForEvent("requestfailed");
  await page.evaluate(() => {
    Object.defineProperty(document, "hidden", { value: true });
    document.dispatchEvent(new Event("visibilitychange"));
  });
  await closed;
  await card(APPROVE);
  await laterTitle().toMatch(/^\(1\) /);
  await chat.adapter.forget(place);
  await laterTitle().not.toMatch(/^\(1\) /);
});

test("an alert looks resolved once its notice says so, and not because a model does", async () => {
  const { channel, chat } = await inThread();
  const general = { channel: "web:general" };
  const place = { ...general, thread: await chat.adapter.post(general, { text: "Disk full" }, "k1") };
  await chat.adapter.post(place, { text: "✓ Resolved.", footer: "a model · 1s" }, "k2");
  const notice = await chat.adapter.post(place, { text: "Still firing." }, "k3");
  await textOf(channel).toContain("2 replies");
  expect(await channel.innerText()).not.toContain("Resolved");
  await chat.adapter.edit(place, notice, { text: "✓ Resolved." });
  await textOf(channel.getByRole("article").last()).toContain("Resolved");
});
