import type { Fault, Platform, Shown } from "./platform.ts";

export const ACK_MS = 3000;

type NewMessage = Pick<Shown, "id" | "channel" | "thread" | "author" | "text"> & Partial<Shown>;

/** The base of every platform's test server. It keeps the screen, the call log, pending faults and deadlines. */
export class PlatformServer {
  readonly messages: Shown[] = [];
  readonly calls: Platform["calls"] = [];
  readonly signs: Platform["signs"] = [];
  readonly pings: string[] = [];
  readonly violations: string[] = [];
  connections = 0;
  readonly #faults: (Fault & { times: number })[] = [];
  readonly #windows = new Map<string, number[]>();
  readonly #deadlines = new Set<() => void>();

  /** Puts a message on the screen. */
  add(fields: NewMessage): Shown {
    const history = [{ at: performance.now(), text: fields.text }];
    const message = { controls: [], files: [], reactions: [], deleted: false, history, ...fields };
    this.messages.push(message);
    return message;
  }

  /** Changes what a message shows. */
  show(message: Shown, text: string, controls: string[]): void {
    Object.assign(message, { text, controls });
    message.history.push({ at: performance.now(), text });
  }

  /** Logs a call as a success; set `status` on the result if it turns out otherwise. */
  logCall(method: string, kind: string): Platform["calls"][number] {
    const call = { at: performance.now(), method, kind, status: 200 };
    this.calls.push(call);
    return call;
  }

  fail(fault: Fault): void {
    this.#faults.push({ ...fault, times: fault.times ?? 1 });
  }

  endFaults(): void {
    this.#faults.length = 0;
  }

  /** How this call should fail, if at all. `body` is its decoded content. */
  takeFault(kind: string, body: string): Fault["with"] | undefined {
    const fault = this.#faults.find(
      ({ on, times, containing = "" }) => on === kind && times > 0 && body.includes(containing),
    );
    if (fault) fault.times--;
    return fault?.with;
  }

  /** Counts a call in a sliding window and returns 0, or refuses it and returns the milliseconds until there is room. */
  spend(key: string, limit: number, perMs: number): number {
    const now = performance.now();
    const recent = this.#windows.get(key) ?? [];
    this.#windows.set(key, recent);
    while (recent.length > 0 && now - recent[0] >= perMs) recent.shift();
    if (recent.length >= limit) return recent[0] + perMs - now;
    recent.push(now);
    return 0;
  }

  /** Starts the clock on a delivery. `done` resolves at `settle`, or at the deadline, which is a violation. */
  expectAck(what: string): { done: Promise<void>; settle(): void } {
    let settle = () => {};
    const done = new Promise<void>((resolve) => {
      const expire = () => {
        if (this.#deadlines.has(settle)) this.violations.push(`${what} was not acknowledged within 3 s`);
        settle();
      };
      // The extra turn of the loop lets in an acknowledgement that already waits on its socket.
      const timer = setTimeout(() => setImmediate(expire), ACK_MS);
      settle = () => {
        clearTimeout(timer);
        this.#deadlines.delete(settle);
        resolve();
      };
    });
    this.#deadlines.add(settle);
    return { done, settle };
  }

  /** Stops every clock without blame, as when a socket dies or the server closes. */
  forgiveAcks(): void {
    for (const settle of this.#deadlines) settle();
  }
}
