import assert from "node:assert/strict";
import type { Entry } from "../../src/agent/log/events.ts";
import { fold } from "../../src/agent/log/fold.ts";
import { callsOf, emptyState, isOpen, type State } from "../../src/agent/log/state.ts";
import { MOST_SIDE_RUNS } from "../../src/agent/side-runs.ts";
import type { World } from "./world.ts";

interface Thread {
  state: State;
  entries: Entry[];
}

export function sideRunsOnlyRead({ effects }: World, { state, entries }: Thread): void {
  for (const { tool, call } of effects)
    assert(tool === "look" || !state.calls.get(call)?.run.side, `a side run changed something: ${call}`);
  const heard = JSON.stringify([state.conversation.messages, state.pendingContext]);
  for (const { id, cards, deleted, frames } of state.runs.filter(({ side }) => side)) {
    assert(
      cards.every(({ request }) => request.kind === "offer"),
      `a side run asked people: ${id}`,
    );
    const answer = frames.get("root")?.answer?.match(/End\d{4}/)?.[0];
    if (answer && !deleted) assert.equal(heard.split(answer).length, 2, `a side run's answer not heard once: ${id}`);
  }
  const replayed = emptyState(state.session);
  for (const entry of entries) {
    fold(replayed, entry);
    const askers = replayed.sideRuns.map(({ requester }) => requester.id);
    assert(askers.length <= MOST_SIDE_RUNS && new Set(askers).size === askers.length, `too many side runs: ${askers}`);
  }
}

/** It goes by what people said and what the tools did, and takes from the log only what was open at the time. */
export function requestersWithdraw({ chat, effects }: World, { state, entries }: Thread): void {
  const replayed = emptyState(state.session);
  for (const entry of entries) {
    const { active } = replayed;
    const waiting = active ? callsOf(active).filter(({ startedAt, result }) => !startedAt && !result) : [];
    const asks = waiting.some(({ approval }) => isOpen(approval) && entry.at < (approval?.request.expiresAt ?? 0));
    for (const { id, type } of entry.inputs ?? []) {
      const said = type === "job" && chat.said.find((each) => `message:${each.id}` === id && /^do:/.test(each.text));
      if (!said) continue;
      if (!asks || said.author.id !== active?.requester.id) continue;
      const made = effects.find(({ call }) => waiting.some((each) => each.id === call));
      assert(!made, `effect after the requester wrote: ${made?.call}`);
    }
    const open = active?.cards.filter(isOpen) ?? [];
    fold(replayed, entry);
    const spoke = entry.inputs?.some(({ type, actor }) => type === "job" && actor.id === active?.requester.id);
    const withdrawn = entry.inputs && open.find(({ settlement }) => settlement?.result === "withdrawn");
    assert(!withdrawn || spoke, `card withdrawn by someone else: ${withdrawn?.id}`);
  }
}
