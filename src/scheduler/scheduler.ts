import type { Limiter } from "../base/limiter.ts";

/** `signal` aborts when this process has lost the right to the key, and another may already hold it. */
export type WakeHandler = (key: string, signal: AbortSignal) => Promise<void>;

/**
 * Durable wake-ups by key. A wake is never lost: it stays pending, across crashes, until a handler that began after it
 * has resolved. One that rejects is tried again with capped backoff. Handlers of one key never overlap, wakes of one
 * key merge, and spare wakes are harmless.
 */
export interface Queue {
  /** With `change`: arms the wake, makes the change, then wakes, so a crash in between still wakes the key. */
  wake(key: string, change?: () => Promise<void>): Promise<void>;
  /** Wakes the key at a time. Asking twice for one key and time is one timer; a waiting timer costs no memory. */
  wakeAt(key: string, time: number): Promise<void>;
  /** Starts handling wakes, those left from before a restart included. There is no cap on keys handled at once. */
  serve(handler: WakeHandler): Promise<void>;
  /** Starts no more handlers, and resolves when the running ones have ended. Pending wakes stay pending. */
  drain(): Promise<void>;
  /** Wakes that are due and not yet done. */
  depth(): Promise<number>;
}

/** Live JSON messages to every process. It may lose them, so nothing durable depends on it. */
export interface Bus {
  /** Never throws. One publisher's messages arrive in order. */
  publish(topic: string, message: unknown): void;
  /** Resolves, once listening, with the way to stop. */
  subscribe(topic: string, listener: (message: unknown) => void): Promise<() => void>;
}

export interface Scheduler {
  /** The same name gives the same queue. */
  queue(name: string): Queue;
  bus: Bus;
  limiter: Limiter;
  /** Stops timers and connections without waiting for handlers. */
  close(): Promise<void>;
}
