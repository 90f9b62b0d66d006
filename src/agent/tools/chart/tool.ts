import { z } from "zod";
import { megabytes } from "../../../base/units.ts";
import { optional } from "../optional.ts";
import { saveOutput } from "../saved.ts";
import { defineTool } from "../tool.ts";

const MOST_SERIES = 8;
const MOST_POINTS = 1000;
const LONGEST_TEXT = 200;

const Text = z.string().trim().max(LONGEST_TEXT);
const NOT_A_NUMBER = "A point is [x, y], and y is a number, or null for a gap.";
// Monitoring systems give their values as strings, and models copy them so.
const Digits = z
  .string()
  .trim()
  .regex(/^-?\d+(\.\d+)?(e[+-]?\d+)?$/i, NOT_A_NUMBER)
  .transform(Number);
const Bounded = z.number().min(-1e18).max(1e18);
const Point = z.tuple([z.union([Bounded, Text]), z.union([z.number(), Digits], NOT_A_NUMBER).pipe(Bounded).nullable()]);

const Chart = z.object({
  title: Text.min(1),
  kind: z.enum(["line", "bar"]),
  unit: optional(Text),
  series: z
    .array(
      z.object({
        name: Text,
        points: z.array(Point).min(1).max(MOST_POINTS, `A series takes ${MOST_POINTS} points at most. Thin them out.`),
      }),
    )
    .min(1)
    .max(MOST_SERIES, `A chart takes ${MOST_SERIES} series at most. Draw several charts.`)
    .refine((all) => all.some(({ points }) => points.some(([, y]) => y !== null)), "No point has a value."),
});
export type Chart = z.infer<typeof Chart>;

const string = { type: "string" };
const listOf = (items: object) => ({ type: "array", items });
const objectOf = (properties: object, required: string[]) => ({ type: "object", properties, required });

export const chartTool = (uploadBytes: number) =>
  defineTool({
    name: "chart",
    description: `Post a chart in this thread. A point is [x, y]; x is a time, number or label. Up to ${MOST_SERIES} series of ${MOST_POINTS} points.`,
    input: Chart,
    // Written out, since several providers refuse a tuple.
    parameters: objectOf(
      {
        title: string,
        kind: { ...string, enum: ["line", "bar"] },
        unit: string,
        series: listOf(
          objectOf({ name: string, points: listOf(listOf({ anyOf: [{ type: "number" }, string] })) }, [
            "name",
            "points",
          ]),
        ),
      },
      ["title", "kind", "series"],
    ),
    effect: ({ title }) => ({ acts: [{ kind: "read", subject: title }] }),
    async run(chart, context) {
      const [{ drawChart }, { toPng }] = await Promise.all([import("./draw.ts"), import("./png.ts")]);
      const { svg, key } = drawChart(chart, context.timezone ?? "UTC");
      const png = await toPng(svg, context.signal);
      if (png.length > uploadBytes) throw new Error(`The picture is over this chat's ${megabytes(uploadBytes)}.`);
      const name = "chart.png";
      const send = {
        ...(await saveOutput(context, name, png, { mediaType: "image/png", maxBytes: uploadBytes })),
        name,
      };
      const output = `The chart will be posted in the thread. It is saved as ${send.path}.`;
      if (!key.length) return { output, send };
      const note = "[The font lacks their script. Give the numbered labels in your answer.]";
      return { output: [output, "These labels are drawn as numbers:", ...key].join("\n"), note, send };
    },
  });
