import type { Actor, InputOf } from "./inputs.ts";
import type { Run, State } from "./state.ts";

export type Rating = NonNullable<InputOf<"feedback">["rating"]>;

/** One person's thumb on one message of an answer. It has no `rating` once it is taken back. */
export type Reaction = InputOf<"feedback"> & { changes: number };

export const reactionOf = (
  { reactions }: Run,
  user: string,
  { message, emoji }: Pick<Reaction, "message" | "emoji">,
): Reaction | undefined =>
  reactions?.find((each) => each.actor.id === user && each.message === message && each.emoji === emoji);

export function foldFeedback({ runs }: State, input: InputOf<"feedback">): void {
  const run = runs.findLast(({ id }) => id === input.run);
  if (!run) return;
  const earlier = reactionOf(run, input.actor.id, input);
  const others = run.reactions?.filter((each) => each !== earlier) ?? [];
  run.reactions = [...others, { ...input, changes: (earlier?.changes ?? 0) + 1 }];
}

/** One rating for each person: that of their latest reaction which is still there. */
export function feedbackOf({ reactions = [] }: Run): { by: Actor; rating: Rating }[] {
  const standing = reactions.flatMap(({ actor: by, rating }) => (rating ? [{ by, rating }] : []));
  return [...new Map(standing.map((each) => [each.by.id, each])).values()];
}
