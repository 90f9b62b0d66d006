/** Ids of channels, people and groups carry their platform, as in `slack:C0123`. Message and thread ids are bare. */
export const platformOf = (id: string): string => id.slice(0, id.indexOf(":"));
export const bareId = (id: string): string => id.slice(id.indexOf(":") + 1);
/** An id may be typed without its platform. */
export const matchesId = (id: string, typed: string): boolean => id === typed || bareId(id) === typed;

/**
 * A channel, or a thread in it. A thread's id is that of the message it grows from; where a conversation has no threads
 * (a Discord DM), it is the channel's bare id. `channel` is never a thread: it is the thread's parent.
 */
export interface Target {
  channel: string;
  thread?: string;
  /** For a post in a channel: the message to show it as a reply to, where the platform can. It notifies nobody. */
  replyTo?: string;
}
export type Place = Required<Omit<Target, "replyTo">>;
