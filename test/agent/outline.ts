import { Entry } from "../../src/agent/log/events.ts";
import { fold } from "../../src/agent/log/fold.ts";
import { emptyState } from "../../src/agent/log/state.ts";

/** What a log folds to, in plain JSON: every position that an id or a screen key rests on, and what the model sees. */
export function outlineOf(session: string, entries: unknown[]) {
  const state = emptyState(session);
  for (const entry of entries) fold(state, Entry.parse(entry));
  const outline = {
    posts: state.posts.map((post) =>
      post.type === "reply" ? post.run.id : post.type === "card" ? post.card.id : post.type,
    ),
    runs: state.runs.map(({ id, input, requester, end, joinedTo, frames, spend, timeline }) => ({
      id,
      input,
      requester: requester.id,
      end,
      joinedTo: joinedTo?.id,
      frames: [...frames.values()].map((frame) => `${frame.id}: ${frame.end?.reason}`),
      timeline: timeline.map((item) => (typeof item === "string" ? item : item.id)),
      cost: spend.cost,
    })),
    cards: [...state.cards.values()].map(({ id, request, settlement }) => ({ id, kind: request.kind, settlement })),
    calls: [...state.calls.values()].map(({ id, name, result }) => `${id} ${name}: ${result?.outcome}`),
    messages: state.conversation.messages,
    unheard: state.pendingContext,
    grants: state.grants,
    spend: state.spend,
  };
  return JSON.parse(JSON.stringify(outline));
}
