import { expect, it } from "vitest";
import { buttonIdOf, cardOfButton } from "../../src/channels/card-buttons.ts";

it("finds a card by its own button or by one of format 1, and not by that of another card with its id", () => {
  const card = { id: "a1-c1", openedAt: 1_800_000_000_000 };
  const state = { cards: new Map([[card.id, card]]) };
  expect(cardOfButton(state, buttonIdOf(card))).toBe(card);
  expect(cardOfButton(state, "a1-c1")).toBe(card);
  expect(cardOfButton(state, buttonIdOf({ ...card, openedAt: card.openedAt - 1 }))).toBeUndefined();
});
