import { existsSync } from "node:fs";
import { join } from "node:path";
import { pause } from "../../src/base/async.ts";
import type { Shown } from "../../test/support/platform.ts";
import { percentile, repeat, scaled, shownAt } from "../measure.ts";
import { installPeer, type Rig, type Setup, withBots } from "../rig.ts";
import { peer, type Row, sooner, within } from "../table.ts";

const RUNS = scaled(20);
/** Leaves each run two of Slack's 50 edits a minute. */
const RUN_EVERY_MS = 2400;
const STOP = "Stop to model abort";
const FIRST_TOKEN = "First token to visible text";

/** One run, which gives milliseconds by the name of what it timed. */
type Trial = (rig: Rig, mention: () => Shown) => Promise<Record<string, number>>;

const words = (length: number) => Array.from({ length }, (_, index) => `word${index} `);

const answering: Trial = async ({ model, reply }, mention) => {
  const marks: number[] = [];
  const mark = () => marks.push(performance.now());
  model.script(() => {
    mark();
    // A provider closes its stream with the last token, so no pause follows that one.
    return { text: [mark, ...words(18).flatMap((word) => [word, () => pause(50)]), mark, "done."] };
  });
  const root = mention();
  const message = await reply(root, "done.");
  const [requested, firstToken, lastToken] = marks;
  return {
    "Mention to model request": requested - root.history[0].at,
    [FIRST_TOKEN]: shownAt(message, "word0") - firstToken,
    "Last token to final text": shownAt(message, "done.") - lastToken,
  };
};

const stopping: Trial = async ({ chat, model, reply, until }, mention) => {
  model.script(() => ({ text: words(400), paceMs: 100 }));
  const root = mention();
  await reply(root, "word0");
  const reacted = performance.now();
  chat.react(root, "🛑");
  await until(() => model.requests.at(-1)?.aborted);
  return { [STOP]: performance.now() - reacted };
};

const approving: Trial = async ({ chat, model, folder, reply, until }, mention) => {
  const path = `${model.requests.length}.txt`;
  const calls = [{ name: "write_file", args: { path, content: "x" } }];
  model.script(({ results }) => (results.length ? "Saved." : { calls }));
  const root = mention();
  const card = await reply(root, "Approve");
  await pause(200);
  const clicked = performance.now();
  const acknowledged = chat.click(card, "Approve", "ana");
  await until(() => existsSync(join(folder, "work", path)));
  const ms = performance.now() - clicked;
  await Promise.all([acknowledged, reply(root, "Saved.")]);
  return { "Click to file written": ms };
};

/** The bots take turns, so that all meet the same machine. */
async function compare(trial: Trial, rigs: Rig[]): Promise<Row[]> {
  const runs = await repeat(RUNS, (job) =>
    repeat(rigs.length, async (index) => {
      const rig = rigs[index];
      const mention = () => rig.chat.say(`job ${job}`, { channel: job % rig.chat.channels.length });
      return (await Promise.all([trial(rig, mention), pause(RUN_EVERY_MS / rigs.length)]))[0];
    }),
  );
  return Object.keys(runs[0][0]).flatMap((name): Row[] => {
    const [ours, theirs, theirBest] = rigs
      .map((_, index) => runs.map((run) => run[index][name]))
      .map((ms) => percentile(ms, 0.95));
    const row = { measure: `${name}, p95`, unit: "ms", ours, other: peer(theirs) };
    if (name !== FIRST_TOKEN) return [{ ...row, target: within(name === STOP ? 25 : 5) }];
    return [
      { ...row, target: sooner(7) },
      { ...row, other: { name: "Chat SDK, no placeholder", value: theirBest } },
    ];
  });
}

export async function latency(): Promise<Row[]> {
  installPeer();
  const both: Setup[] = [{}, { bot: "peer" }];
  return [
    ...(await withBots([...both, { bot: "peer", noPlaceholder: true }], (rigs) => compare(answering, rigs))),
    ...(await withBots(both, (rigs) => compare(stopping, rigs))),
    ...(await withBots(both, (rigs) => compare(approving, rigs))),
  ];
}
