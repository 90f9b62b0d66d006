import { pino } from "pino";

export const log = pino({ enabled: false });
export const never = () => new AbortController().signal;

/** Holds whoever awaits `opened` until `open` is called. */
export function gate() {
  let open = () => {};
  const opened = new Promise<void>((resolve) => {
    open = resolve;
  });
  return { open, opened };
}
