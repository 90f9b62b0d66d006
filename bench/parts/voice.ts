import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { pino } from "pino";
import { loadOpus } from "../../src/adapters/opus/codec.ts";
import { FRAME_MS, Playback } from "../../src/adapters/opus/playback.ts";
import { startApp } from "../../src/app/start.ts";
import { pause } from "../../src/base/async.ts";
import type { Adapter, Listener } from "../../src/channels/adapter.ts";
import { type RoomListener, SAMPLE_RATE } from "../../src/channels/audio.ts";
import { loadSettings } from "../../src/settings/load.ts";
import { LoopbackProvider } from "../../test/support/realtime/provider.ts";
import { loudness, speech } from "../../test/support/speech.ts";
import { percentile, repeat, scaled } from "../measure.ts";
import { atMost, type Row } from "../table.ts";

const FRAME = (SAMPLE_RATE * FRAME_MS) / 1000;
const LOUD = 500;
const USER = "bench:ana";

async function until(check: () => unknown, what: string): Promise<void> {
  for (const deadline = performance.now() + 30_000; !check(); await pause(1))
    if (performance.now() > deadline) throw new Error(`Still waiting for ${what}.`);
}

/** A platform that is only the Opus coding and pacing that Discord and the local chat share, with no network. */
async function opusRoom() {
  const opus = await loadOpus();
  const [decodeInBot, decodeInEar, encodeInMouth] = [opus.decoder(), opus.decoder(), opus.encoder()];
  /** When each packet of the bot's that has sound in it went out. */
  const sounds: number[] = [];
  let room: RoomListener;
  let chat: Listener;
  let posts = 0;
  const adapter: Adapter = {
    platform: "bench",
    limits: { text: 4000 },
    start: async (listener) => {
      chat = listener;
    },
    person: async (id) => ({ id, name: "ana", member: true, admin: false }),
    post: async () => String(++posts),
    edit: async () => {},
    stop: async () => {},
    audio: {
      roomOf: async () => ({ id: "bench:room", name: "Bridge", group: "bench" }),
      async join(_, listener) {
        room = listener;
        const playback = new Playback(opus, {
          ready: () => true,
          send: (packet) => void (loudness(decodeInEar(packet)) > LOUD && sounds.push(performance.now())),
          drained: listener.drained,
        });
        listener.present([USER]);
        return {
          listenTo() {},
          play: (pcm) => playback.play(pcm),
          clear: () => playback.clear(),
          leave: async () => playback.close(),
        };
      },
    },
  };
  return {
    adapter,
    sounds,
    join: () =>
      chat.receive({
        type: "command",
        id: "1",
        user: USER,
        name: "voice",
        args: "",
        direct: false,
        channel: "bench:1",
      }),
    /** Speaks at a person's pace. Gives when the first loud packet came in. */
    async say(text: string): Promise<number> {
      const pcm = speech(text);
      const frames = Array.from({ length: Math.floor(pcm.length / FRAME) }, (_, at) =>
        pcm.slice(at * FRAME, (at + 1) * FRAME),
      );
      const packets = frames.slice(frames.findIndex((frame) => loudness(frame) > LOUD)).map(encodeInMouth);
      const began = performance.now();
      for (const [at, packet] of packets.entries()) {
        if (at) await pause(began + at * FRAME_MS - performance.now());
        room.audio(USER, decodeInBot(packet));
      }
      return began;
    },
  };
}

/** The whole bot, its store and the provider's real socket are in this process, so their work counts as delay too. */
export async function voice(): Promise<Row[]> {
  const folder = mkdtempSync(join(tmpdir(), "threadhand-bench-"));
  const config = join(folder, "threadhand.yaml");
  const [live, { adapter, sounds, join: joinRoom, say }] = await Promise.all([LoopbackProvider.start(), opusRoom()]);
  const models = { main: { provider: "demo" }, live: live.settings };
  writeFileSync(config, JSON.stringify({ http: { port: 0 }, models, defaults: { voice: "live" } }));
  const app = await startApp(await loadSettings({ config, env: {} }), {
    log: pino({ level: "silent" }),
    adapters: [adapter],
  });
  try {
    // A steady sound, so that any silence in it is the bot's doing.
    const audio = Int16Array.from({ length: 10 * SAMPLE_RATE }, (_, at) => 8000 * Math.sin(at / 8));
    const [answered, arrived]: number[][] = [[], []];
    live.reply = () => {
      answered.push(performance.now());
      return { say: "A long answer.", audio };
    };
    live.onAudio = (samples) => void (loudness(samples) > LOUD && arrived.push(performance.now()));
    await joinRoom();
    await until(() => sounds.length, "the greeting");
    const trials = await repeat(scaled(20), async () => {
      await pause(300);
      live.willHear("What about the database?");
      const [answers, frames] = [answered.length, arrived.length];
      const began = await say("What about the database");
      await until(() => sounds.at(-1) > answered[answers], "an answer");
      return [
        arrived[frames] - began,
        sounds.find((at) => at > answered[answers]) - answered[answers],
        sounds.findLast((at) => at < answered[answers]) + FRAME_MS - began,
      ];
    });
    const row = (column: number, measure: string, most: number): Row => {
      const times = trials.map((trial) => trial[column]);
      return { measure: `Voice: ${measure}, p95`, unit: "ms", ours: percentile(times, 0.95), target: atMost(most) };
    };
    return [
      row(0, "a person's packet to the provider", 100),
      row(1, "the provider's answer to the first packet", 100),
      row(2, "speaking over the bot to the end of its sound", 200),
    ];
  } finally {
    await app.stop(0);
    await live.close();
    rmSync(folder, { recursive: true, force: true });
  }
}
