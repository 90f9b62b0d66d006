import { expect, test } from "vitest";
import { send, textOf, useBrowser } from "./browser.ts";
import { threadOpener } from "./thread.ts";

const inThread = threadOpener(useBrowser());
const LOG = { name: "app.log", buffer: Buffer.from("boom"), mimeType: "text/plain" };

test("a draft and its file wait while another channel is open, and stay gone once they are sent", async () => {
  const { page, thread, channel, chat } = await inThread();
  const field = thread.getByRole("textbox");
  async function leaveAndReturn() {
    await page.getByRole("link", { name: "incidents" }).click();
    await textOf(channel).toContain("start of #incidents");
    await page.goBack();
    await textOf(thread).toContain("Why is the API slow?");
  }
  await thread.locator("input[type=file]").setInputFiles(LOG);
  for (const text of ["half a", "half a thought"]) {
    await field.fill(text);
    await leaveAndReturn();
    expect(await field.inputValue()).toBe(text);
  }
  await field.press("Enter");
  await expect.poll(() => field.inputValue()).toBe("");
  expect(chat.heard[1]).toMatchObject({ text: "half a thought", files: [{ name: "app.log", bytes: 4 }] });
  await leaveAndReturn();
  expect([await field.inputValue(), await thread.getByRole("button", { name: "Remove" }).count()]).toEqual(["", 0]);
});

test("a reload names the file that it dropped", async () => {
  const { page, thread } = await inThread();
  await thread.locator("input[type=file]").setInputFiles(LOG);
  await page.reload();
  await textOf(thread.getByRole("alert")).toContain("dropped app.log");
});

test("a dropped file goes to the pane under it, or else to the open thread", async () => {
  const { page, thread, channel } = await inThread();
  const drop = (place, name: string) =>
    place.evaluate((element, name) => {
      const dataTransfer = new DataTransfer();
      dataTransfer.items.add(new File(["x"], name));
      for (const type of ["dragover", "drop"]) {
        const event = new DragEvent(type, { dataTransfer, bubbles: true, cancelable: true });
        if (element.dispatchEvent(event)) throw new Error("The browser would leave the page to show the file.");
      }
    }, name);
  await drop(thread.getByRole("log"), "a.txt");
  await drop(channel.getByRole("log"), "b.txt");
  await drop(page.getByRole("navigation"), "c.txt");
  await expect.poll(() => thread.locator(".chip .name").allInnerTexts()).toEqual(["a.txt", "c.txt"]);
  expect(await channel.locator(".chip .name").allInnerTexts()).toEqual(["b.txt"]);
});

test("a message over the limit is not posted, and stays in the composer", async () => {
  const { thread, chat, place } = await inThread();
  await send(thread, "x".repeat(100_001));
  await textOf(thread.getByRole("alert")).toContain("limit of 100,000 characters");
  expect(await thread.getByRole("textbox").inputValue()).toHaveLength(100_001);
  expect(await chat.adapter.history(place)).toHaveLength(1);
});

test("a refused reason is not offered to the next identity", async () => {
  const { page, thread, card, chat, button, actAs } = await inThread();
  chat.respond = () => ["You may not."];
  await card({ type: "text", label: "Deny with a note", action: "deny", prompt: "Why not?" });
  await actAs("Member");
  await button("Deny with a note").click();
  await page.keyboard.type("Mine\n");
  await textOf(thread).toContain("You may not.");
  await actAs("Approver");
  await button("Deny with a note").click();
  expect(await page.getByRole("textbox", { name: "Why not?" }).inputValue()).toBe("");
});

test("a fresh install at the same address shows none of the old one's notices or drafts", async () => {
  const { page, channel, chat } = await inThread();
  chat.respond = () => ["$1.23"];
  await send(channel, "/cost");
  await textOf(channel).toContain("$1.23");
  await channel.getByRole("textbox").fill("old draft");
  await chat.reinstall();
  await page.goto(chat.adapter.link());
  await textOf(channel).toContain("start of #general");
  expect(await channel.innerText()).not.toContain("$1.23");
  expect(await channel.getByRole("textbox").inputValue()).toBe("");
});
