import type { Tool, ToolContext } from "../tools/tool.ts";

export interface Delegation {
  agent: string;
  task: string;
}

/** An agent outside the bot. A `delegate` call that names it is judged, run and audited as a call of this tool. */
export interface Peer extends Omit<Tool<Delegation>, "name" | "input" | "peer"> {
  /** Tells it that a parked call is no longer followed. Gives a sentence on how that went, and does not throw. */
  cancel?(context: ToolContext): Promise<string>;
}
