import { buffer } from "node:stream/consumers";
import { expect, onTestFinished, test } from "vitest";
import { serve } from "../support/http.ts";
import { prepare } from "./harness.ts";

async function withFile(content: string, type: string) {
  const world = await prepare();
  world.slack.say("look", { thread: world.root.id, files: [{ name: "report", content, type }] });
  const [, { files }] = await world.adapter.history(world.place);
  const read = async (file = files[0]) => String(await buffer(await world.adapter.download(file)));
  return { ...world, file: files[0], read };
}

async function otherHost() {
  const tokens: unknown[] = [];
  const host = await serve((request, response) => {
    tokens.push(request.headers.authorization);
    response.end("elsewhere");
  });
  onTestFinished(host.close);
  return { url: host.url, tokens };
}

test.each(["text/plain", "text/html"])("a %s file is told from the sign-in page", async (type) => {
  const { slack, read } = await withFile("<html>é</html>", type);
  expect(await read()).toBe("<html>é</html>");
  slack.fail({ on: "download", with: "forbidden" });
  await expect(read()).rejects.toMatchObject({ kind: "refused", message: expect.stringContaining("files:read") });
  slack.fail({ on: "download", with: "error" });
  await expect(read()).rejects.toMatchObject({ kind: "passing" });
});

test("a file that came as a bare id is looked up first", async () => {
  const { slack, file, read } = await withFile("shared", "text/plain");
  const [id] = slack.files.keys();
  expect(await read({ ...file, source: id })).toBe("shared");
});

test("a file on another host is not fetched", async () => {
  const { file, read } = await withFile("x", "text/plain");
  const { url, tokens } = await otherHost();
  await expect(read({ ...file, source: `${url}/doc` })).rejects.toThrow(/not stored in Slack/);
  expect(tokens).toEqual([]);
});

test("the token does not follow a redirect to another host", async () => {
  const { url, tokens } = await otherHost();
  const front = await serve((_, response) => response.writeHead(302, { location: url }).end());
  onTestFinished(front.close);
  const { adapter } = await prepare({ settings: { apiUrl: `${front.url}/api/` } });
  await buffer(await adapter.download({ name: "a", mediaType: "text/plain", bytes: 9, source: `${front.url}/a` }));
  expect(tokens).toEqual([undefined]);
});

test.each(["landed", "error"] as const)("an upload tried again after %s appears once", async (fault) => {
  const { slack, adapter, place } = await prepare();
  const file = { name: "plan.diff", content: Buffer.from([0, 255, 10]) };
  slack.fail({ on: "upload", with: fault });
  await expect(adapter.upload(place, file, "key")).rejects.toMatchObject({ kind: "passing" });
  await adapter.upload(place, file, "key");
  expect(slack.messages.filter(({ files }) => files.length)).toMatchObject([{ thread: place.thread, files: [file] }]);
});

test("an empty file is refused in plain words", async () => {
  const { adapter, place } = await prepare();
  await expect(adapter.upload(place, { name: "a", content: Buffer.alloc(0) }, "key")).rejects.toThrow(/empty/);
});
