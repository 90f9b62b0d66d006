import type { Tool } from "../tools/tool.ts";

export interface Delegation {
  agent: string;
  task: string;
}

/** An agent outside the bot. A `delegate` call that names it is judged, run and audited as a call of this tool. */
export type Peer = Omit<Tool<Delegation>, "name" | "input" | "peer">;
