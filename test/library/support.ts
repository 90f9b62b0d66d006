import { join } from "node:path";
import { onTestFinished } from "vitest";
import { type BotOptions, createBot } from "../../src/index.ts";
import { configFolder } from "../adapters/terminal/harness.ts";

/** A started bot on a loopback model. */
export async function library(options: BotOptions = {}, config: object | ((model) => object) = {}) {
  const world = await configFolder();
  world.configure(typeof config === "function" ? config(world.model.config) : config);
  const bot = await createBot({ config: join(world.folder, "threadhand.yaml"), log() {}, ...options });
  onTestFinished(() => bot.stop());
  await bot.start();
  return { ...world, bot };
}
