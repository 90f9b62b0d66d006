import { cpSync, existsSync, mkdtempSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, relative } from "node:path";
import { describe, expect, it, onTestFinished } from "vitest";
import { Archive } from "../../src/adapters/web/archive.ts";
import { Event } from "../../src/agent/log/events.ts";
import { packagePath } from "../../src/base/paths.ts";
import { blank, editTexts } from "../../src/erasure/texts.ts";
import { diskOf, recordsOf } from "../support/disk.ts";
import { newGate } from "../support/gate.ts";
import { hasRedis, startRedis } from "../support/redis.ts";
import { callsThenSays, PLATFORMS, story } from "../support/story.ts";
import { threadOf, until } from "../support/thread.ts";
import { shell, UNTIL_GO, write } from "../support/tools.ts";

/** The files below a folder whose name or bytes hold a text, each with what surrounds it. */
const holding = (folder: string, text: RegExp) =>
  readdirSync(folder, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map((entry) => join(entry.parentPath, entry.name))
    .flatMap((path) => {
      const bytes = `${relative(folder, path)} ${readFileSync(path, "latin1")}`;
      const at = bytes.search(text);
      return at < 0 ? [] : `${relative(folder, path)}: ${bytes.slice(Math.max(0, at - 300), at + 50)}`;
    });

/** A model that makes the calls listed for a word of the last message, and then repeats all that it has been told. */
const parrot =
  (plans: Record<string, object[]> = {}) =>
  ({ messages, last, prompt, results }) => {
    const calls = Object.entries(plans).find(([word]) => last.includes(word))?.[1];
    if (calls && messages.at(-1).role !== "tool") return { calls };
    return `I heard: ${[prompt, ...results].join(" ").replace(/\s+/g, " ").slice(-1200)}`;
  };

const idOf = (platform: string, id: string) => (id.includes(":") ? id : `${platform}:${id}`);
const linesOf = ({ stdout }) => stdout.trim().split("\n").map(JSON.parse);

describe.each(PLATFORMS)("on %s", (platform) => {
  it("after erase, the person's text is in no file of the data folder, and the bot goes on", async () => {
    const config = ({ chat }) => ({
      defaults: { workspace: undefined, users: [chat.users.ana, chat.users.ben, chat.users.dee] },
    });
    const { bot, chat, model, mention } = await story(platform, { process: true, config });
    const { dataDir } = diskOf(bot);
    const HERS = /quokka|walrus-77|my divorce|pangolin|narwhal|axolotl/i;
    model.script(
      parrot({
        Remember: [
          { name: "memory_save", args: { text: "Dee keeps a quokka." } },
          { name: "follow_up", args: { prompt: "Ask about the quokka.", after: "2h" } },
          write("pets.md", "One quokka."),
        ],
        Purge: [shell("rm -r narwhal")],
        Search: [
          { name: "search_threads", args: { query: "" } },
          { name: "memory_search", args: { query: "" } },
          { name: "read_channel", args: {} },
        ],
      }),
    );
    const files = [{ name: "pangolin.txt", content: "a pangolin" }];
    const own = mention("Remember that I keep a quokka", { user: "dee", files });
    await own.click("Approve", "ben");
    await own.ended();
    const shared = mention("Why is checkout slow today?", { user: "ben" });
    await shared.ended();
    shared.say("I was away for my divorce hearing, case walrus-77", { user: "dee", mention: false });
    shared.say("Sum that up", { user: "ben" });
    await shared.ended(2);
    shared.say("/fork", { user: "ben" });
    await shared.shows("Forked");
    const searching = mention("Search for news", { user: "ana" });
    await searching.ended();
    await mention("An axolotl lives in my bath", { user: "dee", channel: "dee" }).ended();
    const parked = mention("Purge the narwhal folder", { user: "dee" });
    await parked.card("Approve");

    const report = (await bot.cli("cost")).stdout;
    expect(report).toContain("Why is checkout slow");
    expect(report).toContain("(direct message)");
    expect(report).not.toContain("axolotl");
    const spent = linesOf(await bot.cli("cost", "--json"));
    const [{ hash }] = linesOf(await bot.cli("audit", "verify", "--json"));
    const user = idOf(platform, chat.users.dee);
    const stored = () => diskOf(bot).use(async (store) => JSON.stringify([...(await recordsOf(store, "log:"))]));
    const before = await stored();
    const dry = await bot.cli("erase", "--user", user);
    expect(dry.stdout).toMatch(/would erase.*4 messages in 6 threads.*1 attached file.*1 memory.*backups.*Add --yes/s);
    expect(await stored()).toBe(before);
    expect(holding(dataDir, HERS).length).toBeGreaterThan(2);

    const erased = await bot.cli("erase", "--user", user, "--yes");

    expect(erased).toMatchObject({ code: 0, stderr: "" });
    expect(holding(dataDir, HERS)).toEqual([]);
    await until(() => !parked.controls().length);
    expect(linesOf(await bot.cli("cost", "--json"))).toEqual(spent);
    expect((await bot.cli("audit", "verify")).stdout).toMatch(/intact.*erasures have rewritten/s);
    const trail = linesOf(await bot.cli("audit", "--json"));
    expect(trail.map((record) => record.hash)).toContain(hash);
    expect(JSON.stringify(trail.find(({ kind }) => kind === "vote"))).toMatch(/write_file.*ben.*approved/);
    expect(JSON.stringify(trail.at(-1))).toMatch(new RegExp(`erase.*${user}`));

    const asked = model.requests.length;
    shared.say("And now?", { user: "ben" });
    await shared.ended(3);
    expect(model.requests.at(-1).prompt).toMatch(/Why is checkout slow today\?.*\[erased\].*Sum that up/s);
    own.say("/status", { user: "ben" });
    await bot.restart();
    own.say("Hello again", { user: "dee" });
    await own.ended(2);
    expect(model.requests).toHaveLength(asked + 2);
    expect(JSON.stringify(model.requests.slice(asked).map(({ body }) => body))).not.toMatch(HERS);
    expect(holding(dataDir, HERS)).toEqual([]);
  }, 90_000);
});

it("another person's command runs on through an erasure, and its run then knows nothing of the words", async () => {
  const { bot, chat, model, mention } = await story("slack", { config: { defaults: { mode: "bypass" } } });
  const gate = newGate();
  const usual = parrot({ Deploy: [shell(UNTIL_GO)] });
  model.script((request) =>
    request.last.includes("Slowly") ? { text: ["A quokka, ", gate.wait, "yes"] } : usual(request),
  );
  const thread = mention("My badge is walrus-77", { user: "dee" });
  await thread.ended();
  thread.say("Deploy it", { user: "ben" });
  await until(() => bot.file("began") === "");
  const streaming = mention("Slowly now: is this a quokka", { user: "dee" });
  await until(() => model.requests.length === 3);

  expect((await bot.cli("erase", "--user", idOf("slack", chat.users.dee), "--yes")).code).toBe(0);
  gate.open();
  await streaming.ended();
  bot.write("go", "");
  await thread.ended(2);

  expect(model.requests).toHaveLength(4);
  expect(model.requests[3].results).toEqual([expect.not.stringMatching(/stopped|unknown/i)]);
  expect(JSON.stringify(model.requests[3].body)).not.toContain("walrus");
  await bot.stop();
  expect(holding(diskOf(bot).dataDir, /walrus|quokka/)).toEqual([]);
});

it("a card whose call quotes the words is closed, and never runs with a gap in it", async () => {
  const { bot, chat, model, mention } = await story("slack");
  model.script(parrot({ Note: [shell("echo walrus-77 > badge")] }));
  const thread = mention("My badge is walrus-77", { user: "dee" });
  await thread.ended();
  thread.say("Note it", { user: "ben" });
  await thread.card("Approve");

  await bot.cli("erase", "--user", idOf("slack", chat.users.dee), "--yes");

  await thread.ended(2);
  await until(() => !thread.controls().length);
  expect(bot.file("badge")).toBeUndefined();
});

it("in a shared thread, erases their command's new file, a runbook's input and what others read of their file", async () => {
  const steps = [{ name: "Look up {{who}}", do: "Look.", signOff: true }];
  const { bot, chat, model, mention } = await story("slack", {
    config: { runbooks: "./runbooks", defaults: { isolate: "thread", mode: "bypass" } },
    files: { "runbooks/look.yaml": JSON.stringify({ description: "Look", inputs: { who: {} }, steps }) },
  });
  const { dataDir } = diskOf(bot);
  model.script((request) =>
    parrot({
      Begin: [shell("echo team notes > notes.md")],
      Save: [shell("mkdir a && cd a && echo walrus-77 > 'my badge'; cd ..; echo more >> notes.md")],
    })(request),
  );
  const thread = mention("Begin", { user: "ben" });
  await thread.ended();
  thread.say("Save walrus-77", { user: "dee", files: [{ name: "pets.txt", content: "one pangolin" }] });
  await thread.ended(2);
  const [path] = /attachments\/\S+\.txt/.exec(model.requests.at(-1).prompt);
  model.script(callsThenSays([{ name: "read_file", args: { path } }]));
  thread.say("Read it", { user: "ben" });
  await thread.ended(3);
  expect(model.requests.at(-1).last).toContain("one pangolin");
  model.script(() => "Found.");
  thread.say("/run look who=narwhal", { user: "dee" });
  await thread.click("Sign off");
  await thread.ended(4);

  expect((await bot.cli("erase", "--user", chat.users.dee, "--yes")).code).toBe(0);

  expect(holding(dataDir, /walrus|pangolin|narwhal/)).toEqual([]);
  expect(holding(join(dataDir, "threads"), /team notes\nmore/)).toHaveLength(1);
});

it("erases a short answer that they typed to the question of somebody else's run", async () => {
  const { bot, chat, model, mention } = await story("slack");
  model.script(callsThenSays([{ name: "ask_user", args: { question: "Where?", options: ["Here"] } }]));
  const thread = mention("Book it", { user: "dee" });
  await thread.click("Something else…", "ana", "Łódź");
  await thread.ended();
  expect(model.requests[1].last).toContain("Łódź");

  expect((await bot.cli("erase", "--user", chat.users.ana, "--yes")).code).toBe(0);

  expect(holding(diskOf(bot).dataDir, new RegExp(Buffer.from("Łódź").toString("latin1")))).toEqual([]);
});

it("takes a form's labels for text, and its types for none", () => {
  const ask = (text: string): Event => ({
    type: "request.opened",
    request: {
      kind: "question",
      question: text,
      options: [],
      multiple: false,
      form: [{ label: text, type: "email", required: true, initial: [text] }],
    },
  });
  expect(editTexts(Event, ask("Where is the quokka?"), blank)).toEqual(ask("[erased]"));
});

it("erases a thread by its link, with its own folder and its schedule, and finishes what was cut short", async () => {
  const config = { defaults: { isolate: "thread", mode: "accept-edits" } };
  const { bot, model, mention } = await story("slack", { config });
  const disk = diskOf(bot);
  model.script(parrot({ quokka: [write("a.md", "quokka")] }));
  const thread = mention("Write about a quokka", { user: "dee" });
  await thread.ended();
  thread.say("/schedule add “0 9 * * *” UTC Feed the narwhal", { user: "ben" });
  await thread.click("Approve");
  await thread.shows("Added schedule");
  await mention("Unrelated pangolin", { user: "dee" }).ended();
  await bot.stop();
  const headers = await disk.use((store) => recordsOf(store, "session:"));
  const [key, { link }] = [...headers].find(([, header]) => JSON.stringify(header).includes("quokka"));
  expect((await bot.cli("erase", "--thread", "nonsense", "--yes")).stderr).toContain("No stored thread fits nonsense");
  disk.sql(
    "CREATE TRIGGER cut BEFORE UPDATE ON keyv WHEN new.key LIKE 'session:%' BEGIN SELECT RAISE(FAIL, 'cut'); END",
  );
  expect((await bot.cli("erase", "--thread", link, "--yes")).code).toBe(1);
  disk.sql("DROP TRIGGER cut");

  expect((await bot.cli("erase", "--thread", key.slice("session:".length), "--yes")).code).toBe(0);

  expect(holding(disk.dataDir, /quokka|narwhal/)).toEqual([]);
  expect(holding(disk.dataDir, /Unrelated pangolin/)).toHaveLength(1);
  expect((await bot.cli("erase", "--thread", link)).stdout).toContain("No text of the thread");
});

it("erases from a store of format 1, whose trail still verifies and still shows tampering", async () => {
  const fixture = packagePath("test/fixtures/format-1");
  const { bot, chat, model } = await story("slack", { start: false, config: { retention: "36500d" } });
  const disk = diskOf(bot);
  cpSync(join(fixture, "threadhand.db"), disk.file);
  for (const { content, ...placing } of JSON.parse(readFileSync(join(fixture, "slack.json"), "utf8")))
    chat.publish(placing, content, false);
  const [, parked] = chat.messages.filter(({ thread }) => !thread).map((root) => threadOf(chat, root));
  expect(holding(disk.dataDir, /marzipan/)).toHaveLength(1);

  expect((await bot.cli("erase", "--user", chat.users.ana, "--yes")).code).toBe(0);

  expect(holding(disk.dataDir, /marzipan|codename/)).toEqual([]);
  expect((await bot.cli("audit", "verify")).code).toBe(0);
  await bot.start();
  model.script(() => "Written.");
  await parked.click("Approve", "ben");
  await parked.shows("Written.");
  expect(bot.file("release.txt")).toBe("v1.2.3\n");
  await bot.stop();

  disk.sql(`UPDATE keyv SET value = replace(value, '"approved"', '"denied"') WHERE key LIKE 'audit:%'`);
  expect((await bot.cli("audit", "verify")).stdout).toContain("Entry 0 was edited");
  await bot.cli("erase", "--user", chat.users.dee, "--yes");
  expect((await bot.cli("audit", "verify")).stdout).toContain("Entry 0 was edited");
});

it("erases the local chat's own copy, files included", async () => {
  const { bot } = await story("slack", { start: false });
  const disk = diskOf(bot);
  const place = { channel: "web:general", thread: "m1" };
  const file = { name: "a.txt", mediaType: "text/plain", bytes: 6 };
  await disk.use(async (store) => {
    const hers = { ...place, id: "m1", at: 1, author: "web:ana", view: { text: "A quokka" }, files: [file] };
    await new Archive(store).add(hers, [{ name: file.name, content: Buffer.from("walrus") }]);
    await new Archive(store).add(
      { ...hers, id: "m2", at: 2, author: "web:ben", view: { text: "Nice" }, files: [] },
      [],
    );
  });

  expect((await bot.cli("erase", "--user", "web:ana", "--yes")).stderr).toBe("");

  expect(holding(disk.dataDir, new RegExp(`quokka|${btoa("walrus")}`))).toEqual([]);
  const left = await disk.use((store) => new Archive(store).thread(place));
  expect(left.map(({ view }) => view.text)).toEqual(["[erased]", "Nice"]);
});

it.runIf(hasRedis)("on Redis, the text leaves the append-only file and the snapshot", async () => {
  const folder = mkdtempSync(join(tmpdir(), "threadhand-erasure-"));
  const redis = await startRedis(["--dir", folder, "--save", "1 1", "--rdbcompression", "no"]);
  onTestFinished(async () => {
    await redis.close();
    rmSync(folder, { recursive: true });
  });
  const { bot, chat, model, mention } = await story("slack", { config: { redis: redis.url } });
  model.script(parrot({ quokka: [write("a.md", "quokka")] }));
  const thread = mention("Write about a quokka", { user: "dee" });
  await thread.card("Approve");
  await until(
    () => existsSync(join(folder, "dump.rdb")) && /quokka/.test(readFileSync(join(folder, "dump.rdb"), "latin1")),
  );

  expect(await bot.cli("erase", "--user", chat.users.dee, "--yes")).toMatchObject({ code: 0 });

  await bot.stop();
  await redis.stop();
  expect(holding(folder, /quokka/)).toEqual([]);
  expect(thread.controls()).toEqual([]);
});
