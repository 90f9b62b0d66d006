import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { type Browser, type BrowserContextOptions, chromium, type Locator } from "playwright-core";
import { afterAll, beforeAll, beforeEach, expect, onTestFinished } from "vitest";

const NAMES = ["chromium", "chromium-browser", "google-chrome"];
const executablePath = (process.env.PATH ?? "")
  .split(delimiter)
  .flatMap((folder) => NAMES.map((name) => join(folder, name)))
  .find((path) => existsSync(path));

/** Runs one Chromium for this file, and returns a way to open a page that fails the test on any script or CSP error. */
export function useBrowser() {
  let browser: Browser;
  beforeAll(async () => {
    if (!executablePath) return;
    const args = ["--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"];
    browser = await chromium.launch({ executablePath, args });
  });
  beforeEach(({ skip }) => {
    const missing = "The browser tests need chromium on PATH.";
    if (!executablePath && process.env.CI) throw new Error(missing);
    skip(!executablePath, missing);
  });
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
