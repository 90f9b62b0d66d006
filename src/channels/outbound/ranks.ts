/** The priorities of platform calls, in the order in which the pacer serves them. */
export const RANKS = [
  "card",
  "final", // A finished text or a file.
  "update", // A new text for a notice that changes in place, or for the part of a reply above a card.
  "opening", // The first post of a draft.
  "redraw", // A later edit of a draft. It may be skipped.
  "optional", // A call that nothing depends on, such as the 👀 reaction.
] as const;
export type Rank = (typeof RANKS)[number];

/** The share of a rate limit that each rank leaves free for the ranks above it. Cards and answers may use all of it. */
export const HEADROOM: Partial<Record<Rank, number>> = { update: 0.15, opening: 0.15, redraw: 0.4, optional: 0.4 };

/** A scarce edit limit keeps more for cards. Each card is edited when it settles, and reserves nothing for that. */
export const SCARCE_HEADROOM: typeof HEADROOM = { final: 0.2, update: 0.3, opening: 0.3, redraw: 0.4, optional: 0.4 };
