import { expect, test } from "vitest";
import { SlackSettings } from "../../../src/adapters/slack/settings.ts";
import { diagnoseSlack } from "../../../src/adapters/slack/setup.ts";
import { connect, prepare } from "./harness.ts";

test("full members of the workspace can see a public channel, and others only what they are in", async () => {
  const { slack, adapter } = await connect();
  slack.channelCache.get("C01").is_private = true;
  slack.members.set("C00", ["UANA"]);
  slack.members.set("C01", ["UANA", "UGUEST"]);
  Object.assign(slack.profiles.get("UCY"), {
    team_id: "T02",
    enterprise_user: { enterprise_id: "E01", teams: ["T02"] },
  });
  const seeing = async (channel: string) => {
    const names = ["ana", "ben", "cy", "guest"] as const;
    const answers = await Promise.all(names.map((name) => adapter.canSee(slack.users[name], { channel })));
    return names.filter((_, at) => answers[at]);
  };
  expect(await seeing("slack:C00")).toEqual(["ana", "ben"]);
  expect(await seeing("slack:C01")).toEqual(["ana", "guest"]);
});

test("the links to a thread and to a reply lead back to it", async () => {
  const { slack, adapter, place, callsOf } = await connect();
  const reply = slack.say("A reply.", { thread: place.thread, deliver: false }).id;
  const permalink = (ts: string) => `https://example.slack.com/archives/C00/p${ts.replace(".", "")}`;
  expect(adapter.linkTo(place)).toBe(permalink(place.thread));
  expect(adapter.linkTo(place, reply)).toBe(`${permalink(reply)}?thread_ts=${place.thread}&cid=C00`);
  expect(await adapter.threadAt(adapter.linkTo(place, reply))).toEqual(place);
  expect(callsOf("conversations.replies")).toBe(0);
  expect(await adapter.threadAt(`https://app.slack.com/client/T01/C00/thread/C00-${place.thread}`)).toEqual(place);
});

test("doctor refuses a person, the bot itself and an unknown bot as a trigger's sender", async () => {
  const { slack } = await prepare();
  const ids = ["UOTHERBOT", "B02", "A01", "UANA", "B01", "B99"];
  const senders = ids.map((id) => ({ id: `slack:${id}`, key: "k", kind: "bot" as const }));
  const findings = await diagnoseSlack(SlackSettings.parse(slack.config), senders);
  expect(
    findings.filter(({ check }) => check === "Slack ids").map(({ status, detail }) => `${status}: ${detail}`),
  ).toEqual(
    [/^fail.*UANA.*a person/, /^fail.*B01.*itself/, /^fail.*B99.*not found/].map((each) => expect.stringMatching(each)),
  );
});
