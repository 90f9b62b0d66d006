import { expect, test } from "vitest";
import { prepare } from "./harness.ts";

const section = (text: string) => ({ type: "rich_text_section", elements: [{ type: "text", text }] });
const typed = (text: string) => ({ type: "rich_text", elements: [section(text)] });
const cell = (text: string) => ({ type: "raw_text", text });
const ROWS = [
  [cell("host"), cell("free"), cell("owner")],
  [typed("db-7\nold"), { type: "raw_number", value: 1200, text: "1,200" }, cell("")],
];
const TABLE = "host | free | owner\ndb-7 old | 1,200 |";

test.each([
  ["in blocks", { blocks: [typed("which?"), { type: "table", rows: ROWS }] }],
  ["as a data table", { blocks: [typed("which?"), { type: "data_table", rows: ROWS }] }],
  ["in an attachment", { attachments: [{ fallback: "[no preview]", blocks: [{ type: "table", rows: ROWS }] }] }],
])("a table pasted %s keeps its rows, once", async (_, fields) => {
  const { reading } = await prepare();
  expect((await reading({ text: "which?", ...fields })).text).toBe(`which?\n${TABLE}`);
});

test("a bot whose message does not name it is looked up, by its user or else by its own id", async () => {
  const { reading } = await prepare();
  const named = async (fields: object) => (await reading({ text: "up", ...fields })).author.name;
  expect(await named({ user: undefined, bot_id: "B02", subtype: "bot_message" })).toBe("otherbot");
  expect(await named({ user: "UOTHERBOT", bot_id: "B77" })).toBe("otherbot");
  expect(await named({ user: undefined, bot_id: "B77" })).toBeUndefined();
});

test("a forward brings its author, its table and its files, but not its mentions", async () => {
  const { slack, reading } = await prepare();
  const [own, log, nested] = ["own", "crash.log", "nested"].map((name) => slack.addFile(name, Buffer.from("x")));
  const forward = {
    is_share: true,
    from_url: "https://example.slack.com/archives/C01/p1",
    author_name: "ben",
    channel_id: "C01",
    text: "<@UBOT> <@UCY> look",
    message_blocks: [{ message: { blocks: [typed("look"), { type: "table", rows: ROWS }] } }],
    files: [log, own],
    attachments: [{ is_msg_unfurl: true, text: "inner", files: [nested] }],
  };
  const message = await reading({ text: "why?", files: [own], attachments: [forward] });
  expect(message.text).toBe(`why?\n[Forwarded from ben in #room-1]\n@UBOT @cy look\n${TABLE} \n[Forwarded]\ninner`);
  expect(message.files.map(({ name }) => name)).toEqual(["own", "crash.log", "nested"]);
  expect([message.mentioned, message.addressesOthers]).toEqual([false, undefined]);
});

test("channels and groups are named, but a private channel only in itself", async () => {
  const { slack, reading } = await prepare();
  for (const id of ["C00", "C02"]) slack.channelCache.get(id).is_private = true;
  const { text } = await reading({ text: "<#C00> <#C01|> <#C02|> <#C99> <!subteam^S01> <!subteam^S99>" });
  expect(text).toBe("#room-0 #room-1 #C02 #C99 @team-01 @S99");
});

test.each([
  ["<@UBEN> can you?", true],
  ["<@UBOT> ask <@UBEN|ben>", true],
  ["<!subteam^S01|@oncall> look", true],
  ["<!here> look", true],
  ["<@UBOT> look in <#C01>", undefined],
  ["page me, <@UANA>", undefined],
  ["mail ben@example.com about &lt;@UBEN&gt;", undefined],
])("%s addresses others: %s", async (text, others) => {
  const { reading } = await prepare();
  expect((await reading({ text })).addressesOthers).toBe(others);
});

test.each([
  [
    { type: "call", call: { v1: { name: "Bridge", join_url: "https://c.example/1" } } },
    "[Call: Bridge (https://c.example/1)]",
  ],
  [{ type: "image", alt_text: "CPU", image_url: "https://g.example/a.png" }, "[Image: CPU (https://g.example/a.png)]"],
  [{ type: "video", title: { text: "Demo" }, video_url: "https://v.example/" }, "[Video: Demo (https://v.example/)]"],
  [{ type: "rich_text_list", style: "ordered", offset: 1, elements: [section("a"), section("b")] }, "2. a\n3. b"],
  [
    { type: "data_visualization", title: "Load", chart: { segments: [{ label: "db", value: 0 }] } },
    "[Chart: Load]\ndb 0",
  ],
  [{ type: "date", timestamp: 86_400 }, "1970-01-02T00:00:00.000Z"],
  [
    { type: "plan", title: "Plan", tasks: [{ type: "task_card", title: "Drain", output: typed("ok") }] },
    "Plan\nDrain\nok",
  ],
  [{ type: "hologram" }, "[Could not be read: hologram]"],
  [{ type: "divider" }, ""],
  [
    {
      type: "actions",
      elements: [
        { type: "static_select", options: [] },
        { type: "button", text: { text: "Ack" } },
      ],
    },
    "",
  ],
])("an app's %j reads as %j", async (block, text) => {
  const { reading } = await prepare();
  expect((await reading({ bot_id: "B09", blocks: [block] })).text).toBe(text);
});

test("a huddle at the root of a thread is named", async () => {
  const { reading } = await prepare();
  expect(await reading({ subtype: "huddle_thread", room: { name: "Triage", created_by: "UBEN" } })).toMatchObject({
    text: '[A huddle, "Triage", started by @ben]',
    author: { kind: "bot" },
  });
});

test.each([{ user: "USLACK" }, { user: "USLACKBOT" }, { user: "UANA", bot_id: "B09", app_id: "A09" }])(
  "a message with %j is not a person's",
  async (sender) => {
    const { reading } = await prepare();
    expect((await reading({ text: "<@UBOT> hello", ...sender })).author.kind).toBe("bot");
  },
);
