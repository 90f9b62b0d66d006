import assert from "node:assert/strict";
import { expiryOf, isOpen, type State, unfinishedRuns } from "../../src/agent/log/state.ts";
import { listedIndexKey } from "../../src/sessions/index/keys.ts";
import { openCardsOf } from "../../src/sessions/index/summary.ts";
import { indexOn } from "../sessions/index/support.ts";
import type { World } from "./world.ts";

/** Whatever crashed, the index ends up covering every entry, and lists exactly the open cards. */
export async function indexIsWhole({ disk }: World, threads: { state: State; entries: unknown[] }[]): Promise<void> {
  const { index } = indexOn(disk.open());
  for (const { state, entries } of threads.filter(({ entries }) => entries.length))
    assert.equal((await index.summaries.get(state.session))?.length, entries.length, "the index lacks entries");
  const openIn = ({ cards }: State) => [...cards.values()].filter(isOpen);
  const idsOf = (cards: { id: string }[]) => cards.map(({ id }) => id).sort();
  // The bot has been stopped for a while, so it has not closed the cards that expired meanwhile.
  const open = threads.flatMap(({ state }) => openIn(state)).filter((card) => Date.now() < expiryOf(card));
  assert.deepEqual(
    idsOf((await index.unfinished()).flatMap(openCardsOf)),
    idsOf(open),
    "the index has other open cards",
  );
  for (const { state } of threads) {
    const isListed = disk.data.has(listedIndexKey(`unfinished:${state.session}`));
    assert.equal(
      isListed,
      openIn(state).length + unfinishedRuns(state).length > 0,
      "the list of unfinished sessions is wrong",
    );
  }
}
