import { expect, test } from "vitest";
import { formServer } from "../../agent/tools/mcp-support.ts";
import { callsThenSays } from "../../support/story.ts";
import { until } from "../../support/thread.ts";
import { configFolder } from "../terminal/harness.ts";
import { send, textOf, useBrowser } from "./browser.ts";

const open = useBrowser();

test("a server's form is filled in, corrected without retyping, and reaches it typed", async () => {
  const config = { http: { port: 0 }, mcp: { form: formServer }, defaults: { allow: ["form__scale"] } };
  const { model, spawn } = await configFolder(config);
  model.script(callsThenSays([{ name: "form__scale" }]));
  const bot = spawn("start");
  const [link] = await until(() => /http:\S+token=\w+\n/.exec(bot.stdout));
  const { page, channel, thread, button } = await open(link.trim());
  await send(channel, "Scale.");

  await button("Fill in…").click();
  const dialog = page.getByRole("dialog");
  await textOf(dialog).toContain("a whole number, at most 9");
  await dialog.getByLabel("replicas").fill("12");
  await dialog.getByLabel("zone").selectOption("west");
  for (const name of ["8", "4", "2", "4"]) await dialog.getByRole("checkbox", { name }).click();
  await button("Submit").click();
  await textOf(thread).toContain("That was not sent.");

  await button("Fill in…").click();
  await dialog.getByLabel("replicas").fill("3");
  await button("Submit").click();
  await textOf(thread).toContain("Done.");
  expect(model.requests[1].last).toContain('{"replicas":3,"zone":"west","note":"routine","cores":["2","8"]}');
});
