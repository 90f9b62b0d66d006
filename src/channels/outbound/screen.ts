import { z } from "zod";
import { Records } from "../../store/log.ts";
import type { Store } from "../../store/store.ts";
import { Layout } from "./layout.ts";

const PostedMessage = z.object({
  id: z.string().optional(),
  /** Of what the message is known to show. */
  hash: z.string().optional(),
  /** When a notice was last written, which spaces its updates out. */
  writtenAt: z.number().optional(),
  /** A post was begun then, and may have landed. */
  postingAt: z.number().optional(),
  /** Counts up each time that the message has to be posted anew, since a platform would answer an old key as before. */
  generation: z.number().default(0),
  /** An earlier copy, which stays up until this one has landed. */
  replaces: z.string().optional(),
  /** Its message is in the channel, not the thread. */
  inChannel: z.boolean().optional(),
  /** The platform will not take it, and the log says why. */
  abandoned: z.boolean().optional(),
});
export type PostedMessage = z.infer<typeof PostedMessage>;

/** What a session has on the screen. Finished posts drop out, so it does not grow with the thread. */
const Screen = z.object({
  opened: z.boolean(),
  /** Every post before this one is finished, and so are those in `done`. */
  from: z.number(),
  done: z.array(z.number()),
  marks: z.record(z.string(), PostedMessage),
  /** Messages that are still to be removed. */
  litter: z.array(z.string()).default([]),
  /** Those of them, and of the copies that marks replace, that are in the channel. */
  replacedInChannel: z.array(z.string()).optional(),
  /** The thread could not be used when the session had this many runs, so they are shown in the channel. */
  channelForRuns: z.number().optional(),
  /** By post. */
  layouts: z.record(z.string(), Layout).optional(),
  /** The process that wrote the hashes. */
  painter: z.string().optional(),
});
export type Screen = z.infer<typeof Screen>;

export const screensIn = (store: Store): Records<Screen> => new Records(store, "screen", Screen);

export const postOfKey = (key: string): number => Number.parseInt(key, 10);

/** An edit is not recorded before it is made, so what another process knew of a message may be out of date. */
export function takeOver(stored: Screen | undefined, painter: string): Screen {
  const screen = stored ?? { opened: false, from: 0, done: [], marks: {}, litter: [] };
  if (screen.painter !== painter) for (const mark of Object.values(screen.marks)) mark.hash = undefined;
  return { ...screen, painter };
}

export function finishPost(screen: Screen, post: number): void {
  for (const key of Object.keys(screen.marks)) if (postOfKey(key) === post) delete screen.marks[key];
  delete screen.layouts?.[post];
  screen.done.push(post);
  while (screen.done.includes(screen.from)) screen.from++;
  screen.done = screen.done.filter((index) => index > screen.from);
}
