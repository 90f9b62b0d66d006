// The library. Whatever is exported here must keep working, so it is little. See docs/library.md.
export { type Bot, type BotOptions, createBot } from "./app/bot.ts";
export { RunError } from "./app/library/ask.ts";
export type { Middleware } from "./app/library/hooks.ts";
export { defineTool, type Tool, type ToolContext } from "./app/library/tools.ts";
export { SetupError } from "./base/errors.ts";
export { type Adapter, PlatformError } from "./channels/adapter.ts";
