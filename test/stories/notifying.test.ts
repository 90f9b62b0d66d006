import { describe, expect, it } from "vitest";
import type { Platform } from "../support/platform.ts";
import { callsThenSays, PLATFORMS, story } from "../support/story.ts";
import { until } from "../support/thread.ts";

const write = (content = "hi") => [{ name: "write_file", args: { path: "a.txt", content } }];
const notify = (people: string[], text: string) => ({ name: "notify", args: { people, text } });

const copiesIn = (chat: Platform) =>
  chat.messages.filter(
    ({ channel, author, deleted, privateTo }) => channel === 9 && author === "self" && !deleted && !privateTo,
  );
const openCopy = (chat: Platform) => until(() => copiesIn(chat).find(({ controls }) => controls.includes("Approve")));
const withApprovalChannel =
  (more = {}) =>
  ({ chat }) => ({ defaults: { approvalChannel: chat.channels[9], ...more } });

it("a reply without cards moves below its notification and its file, and stays one message", async () => {
  const { model, mention } = await story("discord", { files: { "work/a.txt": "hi" } });
  const calls = [notify(["ana"], "Look."), { name: "send_file", args: { path: "a.txt" } }];
  model.script(({ results }) => {
    const text = `Step ${results.length}.`;
    return { text: [`${text}\n\n`, () => thread.shows(text)], calls: calls.slice(results.length, results.length + 1) };
  });
  const thread = mention("go");
  await thread.ended();
  await until(() => thread.messages().length === 3, thread.text);
  expect(thread.messages()).toMatchObject([
    { text: expect.stringContaining("Look.") },
    { files: [{ name: "a.txt" }] },
    { text: expect.stringMatching(/^Step 0.*notify.*Step 1.*send_file.*Step 2/s) },
  ]);
});

describe.each(PLATFORMS)("%s", (platform) => {
  it("calls a card's approvers, shrinks the card, and answers below it", async () => {
    const { chat, model, mention } = await story(platform);
    model.script(callsThenSays([{ name: "shell", args: { command: "touch one\ntouch two" } }], "All done."));
    const thread = mention("go", { user: "dee" });
    const card = await thread.card("Approve");
    expect(card.text).toContain("For ana or ben to decide");
    await thread.shows(/dee needs an approval: .*touch one/);
    expect(chat.pings.toSorted()).toEqual(["ana", "ben"]);

    await thread.click("Deny with a reason…", "ben", "not today");
    const answer = await thread.ended();
    await until(() => thread.messages().length === 2, thread.text);
    expect(thread.messages()).toEqual([card, answer]);
    await thread.shows("Denied by ben: not today");
    expect(card.text.split("\n")).toHaveLength(2);
    expect(card.text).toMatch(/Run a shell command.*touch one touch two/);
    expect(chat.pings).toHaveLength(2);
  });

  it("notify reaches the thread's people and the listed ones, three times a run, and its text nobody", async () => {
    const config = ({ chat }) => ({ defaults: { notify: [chat.users.cy, chat.group] } });
    const { chat, model, mention } = await story(platform, { config });
    const ben = chat.users.ben.split(":")[1];
    const calls = [
      notify(["everyone", "ben", chat.users.root], "Nope."),
      notify(["@Cy"], `Look <@${ben}> @everyone <!channel>`),
      notify(["dee", "ben"], "Second."),
      notify([chat.group], "Third."),
      notify(["dee"], "Fourth."),
    ];
    model.script(({ results }) => (calls[results.length] ? { calls: [calls[results.length]] } : "Told them."));
    const thread = mention("page them", { user: "dee" });
    await thread.ended();
    await thread.shows(/Third\.$/);
    expect(chat.pings).toEqual(["cy", "dee", expect.stringContaining(chat.group.split(":")[1])]);
    const results = JSON.stringify(model.requests.at(-1)?.results);
    expect(results).toMatch(
      /Nobody was notified.*Within reach: cy .*Notified cy.*Notified dee.*ben\W+ cannot be.*3 times/,
    );
  });

  it("a card is decided in either place, one vote a person, and both copies settle across a kill", async () => {
    const config = withApprovalChannel({ approvals: 2 });
    const { bot, chat, model, mention } = await story(platform, { config, process: true });
    model.script(callsThenSays(write("line\n".repeat(3000))));
    const thread = mention("write it", { user: "dee" });
    const [card, copy] = [await thread.card("Approve"), await openCopy(chat)];
    expect(copy.text).toMatch(/From dee, in .*https?:/);
    expect(copy.text).toContain(thread.root.id.replace(".", ""));
    expect(
      copiesIn(chat)
        .flatMap(({ files }) => files)[0]
        .content.toString(),
    ).toContain("+line\n".repeat(3000).trim());
    await until(() => chat.pings.length === 2);

    await chat.click(copy, "Approve", "dee");
    await chat.click(copy, "Approve", "ana");
    await until(() => card.text.includes("1 of 2") && copy.text.includes("1 of 2"));
    await chat.click(card, "Approve", "ana");
    await until(() => chat.messages.some(({ privateTo, text }) => privateTo === "ana" && text.includes("already")));
    expect(bot.file("a.txt")).toBeUndefined();

    await bot.restart();
    await chat.click(copy, "Approve", "ben");
    await thread.ended();
    await until(() =>
      [card, copy].every(({ text, controls }) => text.includes("Approved by ana, ben") && !controls.length),
    );
    await until(() => copiesIn(chat).length === 2);
    expect(bot.file("a.txt")).toBeDefined();
    expect(chat.pings.toSorted()).toEqual(["ana", "ben"]);
  });

  it("gives a DM's card an audience, says so, and posts either copy again when it is deleted", async () => {
    const { bot, chat, model, mention } = await story(platform, {
      config: withApprovalChannel({ selfApproval: false }),
    });
    model.script(callsThenSays(write()));
    const thread = mention("write it", { user: "ana", channel: "ana" });
    const [card, copy] = [await thread.card("Approve"), await openCopy(chat)];
    expect(card.text).toMatch(/Also shown in the approval channel.*other people can read/);
    expect(card.text).not.toContain("never pass");
    expect(copy.text).toContain("a direct message");

    await until(() => chat.pings.length);
    chat.delete(card);
    chat.delete(copy);
    expect(await thread.card("Approve")).not.toBe(card);
    await chat.click(await openCopy(chat), "Approve", "ben");
    await thread.ended();
    expect(bot.file("a.txt")).toBe("hi");
    expect(chat.pings).toEqual(["ben"]);
  });

  it("an approval channel that refuses the copy leaves the card working, and the approvers called in the thread", async () => {
    const { bot, chat, model, mention } = await story(platform, { config: withApprovalChannel() });
    chat.fail({ on: "post", with: "forbidden", times: 100, containing: "From dee" });
    model.script(callsThenSays(write()));
    const thread = mention("write it", { user: "dee" });
    await thread.shows("could not be shown in the approval channel");
    await thread.shows("dee needs an approval");
    await thread.click("Approve", "ben");
    await thread.ended();
    expect(bot.file("a.txt")).toBe("hi");
    expect(chat.pings.toSorted()).toEqual(["ana", "ben"]);
    expect(copiesIn(chat)).toEqual([]);
  });
});
