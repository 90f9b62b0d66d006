import type { Event } from "./log/events.ts";
import type { Call, Frame } from "./log/state.ts";

/** Work that touches the world. A task commits its own intent and result. */
export type Task =
  | { type: "think" | "look-ahead" | "recover"; frame: Frame }
  | { type: "verify"; frame: Frame; command: string; variables: Record<string, string> }
  | { type: "execute" | "recover-call"; call: Call };

/** A frame or a call has at most one task at a time. */
export const keyOf = (task: Task): string => ("call" in task ? task.call.id : task.frame.id);

/** What `next` asks the loop to do. */
export interface Move {
  events: Event[];
  tasks: Task[];
}

export const commitEvents = (...events: Event[]): Move => ({ events, tasks: [] });
export const startTasks = (...tasks: Task[]): Move => ({ events: [], tasks });
/** Nothing is to be done until a task ends or an input arrives. */
export const WAIT: Move = startTasks();
