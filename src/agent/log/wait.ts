import { z } from "zod";

/** Messages that the model wants from the chat platform, which only the gateway can reach. */
export const Reading = z.object({
  kind: z.literal("reading"),
  /** A link to a thread or, without one, a channel as the model named it. With neither, the session's own channel. */
  link: z.string().optional(),
  channel: z.string().optional(),
  since: z.number().optional(),
  until: z.union([z.object({ at: z.number() }), z.object({ message: z.string() })]).optional(),
  /** The zone of the answer's times, and the length that it must fit. */
  timezone: z.string(),
  chars: z.number(),
});
export type Reading = z.infer<typeof Reading>;

/** A message for these people, as the model named them. The gateway works out which of them may be notified. */
const Notifying = z.object({ kind: z.literal("notifying"), people: z.array(z.string()), text: z.string() });

/** Work that goes on at a peer. The call's tool looks again when its time is up, or once its question, `call`, has ended. */
const PeerWork = z.object({ kind: z.literal("peer"), status: z.string().optional(), call: z.string().optional() });

/** What a call waits for, other than a card or a member. An `outcome` input answers a reading or a notifying. */
export const WaitedFor = z.discriminatedUnion("kind", [
  z.object({ kind: z.literal("time") }),
  Reading,
  Notifying,
  PeerWork,
]);

export interface Wait {
  on: z.infer<typeof WaitedFor>;
  expiresAt: number;
  answer?: { output: string; failed?: boolean };
}
