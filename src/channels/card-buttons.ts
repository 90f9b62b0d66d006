import type { Card, State } from "../agent/log/state.ts";

/**
 * What a card's controls carry. A store that is restored from a backup gives out the ids of later cards again, so the
 * time is added. Otherwise a button that is still on the screen would approve a call that it never showed.
 */
export const buttonIdOf = ({ id, openedAt }: Card): string => `${id}.${openedAt.toString(36)}`;

/** The card that a control stands for. Those posted by format 1's release carry only the card's id. */
export function cardOfButton({ cards }: State, buttonId: string): Card | undefined {
  const [id = ""] = buttonId.split(".", 1);
  const card = cards.get(id);
  return card && (buttonId === id || buttonId === buttonIdOf(card)) ? card : undefined;
}
