import fc from "fast-check";
import { expect, test } from "vitest";
import { STREAMS } from "./streams.ts";
import { ask, playback, refusal, scripted } from "./support.ts";

const tool = (name: string, parameters = {}) => ({ name, description: "Does.", parameters });
const object = (properties: object, rest = {}) => ({ type: "object", properties, ...rest });
const string = { type: "string" };

async function sent(provider: string, schema: object) {
  const { wire, model } = await playback({ provider }, { events: STREAMS[provider] });
  expect((await ask(model, { tools: [tool("t", schema)] })).failure).toBeUndefined();
  return wire.bodies[0].tools[0];
}

test("OpenAI is told that optional arguments stay optional", async () => {
  expect((await sent("openai", object({ a: string }))).strict).toBe(false);
});

test("a root's branches become one object, and its definitions stay", async () => {
  const schema = {
    $defs: {
      byId: object({ kind: { const: "id" }, id: { $ref: "#/$defs/id" } }, { required: ["kind", "id"] }),
      id: string,
    },
    oneOf: [{ $ref: "#/$defs/byId" }, object({ kind: { const: "url" }, url: string }, { required: ["kind", "url"] })],
  };
  expect((await sent("anthropic", schema)).input_schema).toEqual({
    $defs: schema.$defs,
    type: "object",
    description: "Give kind and id, or kind and url.",
    properties: { kind: { anyOf: [{ const: "id" }, { const: "url" }] }, id: { $ref: "#/$defs/id" }, url: string },
    required: ["kind"],
  });
});

test("Gemini gets references inlined, items for every array, and enums of strings only", async () => {
  const schema = object(
    {
      from: string,
      to: { $ref: "#/properties/from" },
      v: { enum: ["auto", 1] },
      bare: { type: "array" },
      any: { type: "array", items: true },
      self: { $ref: "#" },
    },
    { required: ["from", "absent"] },
  );
  const list = { type: "array", items: string };
  const v = { description: 'One of: "auto", 1.', anyOf: [string, { type: "number" }] };
  expect((await sent("google", schema)).functionDeclarations[0].parameters).toEqual(
    object({ from: string, to: string, v, bare: list, any: list, self: { type: "object" } }, { required: ["from"] }),
  );
});

test("no schema keeps a request from going to Gemini", async () => {
  const { model } = await playback({ provider: "google" }, { events: STREAMS.google });
  const type = fc.constantFrom("string", "integer", "array", "object", "null");
  const { schema } = fc.letrec((tie) => {
    const child = fc.oneof({ maxDepth: 2 }, fc.constantFrom(true, {}, string), tie("schema"));
    const some = fc.array(child, { maxLength: 2 });
    const keywords = {
      type: fc.oneof(type, fc.array(type, { maxLength: 3 })),
      enum: fc.array(fc.constantFrom("a", 1, null, true, {}), { maxLength: 3 }),
      const: fc.constantFrom("a", 1, null),
      $ref: fc.constantFrom("#", "#/properties/a", "#/$defs/a"),
      properties: fc.record({ a: child }),
      items: fc.oneof(child, some),
      anyOf: some,
      allOf: some,
    };
    return { schema: fc.record(keywords, { requiredKeys: [] }) };
  });
  const property = fc.asyncProperty(schema, async (a) => {
    const tools = [tool("nested", object({ a }, { $defs: { a } })), tool("root", a)];
    expect((await ask(model, { tools })).failure).toBeUndefined();
  });
  await fc.assert(property, { seed: 1, numRuns: 100 });
});

test("a tool that cannot be converted is left out and named", async () => {
  const { wire, model } = await playback({ provider: "google" }, { events: STREAMS.google });
  const doubling = (n: number) => [n, object({ a: { $ref: `#/$defs/${n + 1}` }, b: { $ref: `#/$defs/${n + 1}` } })];
  const $defs = { ...Object.fromEntries(Array.from({ length: 15 }, (_, n) => doubling(n))), 15: string };
  const tools = [
    tool("far", object({ a: { $ref: "other.json" } })),
    tool("huge", { $ref: "#/$defs/0", $defs }),
    tool("fine"),
  ];
  const { notices } = await ask(model, { tools });
  expect(notices).toEqual([expect.stringMatching(/far .*other\.json/), expect.stringMatching(/huge .*too large/)]);
  expect(wire.bodies[0].tools[0].functionDeclarations.map(({ name }) => name)).toEqual(["fine"]);
});

test.for([
  refusal("tools.1.custom.input_schema: JSON schema is invalid."),
  refusal("* GenerateContentRequest.tools[0].function_declarations[1].parameters.properties[a]: missing field."),
  refusal("Invalid schema for function 'odd': not valid."),
  refusal("Not valid.", { param: "tools[1].parameters" }),
])("the tool that $body.error.message blames is left out until it changes", async (answer) => {
  const { wire, model } = await playback({ provider: "anthropic" }, answer);
  const tools = [tool("first"), tool("odd"), tool("last")];
  expect((await ask(model, { tools })).failure.cause).toBe("adapted");
  wire.answer = { events: STREAMS.anthropic };
  expect((await ask(model, { tools, cacheKey: "other" })).notices).toEqual([expect.stringContaining("tool odd")]);
  await ask(model, { tools: [tool("odd", object({ a: string }))] });
  expect(wire.bodies.slice(1).map((body) => body.tools.map(({ name }) => name))).toEqual([["first", "last"], ["odd"]]);
});

test("arguments that were encoded twice are decoded, where the schema takes no string", async () => {
  const { server, model } = await scripted();
  const schema = object(
    {
      list: { type: "array", items: { $ref: "#/$defs/item" } },
      content: string,
      either: { anyOf: [string, { type: "array" }] },
      free: {},
      id: { type: "integer" },
    },
    { $defs: { item: object({ n: { type: "integer" }, on: { type: "boolean" } }) } },
  );
  const kept = { content: '{"a":1}', either: "[1]", free: "[2]", id: "12345678901234567890", unlisted: "[3]" };
  const args = JSON.stringify({ list: '[{"n":"5","on":"true"}]', ...kept });
  server.script(() => ({ calls: [args, JSON.stringify(args)].map((args) => ({ name: "t", args })) }));
  const { parts } = await ask(model, { tools: [tool("t", schema)] });
  const decoded = { list: [{ n: 5, on: true }], ...kept };
  expect(parts.map((part) => part.args)).toEqual([decoded, decoded]);
});

test.for([400, 500])(
  "a %i about a schema that names no tool drops constraints, then names the suspects",
  async (status) => {
    const error = refusal("JSON schema conversion failed:\nPattern must start with '^' and end with '$'", {}, status);
    const { wire, model } = await playback({ provider: "openai-compatible", model: "m" }, error);
    const tools = [
      tool("first"),
      tool("jira__find", object({ pattern: { ...string, pattern: "[0-9]+", maxLength: 9 } })),
    ];
    expect((await ask(model, { tools })).failure.cause).toBe("adapted");
    expect((await ask(model, { tools })).failure).toEqual({
      kind: "permanent",
      message: expect.stringMatching(/Pattern must.*MCP tools \(jira__find\).*disable/),
    });
    expect(wire.bodies[1].tools[1].function.parameters.properties).toEqual({ pattern: string });
  },
);
