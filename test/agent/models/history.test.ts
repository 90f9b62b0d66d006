import fc from "fast-check";
import { expect, test } from "vitest";
import { STREAMS } from "./streams.ts";
import { ask, HELLO, playback, refusal, result, said, scripted } from "./support.ts";

const PNG = Buffer.from("89504e470d0a1a0a0000000d", "hex");
const image = (path: string, bytes = PNG.length) => ({ path, name: path, mediaType: "image/jpeg", bytes });
const withImages = (...files) => ({ role: "user", text: "Look.", files });
const readFile = async ({ path }) => (path === "gone" ? undefined : path === "fake" ? Buffer.from("<html>") : PNG);
const imagesIn = (request) => JSON.stringify(request.body).split("data:image/png;base64").length - 1;

test("any history is valid on the wire", async () => {
  const { server, model } = await scripted();
  const id = fc.constantFrom("a", "a", "call_1", "", "functions.x:0", "x".repeat(50));
  const text = fc.constantFrom("", " \n", "words");
  const part = fc.oneof(
    fc.record({ type: fc.constantFrom("text", "reasoning"), text }),
    fc.record({
      type: fc.constant("call"),
      id,
      name: fc.constantFrom("grep", "", "9 no.such tool"),
      args: fc.constantFrom({}, '{"path": "cut', [1], null, 3, undefined),
    }),
  );
  const message = fc.oneof(
    fc.record({ role: fc.constant("user"), text }),
    fc.array(part, { maxLength: 4 }).map((parts) => said(parts)),
    fc.array(id.map(result), { maxLength: 3 }).map((results) => ({ role: "tool", results })),
  );
  const property = fc.asyncProperty(fc.array(message, { maxLength: 8 }), async (messages) => {
    expect((await ask(model, { messages })).failure).toBeUndefined();
    expect(server.requests.at(-1).messages.at(-1).role).not.toBe("assistant");
  });
  await fc.assert(property, { seed: 2, numRuns: 150 });
});

test("calls that share an id keep their own results, and bad arguments arrive as raw text", async () => {
  const { server, model } = await scripted();
  server.script(() => ({
    calls: [
      { name: "read_file", args: '{"path": "a' },
      { name: "read_file", args: "" },
    ],
  }));
  const { parts } = await ask(model);
  expect(parts.map((part) => part.args)).toEqual(['{"path": "a', {}]);
  const results = [result("same", { output: "first" }), result("same", { output: "second" })];
  await ask(model, {
    messages: [HELLO, said(parts.map((part) => ({ ...part, id: "same" }))), { role: "tool", results }],
  });
  expect([server.requests[1].results, server.violations]).toEqual([["first", "second"], []]);
});

test("images from people and tools reach a model that sees, under their true type", async () => {
  const messages = [
    withImages(image("a"), image("gone"), image("fake"), image("huge", 9e6)),
    said([{ type: "call", id: "c", name: "view_image", args: {} }]),
    { role: "tool", results: [result("c", { image: image("b") })] },
  ];
  const [seeing, blind] = [await scripted(), await scripted({ vision: false })];
  for (const { model } of [seeing, blind]) await ask(model, { messages }, { readFile });
  expect([seeing, blind].map(({ server }) => imagesIn(server.requests[0]))).toEqual([2, 0]);
  expect(seeing.server.requests[0].prompt).toMatch(/file is gone.*not a PNG.*larger than 3.75 MB/s);
  expect(blind.server.requests[0].prompt).toContain("cannot see it");
});

test("old images make way for new ones, and take the thinking bound to them along", async () => {
  const { wire, model } = await playback({ provider: "anthropic" }, { events: STREAMS.anthropic });
  const thought = (signature) =>
    said([
      { type: "reasoning", text: "", meta: { anthropic: { signature } } },
      { type: "text", text: "Seen." },
    ]);
  const messages = Array.from({ length: 22 }, (_, i) => [withImages(image(`${i}`)), thought(`sig${i}`)]).flat();
  await ask(model, { messages }, { readFile });
  expect(wire.raw[0].match(/image\/png/g)).toHaveLength(11);
  expect(wire.raw[0].match(/sig\d+/g)).toEqual(["sig20", "sig21"]);
});

test("a thread goes on without an image that the provider refuses, and other threads keep theirs", async () => {
  const { server, model } = await scripted();
  server.script((request) => (imagesIn(request) ? { status: 400, error: "Could not process image" } : "Fine."));
  const request = { messages: [withImages(image("a"))] };
  expect((await ask(model, request, { readFile })).failure.kind).toBe("passing");
  expect((await ask(model, request, { readFile })).failure).toBeUndefined();
  await ask(model, { ...request, cacheKey: "other" }, { readFile });
  expect(server.requests.map(imagesIn)).toEqual([1, 0, 1]);
});

test("only the refused image is left out, also by a process that has yet to learn which", async () => {
  const { server, model } = await scripted();
  const wide = Buffer.concat([PNG, Buffer.from("too wide")]);
  const context = { readFile: async ({ path }) => (path === "wide" ? wide : PNG) };
  const isWide = ({ body }) => JSON.stringify(body).includes(wide.toString("base64"));
  server.script((request) => (isWide(request) ? { status: 400, error: "An image is over 8000 pixels." } : "Fine."));
  const seen = said([{ type: "text", text: "Seen." }]);
  const messages = [withImages(image("wide")), seen, withImages(image("crop"))];
  for (const _ of [1, 2]) await ask(model, { messages }, context);

  const later = { cacheKey: "other", messages: [withImages(image("crop")), seen, withImages(image("wide"))] };
  await ask(model, { ...later, messages: later.messages.slice(0, 1) }, context);
  await ask(model, later, context);
  expect((await ask(model, later, context)).notices).toEqual([expect.stringMatching(/wide: the provider refused it/)]);
  expect(server.requests.map(imagesIn)).toEqual([2, 1, 1, 2, 1]);
});

test("an image that OpenRouter's provider refuses is left out too", async () => {
  const raw = JSON.stringify({ error: { message: "image dimensions exceed max allowed size" } });
  const { wire, model } = await playback(
    { provider: "openrouter" },
    refusal("Provider returned error", { metadata: { raw } }),
  );
  for (const _ of [1, 2]) await ask(model, { messages: [withImages(image("a"))] }, { readFile });
  expect(wire.bodies.map((body) => imagesIn({ body }))).toEqual([1, 0]);
});

test("refused reasoning is dropped once, and then the refusal stands", async () => {
  const { wire, model } = await playback({ provider: "anthropic" }, { events: STREAMS.anthropic });
  const messages = [HELLO, said((await ask(model)).parts)];
  wire.answer = { status: 400, body: { error: { message: "This block is bound to a different conversation." } } };
  expect((await ask(model, { messages })).failure.kind).toBe("passing");
  expect((await ask(model, { messages })).failure.kind).toBe("permanent");
  expect(wire.raw.map((raw) => raw.includes("SIGNED"))).toEqual([false, true, false]);
});
