import { expect, it } from "vitest";
import { drawChart } from "../../../src/agent/tools/chart/draw.ts";
import { toPng } from "../../../src/agent/tools/chart/png.ts";

function pictureTitled(title: string): Promise<Buffer> {
  const { svg } = drawChart({ title, kind: "bar", series: [{ name: "a", points: [["api", 1]] }] }, "UTC");
  return toPng(svg, new AbortController().signal);
}

// Without the font there would be no title, and without its letters both titles would be the same two boxes.
it("draws the letters of a title with the font that it ships", async () => {
  const [yes, again, no] = await Promise.all(["да", "да", "не"].map(pictureTitled));
  expect([yes.equals(again), yes.equals(no)]).toEqual([true, false]);
});
