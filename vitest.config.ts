import { availableParallelism } from "node:os";
import { defineConfig } from "vitest/config";

export default defineConfig({
  test: {
    include: ["test/**/*.test.ts"],
    globalSetup: "test/support/programs.ts",
    // Most tests wait on other processes, so even two cores have room for two at once.
    maxWorkers: Math.max(2, Math.floor(availableParallelism() / 2)),
    // Stories start real servers and processes; these bounds only catch a hang.
    testTimeout: 90_000,
    hookTimeout: 90_000,
    expect: { poll: { timeout: 30_000, interval: 10 } },
  },
});
