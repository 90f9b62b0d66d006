// The library. Whatever is exported here must keep working, so keep it small. See docs/library.md.

export { SetupError } from "./base/errors.ts";
export type { Place, Target } from "./base/place.ts";
export type {
  Action,
  Adapter,
  Attachment,
  ChatMessage,
  Choice,
  Control,
  Inbound,
  Limits,
  Listener,
  Notice,
  Operation,
  Person,
  Rate,
  Receive,
  Upload,
  View,
} from "./channels/adapter.ts";
export { PlatformError } from "./channels/adapter.ts";
export { type Bot, type BotOptions, createBot } from "./library/bot.ts";
export type { Middleware } from "./library/hooks.ts";
export { RunError } from "./library/program-runs.ts";
export { defineTool, type Tool, type ToolContext } from "./library/tools.ts";
