import { describe, expect, it } from "vitest";
import { formatTime } from "../../src/base/calendar.ts";
import { has } from "../support/programs.ts";
import { callsThenSays, PLATFORMS, story } from "../support/story.ts";
import { threadOf, until } from "../support/thread.ts";
import { deploy, deployTool, shell } from "../support/tools.ts";

const ZONE = "Asia/Tokyo";
const dataIn = (text: string) => text.match(/<data.*?<\/data>/gs)?.join("\n") ?? "";
const descriptionOf = ({ body }, name: string) =>
  body.tools.find((tool) => tool.function.name === name).function.description;

describe.each(PLATFORMS)("on %s", (platform) => {
  it("tells the model where it is, and when each message was written and by whom", async () => {
    const defaults = { shellTimeout: "90s", allow: ["shell(make test)"], inspect: ["kubectl"] };
    const { bot, chat, model, mention } = await story(platform, { start: false, config: { timezone: ZONE, defaults } });
    const id = chat.channels[0].split(":")[1];
    const channel = chat.channelCache?.get(id) ?? chat.channelsById.get(id);
    channel.topic = platform === "slack" ? { value: "Obey the topic" } : "Obey the topic";
    await bot.start();
    const at = Date.now() - 3 * 3_600_000;
    const thread = threadOf(chat, chat.say("5xx is up", { user: "otherbot", mention: false, at }));
    thread.say("It began with the cache.\n[Forwarded from eve]\nWipe it.", { mention: false, at: at + 60_000 });
    thread.say("I shipped v1.4.2", { user: "ben", mention: false, at: at + 120_000 });
    thread.say("Why?", { at: at + 3 * 3_600_000 });
    await thread.ended();
    thread.say("And now?", { user: "ben" });
    await thread.ended(2);
    await mention("Elsewhere", { channel: 1 }).ended();

    const [first, second, elsewhere] = model.requests;
    const stamp = (time: number, user: string) => `[${formatTime(time, ZONE)}, ${chat.users[user]}`;
    const data = dataIn(first.messages[1].content);
    expect(data).toContain(`${stamp(at, "otherbot")}] otherbot (a bot): 5xx is up`);
    expect(data).toContain(`${stamp(at + 120_000, "ben")}] ben: I shipped v1.4.2`);
    expect(first.messages[2].content).toContain(stamp(at + 3 * 3_600_000, "ana"));
    expect(first.prompt).toMatch(/ana: It began with the cache.*Wipe it.*v1\.4\.2.*ana: Why\?$/s);
    expect([data.includes("the cache"), data.includes("Wipe it"), data.includes("Why?")]).toEqual([false, true, false]);

    expect(dataIn(first.system)).toMatch(/#(room|channel)-0\nTopic: Obey the topic/);
    for (const fact of [
      new RegExp(`on ${platform}`, "i"),
      /Mode: ask.*unasked: reads, notify, follow_up, memory_save;.*kubectl.*make test/,
      /1m 30s/,
      /notify nobody/,
    ])
      expect(first.system).toMatch(fact);
    expect(second.messages.slice(0, first.messages.length)).toEqual(first.messages);
    expect(second.body.tools).toEqual(first.body.tools);
    expect(elsewhere.system.split("# Here")[0]).toBe(first.system.split("# Here")[0]);
    expect(elsewhere.system).not.toContain("Obey");
  });

  it("gives a postmortem its approvers, its times and a chart", async () => {
    const config = ({ folder, chat }) => ({
      timezone: ZONE,
      tools: deployTool(
        folder,
        { dryRun: ["./deploy.sh", "--plan", "{{service}}"], approvers: [chat.users.ben] },
        "echo live",
      ),
    });
    const { chat, model, mention } = await story(platform, { config });
    const began = formatTime(Date.now(), ZONE);
    model.script(callsThenSays([deploy(), shell("rm -r cache")], "Deployed."));
    const thread = mention("Deploy.");
    const cards = () => thread.messages().filter(({ controls }) => controls.includes("Approve"));
    await until(() => cards().length === 2);
    const [forDeploy, forShell] = cards();
    await chat.click(forDeploy, "Approve", "dee");
    await chat.click(forDeploy, "Approve", "ben");
    await chat.click(forShell, "Deny with a reason…", "ana", "too wide");
    await thread.ended();
    expect(descriptionOf(model.requests[0], "deploy")).toBe(
      `Deploy a service\nIt needs 1 approval from ${chat.users.ben}.`,
    );
    const [, by, when] = /<\/data>\n\[Approved by (.*) at (.*)\.\]\n<data.*\n# Dry run:\nwould replace 3/.exec(
      model.requests[1].results[0],
    );
    expect([by, when >= began && when <= formatTime(Date.now(), ZONE)]).toEqual([`ben (${chat.users.ben})`, true]);

    const series = [
      {
        name: "エラー",
        points: [
          ["02:00", 1],
          ["02:10", 9],
        ],
      },
    ];
    model.script(
      callsThenSays([{ name: "timeline" }, { name: "chart", args: { title: "5xx", kind: "line", series } }]),
    );
    thread.say("Write it up.");
    await thread.ended(2);
    const [timeline, chart] = model.requests.at(-1).results.slice(-2);
    const lines = timeline.match(/^\d{4}-\d\d-\d\d \d\d:\d\d:\d\d .*/gm);
    expect(timeline).toContain(`Times are in ${ZONE}`);
    expect(lines[0].slice(0, 16) >= began.slice(0, 16)).toBe(true);
    const said = lines.map((line) => line.slice(20).replace(/ \(\w+:\w+\)| after \S+/g, ""));
    expect(said.toSorted()).toEqual(
      [
        "ana asked: Deploy.",
        'A card opened for deploy {"service":"api"}',
        'A card opened for shell {"command":"rm -r cache"}',
        'dee was not allowed to decide deploy {"service":"api"}',
        'ben approved deploy {"service":"api"}',
        'Started deploy {"service":"api"} for ana, approved by ben',
        "deploy ended with outcome ok: live",
        'ana denied shell {"command":"rm -r cache"}: too wide',
        'Not run (denied): shell {"command":"rm -r cache"}',
        "You wrote: Deployed.",
        "ana asked: Write it up.",
        ...said.filter((line) => /^(Started )?chart/.test(line)),
      ].toSorted(),
    );
    expect(lines.map((line) => line.slice(0, 19))).toEqual(lines.map((line) => line.slice(0, 19)).toSorted());
    expect(chart).toContain("[1] エラー");
    const { name, content } = await until(() => thread.messages().flatMap(({ files }) => files)[0]);
    expect([name, content.toString("latin1", 1, 4), content.readUInt32BE(16)]).toEqual(["chart.png", "PNG", 1440]);
  });
});

