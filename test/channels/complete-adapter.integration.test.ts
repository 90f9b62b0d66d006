import { expect, test, vi } from "vitest";
import { completeAdapter } from "../../src/channels/complete-adapter.ts";
import { library } from "../library/support.ts";
import { callsThenSays } from "../support/story.ts";

/** An adapter with only what the port requires. */
class Pager {
  platform = "pager";
  limits = { text: 2000 };
  screen = new Map();
  #listener;

  async start(listener) {
    this.#listener = listener;
  }
  async person(id) {
    return { id, name: id, member: true, admin: true };
  }
  async post(_target, view, key) {
    this.screen.set(key, view);
    return key;
  }
  async edit(_target, message, view) {
    this.screen.set(message, view);
  }
  async stop() {}

  say(text, files = []) {
    const message = { id: "m1", thread: "m1", channel: "pager:ops", at: Date.now(), text, files };
    const author = { id: "pager:ana", kind: "person" };
    return this.#listener.receive({ type: "message", ...message, author, mentioned: true, direct: false });
  }
  approve(user, request) {
    return this.#listener.receive({ type: "click", id: user, user, channel: "pager:ops", request, action: "approve" });
  }
  shown(matches) {
    return vi.waitUntil(() => [...this.screen.values()].find(matches), { timeout: 20_000 });
  }
}

const write = (content) => callsThenSays([{ name: "write_file", args: { path: "a.md", content } }]);

test("without inGroup, only an approver who is listed by id can approve", async () => {
  const pager = new Pager();
  const approvers = ["pager:oncall-group", "pager:ben"];
  const { model, file } = await library({ adapters: [pager] }, { defaults: { approvers } });
  model.script(write("hi"));
  await pager.say("Make a note.");
  const { card } = await pager.shown((view) => view.card);

  expect(String(await pager.approve("pager:ana", card.request))).toContain("approvers");
  expect(file("a.md")).toBeUndefined();
  await pager.approve("pager:ben", card.request);
  await pager.shown(({ text, live }) => text.includes("Done.") && !live);
  expect(file("a.md")).toBe("hi");
});

test("without upload, a call that its card cannot show whole is refused", async () => {
  const pager = new Pager();
  const { model, file } = await library({ adapters: [pager] });
  model.script(write("A long line.\n".repeat(500)));
  await pager.say("Make a note.");

  await pager.shown(({ text, live }) => text.includes("Done.") && !live);
  expect(file("a.md")).toBeUndefined();
  expect([...pager.screen.values()].flatMap(({ card }) => card?.controls ?? [])).toEqual([]);
});

test("without download, the sender hears that the attachment was not read", async () => {
  const pager = new Pager();
  const { model } = await library({ adapters: [pager] });
  model.script(() => "Done.");
  await pager.say("Read this.", [{ name: "log", mediaType: "text/plain", bytes: 3, source: "" }]);

  expect((await pager.shown(({ text }) => text.includes("could not be read"))).text).toContain("cannot pass files on");
});

test("without remove, an unwanted message loses its text and its buttons", async () => {
  const pager = new Pager();
  const adapter = completeAdapter(pager);
  const target = { channel: "pager:ops" };
  await adapter.remove(target, await adapter.post(target, { text: "Run it?", card: { controls: [{}] } }, "key"));

  expect([...pager.screen.values()]).toEqual([{ text: "", footer: "Removed." }]);
});

test("an adapter's own limits win, also those that it learns later", () => {
  const pager = Object.assign(new Pager(), { async upload() {} });
  const adapter = completeAdapter(pager);
  expect(adapter.limits).toMatchObject({ text: 2000, code: 700, uploadBytes: 50 * 2 ** 20, tables: false });

  pager.limits = { text: 3000, code: 0, uploadBytes: 0, tables: true, frameMs: 0 };
  expect(adapter.limits).toMatchObject(pager.limits);
});
