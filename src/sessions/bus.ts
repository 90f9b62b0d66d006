import { z } from "zod";
import type { Bus } from "../scheduler/scheduler.ts";

const News = z.discriminatedUnion("type", [
  z.object({ type: z.literal("changed"), session: z.string() }),
  /** Text of an answer that is being written. It goes over the bus only, never to disk. */
  z.object({ type: z.literal("draft"), session: z.string(), call: z.string(), offset: z.number(), text: z.string() }),
]);
export type News = z.infer<typeof News>;

/** Hints that a session has moved. Any may be lost; the log stays the truth. */
export class Live {
  constructor(
    private readonly bus: Bus,
    /** Keeps apart processes that share a bus but no sessions. */
    private readonly scope = "bot",
  ) {}

  announce(news: News): void {
    this.bus.publish(`${this.scope}-${news.type}`, news);
  }

  /** Resolves with the way to stop. */
  listen<Type extends News["type"]>(
    type: Type,
    listener: (news: Extract<News, { type: Type }>) => void,
  ): Promise<() => void> {
    const isWanted = (news: News | undefined): news is Extract<News, { type: Type }> => news?.type === type;
    return this.bus.subscribe(`${this.scope}-${type}`, (message) => {
      const news = News.safeParse(message).data;
      if (isWanted(news)) listener(news);
    });
  }
}
