import { Hono } from "hono";
import { bodyLimit } from "hono/body-limit";
import { stream, streamSSE } from "hono/streaming";
import type { Logger } from "pino";
import { z } from "zod";
import { builtFile } from "../../base/web-pages.ts";
import { ActivityCounter } from "./activity.ts";
import { type Archive, fileKey } from "./archive.ts";
import type { Microphones } from "./audio/microphones.ts";
import type { WebChat } from "./chat.ts";
import { feed } from "./feed.ts";
import type { Guard } from "./guard.ts";
import { type Actions, actionSchemas, BadAction, Id } from "./inbound.ts";
import { MOST_FILES, type Site } from "./protocol.ts";

const TEXT_BYTES = 1024 * 1024;

/** What exists only while the bot listens. */
export interface Running {
  actions: Actions;
  site: Site;
  closing: AbortController;
}

interface RoutesDeps {
  log: Logger;
  guard: Guard;
  chat: WebChat;
  archive: Archive;
  microphones: Microphones;
  channels: string[];
  attachmentBytes: number;
  running(): Running | undefined;
}

const unreadable = (): never => {
  throw new BadAction("The request could not be read. Reload the page and try again.");
};

/** The page, its assets and everything under /api. No other path is touched. */
export function routes({ log, guard, chat, archive, microphones, channels, attachmentBytes, running }: RoutesDeps) {
  const app = new Hono<{ Variables: { bot: Running } }>();
  const schemas = actionSchemas(channels);
  const counter = new ActivityCounter(chat, channels);
  const tooLarge = `That is too large. A message holds 1 MB of text and ${+(attachmentBytes / 2 ** 20).toFixed(2)} MB of files (limits.attachmentMb).`;
  // The rest of the body stays unread, so the sender must not use that connection again.
  const atMost = (maxSize: number) =>
    bodyLimit({ maxSize, onError: (c) => c.json({ error: tooLarge }, 413, { connection: "close" }) });

  app.onError((error, c) => {
    if (error instanceof BadAction) return c.json({ error: error.message }, 400);
    if (error instanceof z.ZodError) return c.json({ error: z.prettifyError(error) }, 400);
    log.error({ err: error }, "A request to the web chat failed");
    return c.json({ error: "The bot could not do that; its log says why. Try again." }, 500);
  });

  app.get("/", guard.page, (c) => builtFile(c, "web", "index.html"));
  app.get("/assets/:name{[\\w-]+\\.\\w+}", guard.data, (c) => builtFile(c, "web", `assets/${c.req.param("name")}`));

  app.use("/api/*", guard.data, async (c, next) => {
    const bot = running();
    if (!bot) return c.json({ error: "The bot is starting or stopping. Try again in a moment." }, 503);
    c.set("bot", bot);
    return next();
  });

  const Watched = z.object({
    // A link to a channel that has left the config still opens the chat.
    channel: z.enum(channels).catch(channels[0] ?? ""),
    thread: Id.optional().catch(undefined),
    count: z.coerce.number().int().positive().default(50),
  });
  app.get("/api/events", (c) => {
    const { count, ...target } = Watched.parse(c.req.query());
    const { site, closing } = c.var.bot;
    c.header("x-accel-buffering", "no");
    const response = streamSSE(c, (events) =>
      feed(events, { chat, counter, target, count, site, closing: closing.signal }).catch((error) =>
        log.error({ err: error }, "A stream of the web chat failed"),
      ),
    );
    // Left open after its stream ends, the socket would hold up the server's shutdown.
    response.headers.set("connection", "close");
    return response;
  });

  // For a tab in the background, which keeps no stream open.
  app.get("/api/activity", async (c) => c.json(await counter.read()));

  app.post("/api/messages", atMost(attachmentBytes + TEXT_BYTES), async (c) => {
    const form = await c.req.formData().catch(unreadable);
    // The text travels as JSON, since a form would rewrite its line ends.
    const json = z.string().parse(form.get("message"));
    const files = z.array(z.instanceof(File)).max(MOST_FILES).parse(form.getAll("file"));
    const bytes = files.reduce((sum, file) => sum + file.size, 0);
    if (bytes > attachmentBytes || json.length > TEXT_BYTES) return c.json({ error: tooLarge }, 413);
    const said = schemas.said.parse(await new Response(json).json().catch(unreadable));
    return c.json(await c.var.bot.actions.say(said, files));
  });

  app.post("/api/clicks", atMost(TEXT_BYTES), async (c) =>
    c.json(await c.var.bot.actions.click(schemas.clicked.parse(await c.req.json().catch(unreadable)))),
  );

  app.post("/api/stops", atMost(TEXT_BYTES), async (c) =>
    c.json(await c.var.bot.actions.stop(schemas.stopped.parse(await c.req.json().catch(unreadable)))),
  );

  app.post("/api/ratings", atMost(TEXT_BYTES), async (c) =>
    c.json(await c.var.bot.actions.rate(schemas.rated.parse(await c.req.json().catch(unreadable)))),
  );

  app.post("/api/call-offers", atMost(TEXT_BYTES), async (c) =>
    c.json(await microphones.offer(schemas.calling.parse(await c.req.json().catch(unreadable)))),
  );

  app.post("/api/calls", atMost(TEXT_BYTES), async (c) =>
    c.json(await microphones.connect(schemas.answered.parse(await c.req.json().catch(unreadable)), c.var.bot.actions)),
  );

  const FileAddress = z.object({ channel: z.enum(channels), thread: Id, id: Id, index: z.coerce.number() });
  app.get("/api/files/:channel/:thread/:id/:index", async (c) => {
    const { id, index, ...place } = FileAddress.parse(c.req.param());
    const message = await chat.message(place, id);
    const file = message?.files[index];
    if (!message || !file) return c.json({ error: "This file no longer exists." }, 404);
    const name = encodeURIComponent(file.name.toWellFormed()).replace(/['()*]/g, (mark) => {
      return `%${mark.charCodeAt(0).toString(16)}`;
    });
    // Whatever it claims to be, a file never runs as a page of this origin.
    c.header("content-type", "application/octet-stream");
    c.header("content-disposition", `attachment; filename*=UTF-8''${name}`);
    c.header("content-security-policy", "default-src 'none'; sandbox");
    c.header("content-length", String(file.bytes));
    return stream(c, async (body) => {
      for await (const chunk of archive.content(fileKey(message, index), file.bytes)) await body.write(chunk);
    });
  });

  return app;
}
