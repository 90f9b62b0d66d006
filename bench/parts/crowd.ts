import { pause } from "../../src/base/async.ts";
import { bareId } from "../../src/base/place.ts";
import type { Platform, Shown } from "../../test/support/platform.ts";
import { percentile, scaled, shownAt } from "../measure.ts";
import { installPeer, type Setup, withBot } from "../rig.ts";
import { atMost, less, peer, type Row, ratio, sooner } from "../table.ts";

const PEOPLE = ["ana", "ben", "cy"] as const;
const PEER_TIMEOUT_S = scaled(150);
const TIMEOUT_S = 60;
const POST_WINDOW_MS = 3200;

/** 46 words, 100 ms apart. */
const wordsFor = (job: number) => [...Array.from({ length: 45 }, (_, index) => `job${job}word${index} `), "done."];

/** When a mention first had a 👀, a status, typing or a post: on itself or in its thread, and counting its channel too. */
function firstSigns(chat: Platform, root: Shown, replies: Shown[]) {
  const signs = chat.signs.filter(({ on, at }) => on && at > root.history[0].at);
  const own = Math.min(
    root.reactedAt ?? Number.POSITIVE_INFINITY,
    ...signs.filter(({ thread }) => thread === root.id).map(({ at }) => at),
    ...replies.map(({ history }) => history[0].at),
  );
  const channel = bareId(chat.channels[Number(root.channel)]);
  const inChannel = signs.filter((sign) => !sign.thread && sign.channel === channel).map(({ at }) => at);
  return { own, any: Math.min(own, ...inChannel) };
}

const measure = (size: number, setup: Setup, timeoutS = TIMEOUT_S) =>
  withBot({ ...setup, rateLimits: true }, async ({ chat, model, repliesTo, reply, usage }) => {
    // With nobody known yet, the peer would lose its first minute to the limit on users.info.
    for (const [channel, user] of PEOPLE.entries()) await reply(chat.say("Hello", { user, channel }), "OK.");
    await pause(POST_WINDOW_MS);
    model.script(({ prompt }) => ({ text: wordsFor(Number(prompt.match(/(?<=job )\d+/g)?.at(-1))), paceMs: 100 }));
    const before = await usage();
    const began = performance.now();
    const threads = Array.from({ length: size }, (_, job) => ({
      root: chat.say(`job ${job}`, { user: PEOPLE[job % PEOPLE.length], channel: job % chat.channels.length }),
      answer: wordsFor(job).join(""),
      opening: wordsFor(job)[0],
    }));
    const answeredAt = () =>
      threads.map(({ root, answer }) => Math.min(...repliesTo(root).map((each) => shownAt(each, answer))));
    while (!answeredAt().every(Number.isFinite) && performance.now() - began < timeoutS * 1000) await pause(200);
    const times = answeredAt();
    // A doubled answer would come late.
    await pause(3000);
    const { cpuMs, peakMb } = await usage();
    const doubled = threads.filter(
      ({ root, opening }) => repliesTo(root).filter(({ text }) => text.includes(opening)).length > 1,
    );
    const signs = threads.map(({ root }) => firstSigns(chat, root, repliesTo(root)));
    const signS = (kind: "own" | "any") =>
      percentile(
        signs.map((sign, job) => sign[kind] - threads[job].root.history[0].at),
        0.95,
      ) / 1000;
    return {
      signS: signS("any"),
      ownSignS: signS("own"),
      seconds: (Math.max(...times) - began) / 1000,
      limited: chat.calls.filter(({ status }) => status === 429).length,
      spoilt: times.filter((at) => !Number.isFinite(at)).length + doubled.length,
      cpuS: (cpuMs - before.cpuMs) / 1000,
      peakMb,
    };
  });

type Result = Awaited<ReturnType<typeof measure>>;

/** A wait of the peer's, which may have been given up. */
const waited = (seconds: number) => ({ ...peer(Math.min(seconds, PEER_TIMEOUT_S)), atLeast: seconds > PEER_TIMEOUT_S });

function rowsOf(name: string, mostS: number, ours: Result, theirs?: Result, memory?: Row["target"]): Row[] {
  const row = (what: string, key: keyof Result, unit: string, target?: Row["target"]) => ({
    measure: `${name}: ${what}`,
    unit,
    ours: ours[key],
    other: theirs && peer(theirs[key]),
    target,
  });
  return [
    { ...row("all answers visible", "seconds", "s", atMost(mostS)), other: undefined },
    { ...row("first sign of life, p95", "signS", "s", atMost(2)), other: theirs && waited(theirs.signS) },
    row("429s", "limited", "", atMost(0)),
    row("answers missing or doubled", "spoilt", "", atMost(0)),
    row("CPU", "cpuS", "s", theirs && less),
    row("peak memory", "peakMb", "MB", memory),
  ];
}

const measureOthers = async (size: number) => ({
  slack: await measure(size, {}),
  bare: await measure(size, { bot: "bare" }),
  discord: await measure(size, { platform: "discord" }),
});

function compare(size: number, mostS: number, results: Record<"slack" | "bare" | "discord" | "theirs", Result>): Row[] {
  const { slack, bare, discord, theirs } = results;
  const [time, ...rest] = rowsOf(`${size} threads, Slack`, mostS, slack, theirs, size === 200 ? ratio(1) : undefined);
  if (bare.spoilt || bare.limited) throw new Error("The bare script lost an answer or met a 429, so it is no floor.");
  return [
    time,
    // At 200 threads, Slack's own limits take more than a twelfth of the time that the peer is given.
    { ...time, other: waited(theirs.seconds), target: size === 50 ? sooner(12) : undefined },
    { ...time, other: { name: "Bare script", value: bare.seconds }, target: ratio(size === 50 ? 1.1 : 1.2) },
    ...rest,
    ...rowsOf(`${size} threads, Discord`, mostS, discord),
    {
      measure: `${size} threads, Discord: first sign, without typing in the channel, p95`,
      unit: "s",
      ours: discord.ownSignS,
    },
  ];
}

/** The peer spends minutes asleep on Retry-After, so the others run meanwhile, once its answers have streamed. */
export async function crowd(): Promise<Row[]> {
  installPeer();
  const [peer50, peer200, [others50, others200]] = await Promise.all([
    measure(50, { bot: "peer" }, PEER_TIMEOUT_S),
    pause(10_000).then(() => measure(200, { bot: "peer" }, PEER_TIMEOUT_S)),
    pause(25_000).then(async () => [await measureOthers(50), await measureOthers(200)]),
  ]);
  return [...compare(50, 10, { ...others50, theirs: peer50 }), ...compare(200, 30, { ...others200, theirs: peer200 })];
}
