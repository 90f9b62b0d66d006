import { setFlagsFromString } from "node:v8";

/** Sets V8 up for a server that mostly waits, and then has a burst of short work. */
export function tuneV8(): void {
  // The chat SDKs' HTTP parser is WebAssembly, and optimising it costs more CPU and memory than it ever saves.
  setFlagsFromString("--liftoff-only");
  // With much free memory, V8 lets garbage grow to several times the live heap before it collects.
  setFlagsFromString("--heap-growing-percent=30");
}
