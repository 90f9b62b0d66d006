/** The text so far of an answer that the model is still writing. */
export interface Draft {
  call: string;
  text: string;
}

/** More text for a draft. `offset` is the length of all the text before it. */
export type DraftPiece = Draft & { offset: number };

/** Undefined if a piece before this one was lost. The draft then stands still until the log has the whole text. */
export function extendDraft(draft: Draft | undefined, { call, offset, text }: DraftPiece): Draft | undefined {
  if (offset === 0) return { call, text };
  return draft?.call === call && draft.text.length === offset ? { call, text: draft.text + text } : undefined;
}

/** The newest draft of each run, by the run's id. A side run may write at the same time as the main run. */
export type Drafts = ReadonlyMap<string, Draft>;

/** The id of a model call starts with its run's. */
export const runIdOf = ({ call }: Pick<Draft, "call">): string => call.slice(0, call.lastIndexOf("-"));
