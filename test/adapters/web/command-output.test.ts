import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { callsThenSays } from "../../support/story.ts";
import { until } from "../../support/thread.ts";
import { shell, UNTIL_GO } from "../../support/tools.ts";
import { configFolder } from "../terminal/harness.ts";
import { textOf, useBrowser } from "./browser.ts";

const open = useBrowser();

test("a running command's output shows in the thread, and so does a chart", async () => {
  const { folder, model, spawn } = await configFolder({ http: { port: 0 }, defaults: { mode: "bypass" } });
  const series = [
    {
      name: "שגיאות",
      points: [
        ["23:50", 1],
        ["00:10", 5],
      ],
    },
  ];
  const chart = { name: "chart", args: { title: "الأخطاء 5xx", kind: "line", series } };
  model.script(callsThenSays([shell(`echo pod $((3 + 4)) ready; ${UNTIL_GO}`), chart]));
  const bot = spawn("start");
  const [link] = await until(() => /http:\S+token=\w+\n/.exec(bot.stdout));
  const { page, thread } = await open(link.trim());
  await page.getByRole("textbox").first().fill("Roll out.");
  await page.keyboard.press("Enter");
  await textOf(thread).toMatch(/pod 7 ready.*shell has run for/s);
  writeFileSync(join(folder, "work/go"), "");
  await expect.poll(() => thread.getByAltText("chart.png").evaluate((image) => image.naturalWidth)).toBe(1440);
});
