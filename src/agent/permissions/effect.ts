/** One thing that a tool call would do. A compound shell command has one for each simple command. */
export interface Act {
  /**
   * "read" is provably harmless; "note" writes only the bot's own memory; "edit" changes a workspace file;
   * "run" is anything else.
   */
  kind: "read" | "note" | "edit" | "run";
  /** What a rule's pattern is matched against: a workspace path, or one simple command. */
  subject: string;
  /** The subject of this read is a workspace path, so a rule on a folder covers it. An edit's subject always is one. */
  isPath?: boolean;
  /** Other readings, such as the command behind `sudo`. Only deny and ask rules see them. */
  aliases?: string[];
  /** The beginnings of commands whose rest is known only when they run. "" could be any command. */
  unfinished?: string[];
  /** It does more than its first words say, as with a redirect, so no wildcard in an allow rule covers it. */
  exact?: boolean;
  /** It hands several commands to a shell, so a gate on one of them is not about all of it. */
  several?: boolean;
  /** No narrow rule fits it, as with `sh -c`, so none is offered on its card. */
  noGrant?: boolean;
  /** It starts a program in the sandbox that asks before it acts, so it needs no rule of its own. */
  sandboxed?: boolean;
  /** The `inspect` preset that passed its program and arguments. */
  preset?: string;
  /** Why the preset for its program did not, as a sentence. */
  objection?: string;
  /** Workspace files whose content it shows. Deny and ask rules on `read_file` hold for them too. */
  reads?: string[];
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
