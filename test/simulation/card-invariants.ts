import assert from "node:assert/strict";
import type { State } from "../../src/agent/log/state.ts";
import { buttonIdOf } from "../../src/channels/card-buttons.ts";
import { headlineOf } from "../../src/channels/outbound/views/card.ts";
import { APPROVAL_CHANNEL, type World } from "./world.ts";

/** However often the bot is killed or a call fails, no more notifications go out than there are reasons for. */
export function nobodyIsNotifiedTwice({ chat, disk }: World, states: State[]): void {
  // One that somebody deleted before the bot knew that it had landed looks like one that never did.
  const posted = chat.posted.filter(({ id, gone }) => gone !== "deleted" || disk.landed.has(id));
  const sent = posted.filter(({ view }) => view.notify?.length).map(({ view }) => view.text);
  const cards = states.flatMap((state) => [...state.cards.values()]);
  const runs = states.flatMap((state) => state.runs);
  const reasonsFor = (text: string) => {
    if (text.startsWith("Your follow-up")) return runs.filter(({ job }) => job.type === "follow-up").length;
    if (text.startsWith("Your request")) return runs.filter((run) => run.end?.at > run.queuedAt + 120_000).length;
    if (/^Page t\d+x\d+$/.test(text)) return 1;
    return cards.filter((card) => text.endsWith(headlineOf(card)) && text.includes(card.run.requester.name)).length;
  };
  for (const text of new Set(sent)) {
    const times = sent.filter((each) => each === text).length;
    assert(times <= reasonsFor(text), `notification doubled: ${text}`);
  }
  const keys = posted.filter(({ view }) => view.notify).map(({ key }) => key);
  assert.equal(new Set(keys).size, keys.length, "notification doubled under one key");
}

/** A card has one copy at most, and that ends up saying what became of the card. */
export function copiesSettle({ chat, logged }: World, { cards, session }: State): void {
  // Where the platform refused for good, all that is promised is a line in the log.
  if (logged.some((line) => line.session === session && line.msg.includes("copy could not be delivered"))) return;
  for (const card of cards.values()) {
    const { id, settlement } = card;
    const copies = chat
      .shown()
      .filter(({ channel, view }) => channel === APPROVAL_CHANNEL && view.card?.request === buttonIdOf(card));
    assert(copies.length <= 1, `copy doubled: ${id}`);
    for (const { view } of settlement ? copies : []) {
      assert(!view.card?.controls.length, `copy still has buttons: ${id}`);
      assert(
        settlement?.by.every(({ name }) => view.footer?.includes(name)),
        `copy does not say who decided: ${id}`,
      );
    }
  }
}
