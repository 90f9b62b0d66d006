// What the console's page and its server share, beside /v1. The page imports it, so it holds nothing that needs Node.

/** Says which of the local chat's identities a visitor acts as. It means nothing for somebody who has signed in. */
export const ACT_AS = "x-threadhand-act-as";

export interface Visitor {
  id: string;
  name: string;
  /** They came by the local chat's link. */
  local: boolean;
}
