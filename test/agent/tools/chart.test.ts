import fc from "fast-check";
import { expect, it } from "vitest";
import { drawChart } from "../../../src/agent/tools/chart/draw.ts";
import { chartTool } from "../../../src/agent/tools/chart/tool.ts";

const { input } = chartTool(1e6);
const draw = (kind: string, points: unknown[], more = {}) =>
  drawChart(input.parse({ title: "Errors", kind, series: [{ name: "5xx", points }], ...more }), "Europe/Berlin");
const textsOf = ({ svg }: { svg: string }) => Array.from(svg.matchAll(/>([^<]+)<\/text>/g), ([, text]) => text);
const over = (...xs: unknown[]) => xs.map((x, index) => [x, index * 40]);

it.each([
  ["the model's own times", over("2026-12-25 02:00 UTC", "2026-12-25 02:30 UTC"), ["02:05", "2026-12-25, UTC"]],
  ["ISO times", over("2026-12-25T02:00:00Z", "2026-12-25T02:30:00Z"), ["03:05", "2026-12-25, Europe/Berlin"]],
  ["Unix times", over(1798164000, 1798165800), ["03:05", "2026-12-25, Europe/Berlin"]],
  ["times of day across midnight", over("23:40", "23:55", "00:20"), ["23:50", "00:00", "00:10"]],
  ["days", over("2026-12-01", "2026-12-04"), ["2026-12-02"]],
  ["years of days", over("2024-01-15", "2026-12-04"), ["2025-07"]],
  ["numbers", over(0, 0.3), ["0.05", "0.3"]],
  ["labels", over("before", "after"), ["before", "after"]],
])("labels a line over %s", (_, points, labels) => {
  expect(textsOf(draw("line", points, { unit: "per s" }))).toEqual(
    expect.arrayContaining(["Errors", "5xx", "per s", "40", ...labels]),
  );
});

it("draws bars as high as their values, from zero", () => {
  const { svg } = draw("bar", [
    ["api", 100],
    ["web", "50"],
    ["db", null],
  ]);
  const [, , api, web, ...others] = Array.from(svg.matchAll(/<rect[^>]* height="([\d.]+)"/g), ([, height]) => +height);
  expect([Math.round((api / web) * 100), others]).toEqual([200, []]);
});

it("keeps text as text, and numbers the labels that the font lacks", () => {
  const drawn = draw("bar", over("決済", "Задержка 🔥", "<image href='/etc/passwd'/>"));
  expect(drawn.svg).not.toContain("<image");
  expect(textsOf(drawn)).toEqual(expect.arrayContaining(["[1]", "Задержка"]));
  expect(drawn.key).toEqual(["[1] 決済"]);
});

it.each([
  ["line", over(...Array(1001).keys()), /1000 points at most/],
  ["line", [[1, "high"]], /y is a number/],
  ["line", [[1, null]], /No point has a value/],
  ["line", over("2026-12-25 02:00 UTC", "2026-12-25 02:30 Asia/Tokyo"), /several zones/],
  ["bar", over(...Array(201).keys()), /201 bars, and 200 fit/],
  ["bar", over("api", "api"), /two bars at the same x/],
])("refuses a %s chart that it cannot draw truly (%#)", (kind, points, message) => {
  expect(() => draw(kind, points)).toThrow(message);
});

it("places every point within the picture, whatever the numbers", () => {
  const number = fc.oneof(fc.double({ min: -1e18, max: 1e18, noNaN: true }), fc.integer({ min: -3, max: 3 }));
  const points = fc.array(fc.tuple(number, number), { minLength: 1, maxLength: 4 });
  fc.assert(
    fc.property(points, (each) => {
      const dots = [...draw("line", each).svg.matchAll(/cx="(.*?)" cy="(.*?)"/g)];
      expect(dots.filter(([, x, y]) => +x > 0 && +x < 960 && +y > 0 && +y < 540)).toHaveLength(each.length);
    }),
    { numRuns: 500 },
  );
});
