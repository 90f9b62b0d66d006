/**
 * A model call or an approved tool gets this long to begin before the work that only tells of it: a reaction, a sign, an
 * edit, an audit copy. They share one event loop, and nobody sees so short a delay.
 */
export const HEAD_START_MS = 40;
