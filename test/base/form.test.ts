import fc from "fast-check";
import { expect, test } from "vitest";
import { readForm } from "../../src/base/form.ts";
import { type Field, formText } from "../../src/base/form-text.ts";

const fields: Field[] = [
  { label: "Note", required: false, initial: ["none"] },
  { label: "Count", required: true, type: "integer", min: 1, max: 5 },
  { label: "Zones", required: false, options: ["eu, west", "us", "Asia"], multiple: true, max: 2 },
];

test("what a dialog sends is read back as it was entered, whatever lines it holds", () => {
  const line = fc.oneof(fc.string(), fc.constantFrom("Count: 3", "Zones: us", "  indented", ""));
  fc.assert(
    fc.property(fc.array(line), fc.subarray(["eu, west", "us"]), (lines, zones) => {
      const note = lines.join("\n").trim();
      const values = [note ? [note] : [], ["2"], zones];
      expect(readForm(fields, formText(fields, values))).toEqual({ values, problems: [] });
    }),
    { seed: 1 },
  );
});

test("a typed answer may differ in case, list its choices on one line, and leave a field at its initial value", () => {
  expect(readForm(fields, "count:2\r\nZONES: US, asia\r\n").values).toEqual([["none"], ["2"], ["us", "Asia"]]);
});

test("choices that hold a comma can be typed one to a line", () => {
  expect(readForm(fields, formText(fields, [[], ["2"], ["eu, west\nasia"]])).values[2]).toEqual(["eu, west", "Asia"]);
});

test.each([
  ["just go", "Write a line for each field, such as “Note: …”."],
  ["Note: x", "“Count” is required."],
  ["Count: 2.5", "“Count” takes a whole number, 1 to 5."],
  ["Count: 6", "“Count” takes a whole number, 1 to 5."],
  ["Count: 1\nCount: 2", "“Count” takes one value."],
  ["Count: 1\nZones: mars", "“Zones” takes any of: eu, west, us, Asia."],
  ["Count: 1\nZones: us, Asia\nZones: eu, west", "“Zones” takes at most 2 choices."],
])("%j is refused with its fix", (text, problem) => {
  expect(readForm(fields, text).problems).toEqual([problem]);
});
