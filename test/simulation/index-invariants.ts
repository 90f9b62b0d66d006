import assert from "node:assert/strict";
import { isOpen, type State } from "../../src/agent/log/state.ts";
import { indexOn } from "../sessions/index/support.ts";
import type { World } from "./world.ts";

/** Whatever crashed, the index ends up covering every entry, and lists exactly the open cards. */
export async function indexIsWhole({ disk }: World, threads: { state: State; entries: unknown[] }[]): Promise<void> {
  const { index } = indexOn(disk.open());
  for (const { state, entries } of threads.filter(({ entries }) => entries.length))
    assert.equal((await index.summaries.get(state.session))?.length, entries.length, "the index lacks entries");
  const open = threads.flatMap(({ state }) => [...state.cards.values()].filter(isOpen));
  const unfinished = await index.unfinished();
  const idsOf = (cards: { id: string }[]) => cards.map(({ id }) => id).sort();
  assert.deepEqual(idsOf(unfinished.flatMap(({ cards }) => cards)), idsOf(open), "the index has other open cards");
  const listed = [...disk.data.keys()].filter((key) => /^listed:.*:unfinished:/.test(key));
  assert.equal(listed.length, unfinished.length, "a finished session is still listed");
}
