/**
 * In the order that they are served. An "update" writes a notice that changes in place. An "opening" is a draft's first
 * post, and a "frame" is a later edit of it.
 */
export const RANKS = ["card", "final", "update", "opening", "frame", "optional"] as const;
export type Rank = (typeof RANKS)[number];

/** The share of each budget that a rank leaves to those above it. */
export const HEADROOM: Record<Rank, number> = {
  card: 0,
  final: 0,
  update: 0.15,
  opening: 0.15,
  frame: 0.4,
  optional: 0.4,
};
/** The same for a scarce budget, of which cards need more: each is edited when it settles, and no place is kept for that. */
export const SCARCE_HEADROOM: Record<Rank, number> = {
  card: 0,
  final: 0.2,
  update: 0.3,
  opening: 0.3,
  frame: 0.4,
  optional: 0.4,
};
