/** What the local scheduler needs of a store. `keys` must come in ascending order. */
export interface WakeStore {
  set(key: string, value: unknown): Promise<void>;
  delete(...keys: string[]): Promise<void>;
  keys(prefix: string): AsyncIterable<string>;
}

/** A wake that is not yet done. With `time`, a timer. */
export interface Pending {
  queue: string;
  key: string;
  time?: number;
}

export const wakePrefix = (queue: string): string => `wake:${encodeURIComponent(queue)}:`;
export const timerPrefix = (queue: string): string => `timer:${encodeURIComponent(queue)}:`;

/** Times are padded, so that a queue's timers sort by when they are due. */
export const timerKey = (queue: string, key: string, time: number): string =>
  `${timerPrefix(queue)}${String(time).padStart(16, "0")}:${key}`;

/** What a key of the store stands for, if it is one of the scheduler's. */
export function parsePending(stored: string): Pending | undefined {
  const [, wakeQueue, timerQueue, time, key] = /^(?:wake:([^:]*)|timer:([^:]*):(\d{16})):(.*)$/s.exec(stored) ?? [];
  if (key === undefined) return undefined;
  const queue = decodeURIComponent(wakeQueue ?? timerQueue ?? "");
  return time === undefined ? { queue, key } : { queue, key, time: Number(time) };
}
