import { expect, it } from "vitest";
import { OutputTail } from "../../../src/agent/tools/output-tail.ts";
import { createRedactor } from "../../../src/base/redact.ts";

const SECRET = "ZQJX7WKV9YZQ3JXK5VWZ";
const TWO_LINES = "QQZZ11XXJJ\nKKVV22WWYY";
const redactor = createRedactor([SECRET, TWO_LINES]);

/** What would be shown after each piece. */
function snapshots(pieces: string[]): string[] {
  const tail = new OutputTail(redactor);
  return pieces.map((piece) => {
    tail.push(piece);
    return tail.text;
  });
}

it.each([
  ["whole", SECRET],
  ["of two lines", TWO_LINES],
  ["with a colour code inside", `${SECRET.slice(0, 9)}\x1b[1;31m${SECRET.slice(9)}`],
  ["wrapped", `${SECRET.slice(0, 9)}\r\n${SECRET.slice(9)}`],
])("never shows a part of a secret that is %s, wherever the output is cut", (_, printed) => {
  const output = `key: ${printed} set\ndone\n`;
  const cuts = [[...output], ...[...output].map((_, at) => [output.slice(0, at), output.slice(at)])];
  for (const pieces of cuts) {
    const shown = snapshots(pieces);
    expect(shown.join("|")).not.toMatch(/[A-Z]/);
    expect(shown.at(-1)).toBe("key: [redacted] set\ndone");
  }
});

it("shows a redrawn line once, and keeps a last letter that only could begin a secret", () => {
  expect(snapshots(["10%\r20%\r", "30%\n3 pods\n"])).toEqual(["20%", "30%\n3 pods"]);
});

it("keeps only the end, and leaves no rest of a secret where it cuts", () => {
  for (const length of [1990, 1995, 7990]) {
    const [shown = ""] = snapshots([`${"a".repeat(50_000)} ${SECRET} ${"-".repeat(length)}\n`]);
    expect(shown).toMatch(/^…[^A-Z]{2000}$/);
  }
});
