import { availableParallelism } from "node:os";
import type { Plugin } from "vite";
import { defineConfig } from "vitest/config";

/** Left out of `npm test`: tests with a heavy counterpart, and the files that take the longest. */
const SLOW = [
  // Chromium, tmux, Redis, sshd, Kubernetes, PostgreSQL, gemini-cli and synthesised speech.
  "test/adapters/web/{story,in-view,page,drafts,attention,command-output,form,voice}.test.ts",
  "test/adapters/{terminal/tui,terminal/chat,discord/voice}.test.ts",
  "test/{console,deploy,scheduler,voice,workspace/remote}/*.integration.test.ts",
  "test/agent/tools/{presets,read-only-query}.integration.test.ts",
  "test/stories/{cluster,console,gemini-cli,production,voice-discord,workspaces}.test.ts",
  // Many processes, kills or records.
  "test/stories/{a2a-server,chaos,coding-agents,compaction,erasure,faults,reload,remote-agents}.test.ts",
  "test/cli/{checkup,once}.test.ts",
  "test/ledger/report.integration.test.ts",
];

/** Otherwise, where a test lies decides its tier. Whatever is not listed here is in the tier "quick". */
const TIERS = {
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
    // Most tests wait on other processes, so even two cores have room for three at once.
    maxWorkers: Math.max(3, Math.floor(availableParallelism() / 2)),
    projects: [
      {
        plugins: [refuseSlowHelpers],
        test: { name: "quick", include: ["test/**/*.test.ts"], exclude: Object.values(TIERS).flat(), ...timeouts },
      },
      ...Object.entries(TIERS).map(([name, include]) => ({ test: { name, include, exclude: SLOW, ...timeouts } })),
      { test: { name: "slow", include: SLOW, ...timeouts } },
    ],
  },
});
