import { mkdir, mkdtemp, readFile, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { launch } from "../../support/process.ts";
import { inView, invisibleControls, press, SCREENS, send, textOf, useBrowser } from "./browser.ts";

const open = useBrowser();
const FIX = "if (!coupon) return subtotal;";

/** The whole bot as a new user starts it: an empty folder, and no variables. */
async function install(config = "") {
  const folder = await mkdtemp(join(tmpdir(), "threadhand-story-"));
  // Any port at first, and the same one after a restart.
  let port = "0";
  let kill = async () => {};
  onTestFinished(async () => {
    await kill();
    await rm(folder, { recursive: true });
  });
  return {
    folder,
    kill: () => kill(),
    service: () => readFile(join(folder, "data/workspaces/web-general/service/checkout.mjs"), "utf8"),
    async start() {
      await writeFile(join(folder, "threadhand.yaml"), `http: { port: ${port} }\n${config}`);
      const bot = launch(folder, ["start"]);
      kill = async () => void (await bot.kill());
      await expect.poll(() => bot.stdout).toMatch(/token=\w+\n/);
      const [link] = /http:\S+token=\w+/.exec(bot.stdout);
      port = new URL(link).port;
      return link;
    },
  };
}

test("a new user gets an answer, answers a question, approves an edit, stops a run and reads /cost", async () => {
  const bot = await install();
  const { page, channel, thread, button } = await open(await bot.start());
  await textOf(page.getByRole("main")).toContain("The model is scripted.");

  await button("Why is checkout failing? Read the log.").click();
  await textOf(thread).toMatch(/read_file.*checkouts failed.*What should I do next\?/s);
  await button("Propose a fix").click();

  await textOf(thread.locator(".added")).toContain(FIX);
  expect(await bot.service()).not.toContain(FIX);
  await button("Approve").click();
  await expect.poll(bot.service).toContain(FIX);
  await textOf(thread.locator(".card.open")).toContain("node --test");
  await button("Approve").click();
  await textOf(thread).toMatch(/All \d+ tests pass.*\$0\.\d{4} simulated/s);

  const thumb = (name: string, pressed: boolean) => thread.getByRole("button", { name, pressed, exact: true });
  await thumb("Good answer", false).click();
  await thumb("Good answer (1)", true).waitFor();
  await thumb("Bad answer", false).click();
  await page.reload();
  await thumb("Bad answer (1)", true).click();
  await thumb("Bad answer", false).waitFor();
  const metrics = await (await page.request.get(new URL("/metrics", page.url()).href)).text();
  expect(metrics.match(/^threadhand_feedback_.* 1$/gm)).toHaveLength(4);

  await channel.getByRole("button", { name: "on-call guide" }).click();
  await textOf(thread).toContain("Take the page");
  await thread.locator("> header").getByRole("button", { name: "Stop" }).click();
  await textOf(thread).toContain("Stopped");
  // Drawn, since a machine may have no emoji font.
  expect(await thread.getByRole("img", { name: "Stopped" }).count()).toBe(1);
  expect(await thread.innerText()).not.toContain("That is the whole guide");

  await send(channel, "/cost");
  await textOf(channel.getByRole("article", { name: "Only visible to you" })).toMatch(/\$0\.(?!0000)\d{4}/);
});

test("a member is refused, and two approvers let an edit through, though the bot is killed between them", async () => {
  const bot = await install("defaults: { approvals: 2 }");
  const { page, thread, button, actAs } = await open(await bot.start());
  await actAs("Member");
  await button("Fix the coupon bug.").click();
  await button("Approve").click();
  await textOf(thread).toMatch(/Only visible to you.*Switch to Approver/s);
  expect(await thread.innerText()).toContain("0 of 2 approvals");

  await actAs("Approver");
  await button("Approve").click();
  await textOf(thread).toContain("1 of 2 approvals");
  await bot.kill();
  await textOf(page.getByRole("status")).toContain("Reconnecting");
  await bot.start();
  await textOf(page.getByRole("status")).toBe("");
  expect(await bot.service()).not.toContain(FIX);

  await actAs("Second approver");
  await button("Approve").click();
  await expect.poll(bot.service).toContain(FIX);
  await textOf(thread).toMatch(/Approved by Approver.*Second approver/);
  expect(await thread.getByText("Let me look at the code.").count()).toBe(1);
});

test.each(SCREENS)("on %s, each of the demo's cards comes into view by itself", async (_, screen) => {
  const bot = await install();
  const { page, thread, button } = await open(await bot.start(), screen);
  const card = (text: string) => thread.locator(".card.open", { hasText: text });
  await press(button("Why is checkout failing? Read the log."));
  for (const [text, choice] of [
    ["What should I do next?", "Propose a fix"],
    [FIX, "Approve"],
    ["node --test", "Approve"],
  ]) {
    await inView(card(text));
    if (screen.hasTouch) expect(await invisibleControls(page)).toEqual([]);
    await press(button(choice));
  }
  await inView(thread.getByText(/All \d+ tests pass/));
  await expect.poll(() => button("Stop").count()).toBe(0);
});

test("/plan and /fork open their threads, and the demo carries out its plan", async () => {
  const bot = await install();
  const { channel, thread, button } = await open(await bot.start());
  await send(channel, "/plan fix the bug");
  await textOf(thread.locator(".card.open")).toMatch(/Carry out this plan\?.*checkout\.mjs/s);
  expect(await channel.innerText()).not.toContain("Only visible to you");
  await button("Approve").click();
  await textOf(thread.locator(".added")).toContain(FIX);

  await thread.locator("> header").getByRole("button", { name: "Stop" }).click();
  await textOf(thread).toContain("Stopped by Approver");
  await send(thread, "continue");
  await button("Approve").click();
  await expect.poll(bot.service).toContain(FIX);

  await send(thread, "/fork");
  await textOf(thread).toContain("Approver forked");
});

test("everybody sees who typed a command in a thread, and a queued one can be stopped by itself", async () => {
  const bot = await install();
  const { thread, button, actAs } = await open(await bot.start());
  await button("Fix the coupon bug.").click();
  await button("Approve").waitFor();
  await actAs("Member");
  await send(thread, "/reset");
  const queued = thread.getByRole("article").filter({ hasText: "Queued" });
  await queued.waitFor();
  expect(await thread.innerText()).not.toContain("Only visible to you");
  await actAs("Approver");
  await textOf(thread).toContain("Member asked: /reset");
  await press(queued.getByRole("button", { name: "Stop" }));
  await textOf(thread).toContain("Stopped by Approver");
  expect(await button("Approve").count()).toBe(1);
});

test("only a request that is still running offers Stop, and a fork opens without the old thread's notice", async () => {
  const bot = await install();
  const { page, channel, thread, button } = await open(await bot.start());
  const requestsWithStop = () =>
    thread
      .getByRole("article", { name: "Approver" })
      .filter({ has: button("Stop") })
      .locator(".body")
      .allInnerTexts();
  await send(channel, "Why is checkout failing?");
  await button("Propose a fix").waitFor();
  await expect.poll(requestsWithStop).toEqual(["Why is checkout failing?"]);
  await send(thread, "no thanks");
  await textOf(thread).toMatch(/changed nothing.*simulated/s);
  await send(thread, "/plan fix the bug");
  await button("Approve").waitFor();
  expect([await requestsWithStop(), await thread.locator(".card.blocking").count()]).toEqual([[], 1]);

  await thread.locator("> header").getByRole("button", { name: "Stop" }).click();
  await textOf(thread).toContain("Stopped by Approver");
  await send(thread, "/fork ");
  await textOf(thread).toContain("I remember the old thread");
  expect(await page.getByRole("article", { name: "Only visible to you" }).count()).toBe(0);
});

const FAILING = `
description: Never passes
steps:
  - name: Read the notes
    tool: read_file
    with: { path: README.md }
  - name: Read what is not there
    tool: read_file
    with: { path: missing.txt }
`;

test.each(SCREENS)("on %s, Retry brings the new checklist and its card into view", async (_, screen) => {
  const bot = await install("runbooks: runbooks");
  await mkdir(join(bot.folder, "runbooks"));
  await writeFile(join(bot.folder, "runbooks/doomed.yaml"), FAILING);
  const { channel, thread, button } = await open(await bot.start(), screen);
  await channel.getByRole("textbox").fill("/run doomed");
  await press(button("Send"));
  const failed = thread.locator(".marked:not(.tool)", { hasText: "Read what is not there · failed" });
  for (const runs of [1, 2, 3]) {
    await expect.poll(() => failed.count()).toBe(runs);
    await inView(failed.last());
    await inView(thread.locator(".card.open"));
    if (runs < 3) await press(thread.locator(".card.open").getByRole("button", { name: "Retry" }).first());
  }
  expect(await failed.last().evaluate((line) => getComputedStyle(line).color)).toBe("rgb(179, 38, 30)");

  await press(thread.locator("> header").getByRole("button", { name: "Stop" }));
  await thread.locator(".card.open").waitFor({ state: "detached" });
  await expect.poll(() => button("Stop").count()).toBe(0);
});
