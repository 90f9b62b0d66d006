import { expect, it } from "vitest";
import { shouldCompact } from "../../../src/agent/tasks/compact.ts";

it("spares large unread results for as long as the request can be sent", () => {
  const messages = [
    { role: "user", text: "Read the log." },
    { role: "assistant", parts: [{ type: "call", name: "read_file" }] },
    { role: "tool", results: [{ output: "lorem ipsum ".repeat(850) }] },
  ];
  const frame = { conversation: { messages }, compactions: 0, compactionFailures: [] };
  const fit = { space: 4000, crowded: true, overflowing: false, outputTokens: 2000 };
  expect(shouldCompact(frame, fit)).toBe(false);
  expect(shouldCompact(frame, { ...fit, space: 3000, overflowing: true })).toBe(true);
});
