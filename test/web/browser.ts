import { type Browser, type BrowserContextOptions, chromium, type Locator } from "playwright-core";
import { afterAll, beforeAll, beforeEach, expect, onTestFinished } from "vitest";
import { chromiumPath as executablePath } from "../support/programs.ts";

/** Runs one Chromium for this file, and returns a way to open a page that fails the test on any script or CSP error. */
export function useBrowser() {
  let browser: Browser;
  beforeAll(async () => {
    if (!executablePath) return;
    const args = ["--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"];
    browser = await chromium.launch({ executablePath, args });
  });
  beforeEach(({ skip }) => skip(!executablePath));
  afterAll(() => browser?.close());

  return async (link: string, options: BrowserContextOptions = {}) => {
    const context = await browser.newContext({ viewport: { width: 1280, height: 800 }, ...options });
    const page = await context.newPage();
    const faults: string[] = [];
    page.on("pageerror", (error) => faults.push(error.message));
    page.on("console", (line) => /Content Security Policy|Trusted/.test(line.text()) && faults.push(line.text()));
    onTestFinished(async () => {
      await context.close();
      expect(faults).toEqual([]);
    });
    await page.goto(link);
    return {
      page,
      channel: page.getByRole("region", { name: "Channel" }),
      thread: page.getByRole("region", { name: "Thread" }),
      button: (name: string) => page.getByRole("button", { name, exact: true }),
      actAs: (name: string) => page.getByRole("radio", { name, exact: true }).check(),
    };
  };
}

export async function send(pane: Locator, text: string) {
  await pane.getByRole("textbox").fill(text);
  await pane.getByRole("textbox").press("Enter");
}

export const textOf = (locator: Locator) => expect.poll(() => locator.innerText());
export const hasFocus = (locator: Locator) => locator.evaluate((element) => element === document.activeElement);
