/** One thing that a tool call would do. A compound shell command has one for each simple command. */
export interface Act {
  /**
   * "read" is provably harmless; "note" writes only the bot's own memory; "edit" changes a workspace file;
   * "run" is anything else.
   */
  kind: "read" | "note" | "edit" | "run";
  /** What a rule's pattern is matched against: a workspace path, or one simple command. */
  subject: string;
}

/** What a tool call would touch. A tool only says this; the policy decides. */
export interface Effect {
  acts: Act[];
  /** Why a person must be asked whatever the allow rules say, such as a write to `.git`. */
  caution?: string;
}

export interface Decision {
  verdict: "allow" | "ask" | "deny";
  /** One sentence for the card, the model and the audit trail. */
  reason: string;
  /** The rules that decided it, as written. */
  rule?: string;
}
