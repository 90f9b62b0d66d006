import { buffer } from "node:stream/consumers";
import { expect, onTestFinished, test } from "vitest";
import { collectGarbage } from "../../support/garbage.ts";
import { serve } from "../../support/http.ts";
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

test("a shared channel's stub gets its name and type, and can still be read if that look-up fails", async () => {
  const { slack, adapter, reading } = await prepare();
  const { id } = slack.addFile("graph.png", Buffer.from("pixels"), "image/png");
  const stub = { files: [{ id, mode: "file_access", file_access: "check_file_info" }] };
  slack.fail({ on: "download", with: "error" });
  const [unnamed] = (await reading(stub)).files;
  expect(String(await buffer(await adapter.download(unnamed)))).toBe("pixels");
  expect((await reading(stub)).files).toMatchObject([{ name: "graph.png", mediaType: "image/png", bytes: 6 }]);
});

test.each([
  ["a PDF", "url_private_download", { name: "doc", mediaType: "text/plain" }],
  ["a list", "list_csv_download_url", { name: "doc.csv", mediaType: "text/csv" }],
])("%s is fetched from %s", async (_, field, attachment) => {
  const { slack, adapter, reading } = await prepare();
  const raw = slack.addFile("doc", Buffer.from("a,b"));
  const [file] = (await reading({ files: [{ ...raw, url_private: `${slack.url}/none`, [field]: raw.url_private }] }))
    .files;
  expect(file).toMatchObject(attachment);
  expect(String(await buffer(await adapter.download(file)))).toBe("a,b");
});

async function withCanvas(html: string) {
  const { slack, adapter, reading } = await prepare();
  const raw = slack.addFile("Failover", Buffer.from(`<div class="quip-canvas-content">${html}</div>`), "text/html");
  const [file] = (await reading({ files: [{ ...raw, size: 1, mode: "quip", mimetype: "application/vnd.slack-docs" }] }))
    .files;
  return { slack, file, read: async () => String(await buffer(await adapter.download(file))) };
}

test("a canvas is read as text, and told from the sign-in page", async () => {
  const { slack, file, read } = await withCanvas(
    `<h1>Steps &amp; é</h1><ul><li class='checked'>Drain</li><li><lnk href="https://g.example/">Promote</lnk></li></ul>
    <table><tr><td><p class="line">db-7</p></td><td><p class="line">93%</p></td></tr></table>`,
  );
  expect(file).toMatchObject({ name: "Failover.md", mediaType: "text/markdown" });
  expect(await read()).toMatch(/^# Steps & é\s+- \[x\] Drain\n- \[Promote\]\(https:\/\/g.example\/\)\s+db-7 \| 93%/);
  slack.fail({ on: "download", with: "forbidden" });
  await expect(read()).rejects.toThrow(/files:read/);
});

test("a canvas that reads like an article keeps its list of links", async () => {
  const links = ["graphs", "logs", "alerts"].map((name) => `<li><a href="https://g.example/${name}">${name}</a></li>`);
  const prose = `<p>${"Promote the replica, then wait for it. ".repeat(20)}</p>`;
  const { read } = await withCanvas(`${prose.repeat(3)}<div><ul>${links.join("")}</ul></div>`);
  expect(await read()).toContain("- [alerts](https://g.example/alerts)");
});

test("a canvas over the limit is refused in plain words", async () => {
  const { read } = await withCanvas("x".repeat(5 * 2 ** 20));
  await expect(read()).rejects.toThrow(/over the limit of 5 MB/);
});

test("a voice clip is audio whatever its container, and what Slack shows in a file's place is text", async () => {
  const { slack, reading } = await prepare();
  const clip = slack.addFile("clip.mp4", Buffer.from("x"), "video/mp4");
  const transcription = { preview: { content: "check the queue", has_more: true } };
  const email = { ...slack.addFile("mail", Buffer.from("x")), mode: "email", title: "Outage", plain_text: "a < b" };
  const files = [
    { ...clip, subtype: "slack_audio", transcription },
    { ...clip, id: "FVIDEO" },
    email,
    { id: "F0", mode: "tombstone" },
  ];
  expect(await reading({ files })).toMatchObject({
    text: "[Slack's transcript of the clip: check the queue…]\n[Email: Outage]\na < b\n[A file that has been deleted]",
    files: [{ mediaType: "audio/mp4" }, { mediaType: "video/mp4" }, { name: "mail" }],
  });
});

test("a download is whole even if garbage is collected before it is read", async () => {
  const { adapter, file } = await withFile("all of it", "text/plain");
  const content = await adapter.download(file);
  await collectGarbage();
  expect(String(await buffer(content))).toBe("all of it");
});
