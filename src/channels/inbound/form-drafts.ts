import { isKind, isOpen, sessionIdOf } from "../../agent/log/state.ts";
import { type FormValues, initialValues } from "../../base/form-text.ts";
import { LruMap } from "../../base/lru-map.ts";
import type { Sessions } from "../../sessions/sessions.ts";
import type { Listener } from "../adapter.ts";
import { cardOfButton } from "../card-buttons.ts";

const KEPT_DRAFTS = 500;

/** Keeps what each person has filled in, so that a form opens with it again after a mistake, or for its next page. */
export function formDrafts(sessions: Sessions): NonNullable<Listener["form"]> {
  const drafts = new LruMap<FormValues>(KEPT_DRAFTS);
  return async (request, user) => {
    const session = await sessions.open(sessionIdOf(request));
    const card = session && cardOfButton(session.state, request);
    const fields = card && isOpen(card) && isKind(card, "question") ? card.request.form : undefined;
    if (!fields) return undefined;
    const key = `${user}/${request}`;
    const values = drafts.get(key) ?? initialValues(fields);
    drafts.set(key, values);
    return { fields, values };
  };
}
