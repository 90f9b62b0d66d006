import { availableParallelism } from "node:os";
import type { Plugin } from "vite";
import { defineConfig } from "vitest/config";

/** Where a test lies decides its tier. Whatever is not listed here is in the tier "quick". */
const SLOW_TIERS = {
  integration: ["test/{adapters,cli,library}/**/*.test.ts", "test/**/*.integration.test.ts"],
  simulation: ["test/simulation/**/*.test.ts"],
  stories: ["test/stories/**/*.test.ts"],
};

/** Fails a quick test that loads the helper for the built program, a whole bot, Redis or the browser. */
const refuseSlowHelpers: Plugin = {
  name: "refuse-slow-helpers",
  load(file) {
    const helper = /\/(test\/(support\/(process|story|redis)|adapters\/web\/browser)\.ts)$/.exec(file)?.[1];
    if (helper) throw new Error(`A quick test may not use ${helper}. End the test's name in .integration.test.ts.`);
  },
};

const timeouts = {
  // Tests start real servers and processes; these bounds only catch a hang.
  testTimeout: 90_000,
  hookTimeout: 90_000,
  expect: { poll: { timeout: 30_000, interval: 10 } },
};

export default defineConfig({
  test: {
    globalSetup: "test/support/programs.ts",
    // Most tests wait on other processes, so even two cores have room for two at once.
    maxWorkers: Math.max(2, Math.floor(availableParallelism() / 2)),
    projects: [
      {
        plugins: [refuseSlowHelpers],
        test: { name: "quick", include: ["test/**/*.test.ts"], exclude: Object.values(SLOW_TIERS).flat(), ...timeouts },
      },
      ...Object.entries(SLOW_TIERS).map(([name, include]) => ({ test: { name, include, ...timeouts } })),
    ],
  },
});
