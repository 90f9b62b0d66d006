import { type Browser, type BrowserContextOptions, chromium, type Locator, type Page } from "playwright-core";
import { afterAll, beforeAll, beforeEach, expect, onTestFinished } from "vitest";
import { chromiumPath as executablePath } from "../../support/programs.ts";

export const PHONE = { viewport: { width: 390, height: 800 }, hasTouch: true, isMobile: true };
export const SCREENS = [
  ["a desktop", {}],
  ["a phone", PHONE],
] as const;

/** Runs one Chromium for this file, and returns a way to open a page that fails the test on any script or CSP error. */
export function useBrowser(moreArgs: string[] = []) {
  let browser: Browser;
  beforeAll(async () => {
    if (!executablePath) return;
    const args = ["--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"];
    browser = await chromium.launch({ executablePath, args: [...args, ...moreArgs] });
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

/** Waits until all of the element is on screen, with nothing over its middle. It does not scroll. */
export const inView = (locator: Locator) =>
  expect
    .poll(() =>
      locator.evaluate(async (element) => {
        const [{ intersectionRatio }] = await new Promise<IntersectionObserverEntry[]>((seen) =>
          new IntersectionObserver(seen).observe(element),
        );
        const { x, y, width, height } = element.getBoundingClientRect();
        return intersectionRatio > 0.99 && element.contains(document.elementFromPoint(x + width / 2, y + height / 2));
      }),
    )
    .toBe(true);

/**
 * Clicks or taps where the element is. Playwright's own click would scroll to it first. Like a person, it tries again if
 * the element moved away meanwhile, or if the browser took the tap for the second of a double tap, which a card ignores.
 */
export async function press(locator: Locator) {
  const page = locator.page();
  const touch = await page.evaluate(() => navigator.maxTouchPoints > 0);
  for (let landed = false; !landed; ) {
    await inView(locator);
    const watch = await locator.evaluateHandle((element) => {
      const click = new Promise<MouseEvent>((heard) => addEventListener("click", heard, { capture: true, once: true }));
      return { landed: click.then(({ target, detail }) => element.contains(target as Node) && detail < 2) };
    });
    const { x, y, width, height } = await locator.boundingBox();
    const [left, top] = [x + width / 2, y + height / 2];
    await (touch ? page.touchscreen.tap(left, top) : page.mouse.click(left, top));
    // A tap on an element that is being replaced makes no click at all.
    landed = await watch.evaluate((each) =>
      Promise.race([each.landed, new Promise<boolean>((none) => setTimeout(none, 5000, false))]),
    );
  }
}

/** The controls that take up room on the page and cannot be seen. */
export const invisibleControls = (page: Page) =>
  page
    .locator("button, a, input, summary, textarea")
    .evaluateAll((all) =>
      all
        .filter(
          (each) =>
            each.checkVisibility() && !each.checkVisibility({ opacityProperty: true, visibilityProperty: true }),
        )
        .map((each) => each.getAttribute("aria-label") ?? each.textContent),
    );
