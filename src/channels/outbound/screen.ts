import { z } from "zod";
import { Records } from "../../store/log.ts";
import type { Store } from "../../store/store.ts";
import { Layout } from "./layout.ts";

/** What is known of the platform's copy of one wanted message. */
const PostedMessage = z.object({
  id: z.string().optional(),
  /** A hash of what the message is known to show. */
  hash: z.string().optional(),
  /** When a notice was last written, which spaces its updates out. */
  writtenAt: z.number().optional(),
  /** A post was begun then, and may have landed. */
  postingAt: z.number().optional(),
  /** Goes up with each repost. It is part of the post's key, since an old key would find the old message. */
  generation: z.number().default(0),
  /** An earlier copy, which stays up until this one has landed. */
  replaces: z.string().optional(),
  /** Its message is in the channel, not the thread. */
  inChannel: z.boolean().optional(),
  /** The platform will not take it, and the log says why. */
  abandoned: z.boolean().optional(),
});
export type PostedMessage = z.infer<typeof PostedMessage>;

/** Who is told of an open card, and where. It is worked out once, so that a restart changes none of it. */
const CardRecipients = z.object({
  /** The ids to notify, for each of the card's requirements. There are none if its requester can settle it alone. */
  approvers: z.array(z.array(z.string())),
  /** Who decides, in words. */
  names: z.string(),
  /** A card that came with it has notified them already. */
  calledWithEarlier: z.boolean().optional(),
  /** Set if the requester can be notified. */
  requester: z.string().optional(),
  /** In a direct message or a private thread: the only ones who may be notified there. */
  seenBy: z.array(z.string()).optional(),
  remindAt: z.number().optional(),
  copy: z
    .object({
      /** The approval channel's id and name. */
      channel: z.string(),
      name: z.string().optional(),
      /** The card's thread, in words and as a link. */
      origin: z.string(),
      link: z.string().optional(),
      /** Why the copy was given up. */
      problem: z.string().optional(),
    })
    .optional(),
});
export type CardRecipients = z.infer<typeof CardRecipients>;

/** What a session has on the screen. Finished posts drop out, so it does not grow with the thread. */
const Screen = z.object({
  /** The platform's thread has been made. */
  opened: z.boolean(),
  /** Every post before this one is finished, and so are those in `done`. */
  from: z.number(),
  done: z.array(z.number()),
  /** The posted messages, by `WantedMessage.key`. Like `litter` and `painter`, the name is part of the stored format. */
  marks: z.record(z.string(), PostedMessage),
  /** The ids of messages that are still to be removed. */
  litter: z.array(z.string()).default([]),
  /** The ids of replaced messages that are in the channel, so that they are removed from there. */
  replacedInChannel: z.array(z.string()).optional(),
  /** The approval channel of each replaced message that is in one, by the message's id. */
  replacedCopies: z.record(z.string(), z.string()).optional(),
  /** The thread could not be used when the session had this many runs, so they are shown in the channel. */
  channelForRuns: z.number().optional(),
  /** By the index of the post. */
  layouts: z.record(z.string(), Layout).optional(),
  recipients: z.record(z.string(), CardRecipients).optional(),
  /** The id of the gateway process that wrote the hashes. */
  painter: z.string().optional(),
});
export type Screen = z.infer<typeof Screen>;

export const screensIn = (store: Store): Records<Screen> => new Records(store, "screen", Screen);

export const postOfKey = (key: string): number => Number.parseInt(key, 10);

/** How the name of a message starts that belongs in the approval channel. */
export const COPY = "copy-";
export const isCopy = (key: string): boolean => key.includes(`.${COPY}`);

/** Whether the key is that of one of a card's own messages in its thread, and not of a copy or a notification. */
export const isCardInThread = (key: string): boolean => /\.(\d+|file|end)$/.test(key);

export const isFinished = ({ from, done }: Screen, post: number): boolean => post < from || done.includes(post);

/** Drops the hashes that another process wrote. It may have made an edit and died before recording it. */
export function takeOver(stored: Screen | undefined, processId: string): Screen {
  const screen = stored ?? { opened: false, from: 0, done: [], marks: {}, litter: [] };
  if (screen.painter !== processId) for (const posted of Object.values(screen.marks)) posted.hash = undefined;
  return { ...screen, painter: processId };
}