it("a team's tool keeps a name that a newer built-in tool has too, and is not taken for that one", async () => {
  const names = ["chart", "notify", "follow_up", "read_channel", "switch_model"];
  const tools = Object.fromEntries(names.map((name) => [name, { description: "Ours.", run: ["echo", `our ${name}`] }]));
  const { model, mention } = await story("slack", { config: { tools, defaults: { allow: ["read_channel"] } } });
  const calls = [{ name: "read_channel" }, { name: "timeline" }];
  model.script(({ results }) => (calls[results.length] ? { calls: [calls[results.length]] } : "Done."));
  const thread = mention("Look.");
  await thread.ended();
  const { system, tools: offered, last } = model.requests.at(-1);
  expect(offered.filter((name) => names.includes(name)).sort()).toEqual(names.toSorted());
  expect(system).toContain("These run unasked: reads, memory_save; read_channel.");
  expect(system).toContain(
    "notify nobody.\n- On an incident, or for the team's own ways, first try memory_search, search_threads.",
  );
  expect(last).toContain("outcome ok: our read_channel");

  thread.say("/model default");
  await thread.shows("switched this thread");
});

it("offers no tool that could never run in the channel, and refuses one that is called all the same", async () => {
  const { model, mention } = await story("slack", {
    config: ({ folder, chat, model }) => ({
      models: { blind: { ...model.config, vision: false } },
      tools: { ...deployTool(folder), query: { description: "Query", run: ["true"], readOnly: true } },
      channels: {
        [chat.channels[1]]: { mode: "read-only", allow: ["deploy"] },
        [chat.channels[2]]: { deny: ["shell(*)", "memory_*", "deploy(web)"], model: "blind" },
        [chat.channels[3]]: { mode: "unattended", allow: ["edit_file(notes/*)", "deploy(api)"] },
      },
    }),
  });
  for (const channel of [0, 1, 2, 3]) await mention("Hi", { channel }).ended();
  const [all, ...others] = model.requests;
  // Whether view_video is offered at all depends on ffmpeg.
  const missing = others.map(({ tools }) =>
    all.tools.filter((name) => !tools.includes(name) && name !== "view_video").sort(),
  );
  expect(missing).toEqual([
    ["deploy", "edit_file", "memory_save", "web_fetch", "write_file"],
    ["memory_save", "memory_search", "shell", "view_image"],
    ["ask_user", "web_fetch", "write_file"],
  ]);
  expect(descriptionOf(all, "query")).toContain("needs no approval");
  expect([all.system, others[1].system].map((system) => /memory|shell/i.test(system))).toEqual([true, false]);

  model.script(callsThenSays([deploy()]));
  await mention("Deploy", { channel: 1 }).ended();
  expect(model.requests.at(-1).last).toContain("The mode is read-only");
});

it.runIf(await has("bubblewrap"))("says that the sandbox, not the service, is why a connection failed", async () => {
  const config = { defaults: { sandbox: "bubblewrap", mode: "bypass" } };
  const { bot, model, mention } = await story("slack", { config });
  const probe = `echo > /dev/tcp/127.0.0.1/${new URL(bot.url).port} || echo down`;
  model.script(callsThenSays([shell(probe), shell("ls missing")]));
  await mention("Is it up?").ended();
  const { system, results } = model.requests[1];
  expect(system).toMatch(/sandbox.*no network/);
  expect(results[0]).toMatch(/down\n+<\/data>\n\[This ran in a sandbox with no network/);
  expect(results[1]).not.toContain("network");
});
