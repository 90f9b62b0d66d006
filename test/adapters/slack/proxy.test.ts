import { request } from "node:http";
import { connect } from "node:net";
import { buffer } from "node:stream/consumers";
import { expect, onTestFinished, test, vi } from "vitest";
import { SlackSettings } from "../../../src/adapters/slack/settings.ts";
import { diagnoseSlack } from "../../../src/adapters/slack/setup.ts";
import { serve } from "../../support/http.ts";
import { prepare } from "./harness.ts";

/** Only the proxy knows this name, and it forwards everything to the test server. */
const SLACK = "http://slack.test";

test("calls, the socket, files, private replies and doctor all go through the proxy", async () => {
  const settings = { apiUrl: `${SLACK}/api/` };
  const { slack, adapter, start, place, root, notices } = await prepare({ settings, receive: async () => ["Noted."] });
  const upstream = { host: "127.0.0.1", port: Number(new URL(slack.url).port) };
  slack.url = SLACK;
  const areas = new Set<string>();
  const proxy = await serve((incoming, response) => {
    const path = new URL(incoming.url ?? "").pathname;
    areas.add(path.split("/")[1]);
    const onward = request({ ...upstream, path, method: incoming.method, headers: incoming.headers }, (answer) =>
      answer.pipe(response.writeHead(answer.statusCode ?? 502, answer.headers)),
    );
    incoming.pipe(onward.on("error", () => response.destroy()));
  });
  proxy.server.on("connect", (_, socket) => {
    areas.add("tunnel");
    const onward = connect(upstream, () => socket.write("HTTP/1.1 200 OK\r\n\r\n"));
    for (const end of [socket, onward]) end.on("error", () => end.destroy());
    socket.pipe(onward).pipe(socket);
  });
  for (const [name, value] of Object.entries({ http_proxy: proxy.url, no_proxy: "", NO_PROXY: "" }))
    vi.stubEnv(name, value);
  onTestFinished(async () => {
    vi.unstubAllEnvs();
    await proxy.close();
  });

  await start();
  await adapter.upload(place, { name: "a.txt", content: Buffer.from("up and down") }, "key");
  const [, { files }] = await adapter.history(place);
  expect(String(await buffer(await adapter.download(files[0])))).toBe("up and down");
  slack.api.refusals.set("chat.postEphemeral", ["not_in_channel"]);
  await slack.slash("cost", "", { thread: root.id });
  await expect.poll(notices).toMatchObject([{ text: "Noted." }]);
  const findings = await diagnoseSlack(SlackSettings.parse({ ...slack.config, ...settings }));
  expect(findings.filter(({ status }) => status === "fail")).toEqual([]);
  expect([...areas].sort()).toEqual(["api", "files", "respond", "tunnel", "upload"]);
});
