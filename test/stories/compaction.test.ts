import { createHash } from "node:crypto";
import { existsSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { getEncoding } from "js-tiktoken";
import { beforeEach, describe, expect, it, onTestFinished } from "vitest";
import { ledgerOf } from "../support/ledger.ts";
import type { SeenRequest } from "../support/model.ts";
import { liftSlackPacing } from "../support/pacing.ts";
import { callsThenSays, story } from "../support/story.ts";
import { until } from "../support/thread.ts";

const SMALL = { models: { main: { contextWindow: 8000 } } };
const OVERFLOW = { status: 400, code: "context_length_exceeded" };
const isSummary = ({ system }: SeenRequest) => system.startsWith("Summarise");
const words = (count: number) => "lorem ipsum ".repeat(count / 2);

beforeEach(liftSlackPacing);

/** A thread in which ben approved a write, and the model then said something long. */
async function afterAWrite(config = {}) {
  const world = await story("slack", { config });
  const write = { name: "write_file", args: { path: "a.md", content: "hi" } };
  world.model.script(callsThenSays([write], `${words(400)}Written.`));
  const thread = world.mention("Note that db-3 is full.");
  await thread.click("Approve", "ben");
  await thread.ended();
  const ask = async (text: string, answer: string | RegExp) => {
    thread.say(text);
    await thread.shows(answer);
    return JSON.stringify(world.model.requests.at(-1).messages);
  };
  return { ...world, thread, ask };
}

describe("compaction", () => {
  it("on /compact keeps who approved what, whatever the summary says, and /reset does not", async () => {
    const { model, ask } = await afterAWrite();
    model.script((request) => (isSummary(request) ? "A disk is full." : `Answer ${model.requests.length}.`));
    expect(await ask("/compact the hosts", "Compacted")).toContain("the hosts");
    const compacted = await ask("Who approved?", "Answer 4.");
    expect(compacted).toMatch(/A disk is full.*write_file.*a\.md.*approved by ben, outcome ok/);
    expect(compacted).not.toContain("lorem");

    await ask("/reset", "starts afresh");
    expect(await ask("Hello", "Answer 5.")).not.toMatch(/disk|approved by/);
    await ask("/compact", /Compacted(?!: the model now sees about \d\d\d)/);
    expect(await ask("Hello again", "Answer 7.")).not.toContain("approved by");
  });

  it("follows a provider's overflow error", async () => {
    const { model, ask } = await afterAWrite();
    model.script((request) => {
      if (isSummary(request)) return "A disk is full.";
      return JSON.stringify(request.messages).includes("lorem") ? OVERFLOW : "Fine.";
    });
    expect(await ask("And now?", "Fine.")).toMatch(/A disk is full.*ana: And now\?/);
  });

  it("leaves the history intact when it fails", async () => {
    const { model, ask } = await afterAWrite();
    model.script((request) => (isSummary(request) ? { status: 500 } : "Fine."));
    await ask("/compact", "history is unchanged");
    expect(await ask("And now?", "Fine.")).toMatch(/db-3 is full.*lorem/);
  });

  it("gives up on a summariser that frees nothing, with each try in the ledger and a way out", async () => {
    const { bot, model, ask } = await afterAWrite(SMALL);
    model.script((request) => (isSummary(request) ? request.prompt : "Fine."));
    await ask(words(1900), /freed too little.*\/reset/);
    // Three tries fail. One more may succeed, where its echo of a clipped message is shorter than that message.
    const tries = model.requests.filter(isSummary).length;
    expect([3, 4]).toContain(tries);
    expect((await ledgerOf(bot)).filter(({ purpose }) => purpose === "compaction")).toHaveLength(tries);
    await ask("/reset", "starts afresh");
    await ask("Hello", "Fine.");
  });

  it("gets a thread past a message that could never fit", async () => {
    const { model, ask } = await afterAWrite(SMALL);
    model.script((request) => (isSummary(request) ? "A long paste." : "Fine."));
    await ask(words(6000), "Attach long text as a file");
    await ask("Never mind.", "Fine.");
  });

  it("in mid-run keeps the request, the approved plan, open tasks and the result not yet read", async () => {
    const { model, mention } = await story("slack", {
      config: SMALL,
      files: { "work/a.log": "a line\n".repeat(2000) },
    });
    const todo = { name: "todo", args: { items: [{ text: "Page the owner", status: "pending" }] } };
    model.script((request) => {
      if (isSummary(request)) return "Some reading.";
      if (request.prompt.includes("Some reading.")) return "Done.";
      if (request.last.includes("approved")) return { calls: [todo] };
      return request.results.length ? { calls: [{ name: "read_file", args: { path: "a.log" } }] } : "1. Read it all";
    });
    const thread = mention("/plan find the leak");
    await thread.click("Approve", "ben");
    await thread.shows("Done.");
    const { prompt, last } = model.requests.at(-1);
    expect(prompt).toMatch(/find the leak[\s\S]*ben approved this plan[\s\S]*Read it all[\s\S]*Page the owner/);
    expect(last).toContain("a line\na line");
  });
});

it("never overflows an 8,000-token window in 500 turns, as a real tokenizer counts", { timeout: 400_000 }, async () => {
  const hash = (n: number, form: "hex" | "base64") => createHash("sha256").update(String(n)).digest(form);
  const lines = (line: (n: number) => string) => Array.from({ length: 300 }, (_, n) => line(n)).join("\n");
  const files = {
    "work/0": lines((n) => `2026-11-05T03:00:${n % 60}Z ERROR 10.0.3.${n} req=${hash(n, "hex")}`),
    "work/1": lines((n) => hash(n, "base64")),
    "work/2": lines((n) => `${n},${n % 7},0.${n}`),
    "work/3": lines(() => "数据库磁盘已满,请立即检查日志。🔥🚨"),
    "work/4": words(2000),
  };
  // On a disk, syncing the store's writes would take a third of the time.
  const dataDir = mkdtempSync(join(existsSync("/dev/shm") ? "/dev/shm" : tmpdir(), "threadhand-turns-"));
  onTestFinished(() => rmSync(dataDir, { recursive: true }));
  const config = { ...SMALL, dataDir, limits: { runsPerPersonPerMinute: 100_000 } };
  const { bot, model, mention } = await story("slack", { config, files });
  const encoding = getEncoding("cl100k_base");
  const counts = new Map<string, number>();
  const count = (text: string) => counts.get(text) ?? counts.set(text, encoding.encode(text).length).get(text);
  const sizeOf = ({ messages, body }: SeenRequest) =>
    messages.reduce(
      (sum, { content, tool_calls = [] }) => sum + 4 + count(String(content ?? "")) + count(JSON.stringify(tool_calls)),
      count(JSON.stringify(body.tools ?? [])) + Number(body.max_tokens),
    );

  let turn = 0;
  // With no usage reported, the bot has only its own estimate to go by.
  model.script((request) => {
    if (isSummary(request)) return { text: words(300), usage: null };
    if (request.messages.at(-1).role === "tool" || turn % 2) return { text: `Answer ${turn}.`, usage: null };
    const paths = Array.from({ length: 1 + (turn % 3) }, (_, n) => String((turn + n) % 5));
    return { calls: paths.map((path) => ({ name: "read_file", args: { path } })), usage: null };
  });
  const thread = mention("Question 0");
  await thread.shows("Answer 0.");
  const { state } = await bot.app.sessions.find({ channel: (await ledgerOf(bot))[0].channel, thread: thread.root.id });
  for (turn = 1; turn < 500; turn++) {
    thread.say(`Question ${turn}`);
    await until(() => state.runs[turn]?.end);
    expect(state.runs[turn].end).toMatchObject({ reason: "completed", detail: undefined });
  }
  await thread.shows("Answer 499.");

  expect(Math.max(...model.requests.map(sizeOf))).toBeLessThanOrEqual(8000);
  expect(model.requests.filter(isSummary).length).toBeGreaterThan(50);
  // Each batch of results was read once: none was summarised away unread, and so asked for again.
  expect(model.requests.filter((request) => !isSummary(request))).toHaveLength(750);
  expect(model.requests.filter(({ messages }) => messages.at(-1).role === "tool")).toHaveLength(250);
});
