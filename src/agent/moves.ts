import type { Event } from "./log/events.ts";
import type { Call, Frame } from "./log/state.ts";

/** Work that touches the world. A task commits its own intent and result. */
export type Task =
  | { type: "think" | "look-ahead" | "recover"; frame: Frame }
  | { type: "verify"; frame: Frame; command: string; variables: Record<string, string> }
  | { type: "execute"; call: Call };

/** A frame or a call has at most one task at a time. */
export const keyOf = (task: Task): string => (task.type === "execute" ? task.call.id : task.frame.id);

export interface Move {
  events: Event[];
  tasks: Task[];
}

export const record = (...events: Event[]): Move => ({ events, tasks: [] });
export const work = (...tasks: Task[]): Move => ({ events: [], tasks });
