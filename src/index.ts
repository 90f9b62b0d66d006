// The library. Whatever is exported here must keep working, so it is little. See docs/library.md.

export { SetupError } from "./base/errors.ts";
export { type Adapter, PlatformError } from "./channels/adapter.ts";
export { type Bot, type BotOptions, createBot } from "./library/bot.ts";
export type { Middleware } from "./library/hooks.ts";
export { RunError } from "./library/program-runs.ts";
export { defineTool, type Tool, type ToolContext } from "./library/tools.ts";
