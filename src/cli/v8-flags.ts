import { setFlagsFromString } from "node:v8";

/** Sets V8 up for a server that mostly waits, and then has a burst of short work. */
export function tuneV8(): void {
  // The chat SDKs' HTTP parser is WebAssembly, and optimising it costs more CPU and memory than it ever saves.
  setFlagsFromString("--liftoff-only");
  // With much free memory, V8 lets garbage grow to several times the live heap before it collects.
  setFlagsFromString("--heap-growing-percent=30");
  // Node 20 spends a fifth of a crowd's CPU on optimising code that is soon idle again. Later versions lack this flag.
  if (process.versions.node.startsWith("20.")) setFlagsFromString("--interrupt-budget=2000000");
}
