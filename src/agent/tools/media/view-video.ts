import { posix } from "node:path";
import { z } from "zod";
import { messageOf } from "../../../base/errors.ts";
import { megabytes } from "../../../base/units.ts";
import { FfmpegFailed, hasFfmpeg, withFfmpeg } from "../../../media/ffmpeg.ts";
import { Video } from "../../../media/video.ts";
import { Path, readEffect, readFingerprint } from "../files/access.ts";
import { saveOutput } from "../saved.ts";
import { defineTool, type ToolContext, type ToolResult } from "../tool.ts";

export const VIEW_VIDEO = "view_video";

const VIDEO_BYTES = 500 * 2 ** 20;
const COLUMNS = 3;
const FRAMES = 9;
/** The most speech that one call has transcribed. */
const SPEECH_SECONDS = 20 * 60;

const Input = z.object({ path: Path, from: z.number().min(0).optional(), to: z.number().min(0).optional() });

const secondsText = (seconds: number) => `${Number(seconds.toFixed(2))}s`;

function describeFrames(times: number[]): string {
  if (times.length === 1) return `The frame at ${secondsText(times[0] ?? 0)} follows.`;
  const rows = Array.from({ length: times.length / COLUMNS }, (_, row) =>
    times.slice(row * COLUMNS, (row + 1) * COLUMNS),
  );
  const lines = rows.map((row, index) => `Row ${index + 1}: ${row.map(secondsText).join(", ")}`);
  return ["A sheet of frames follows. Their times, from left to right:", ...lines].join("\n");
}

async function view(video: Video, input: z.infer<typeof Input>, context: ToolContext, transcribes: boolean) {
  const { seconds, width, height, hasSound } = video.facts;
  const { path, from = 0 } = input;
  const to = Math.min(input.to ?? seconds, seconds);
  if (from > to) throw new Error(`Give \`from\` no later than \`to\`, and within its ${secondsText(seconds)}.`);
  const times =
    from === to ? [from] : Array.from({ length: FRAMES }, (_, n) => from + ((to - from) * n) / (FRAMES - 1));
  const save = (ending: string, bytes: Buffer, mediaType: string) =>
    saveOutput(context, `${posix.parse(path).name}${ending}`, bytes, { mediaType, maxBytes: bytes.length });
  const image = await save("-frames.jpg", await video.sheet(times, Math.min(COLUMNS, times.length)), "image/jpeg");
  const lines = [`${path} is ${secondsText(seconds)} long, at ${width}×${height}.`, describeFrames(times)];
  const result: ToolResult = { output: "", image };

  // A closer look at what the first look has transcribed is not paid for again.
  const isNewSpeech = (input.from ?? input.to) === undefined || (to > SPEECH_SECONDS && from < to);
  if (!hasSound) lines.push("It has no sound.");
  else if (!transcribes) lines.push("Its sound was not heard, since no transcription model is set.");
  else if (isNewSpeech) {
    const length = Math.min(to - from, SPEECH_SECONDS);
    result.speech = await save("-sound.m4a", await video.sound(from, length), "audio/mp4");
    lines.push(`A transcript from ${secondsText(from)} to ${secondsText(from + length)} follows.`);
  }
  return { ...result, output: lines.join("\n") };
}

export const viewVideoTool = (transcribes: boolean) =>
  defineTool({
    name: VIEW_VIDEO,
    description: "See a video's frames. from and to (seconds) look closer; if equal, at one full frame.",
    needsVision: true,
    unusable: !hasFfmpeg(),
    input: Input,
    effect: readEffect,
    fingerprint: readFingerprint,
    async run(input, context) {
      const { path } = input;
      const { workspace, signal } = context;
      const { bytes } = await workspace.resolve(path);
      if (bytes > VIDEO_BYTES)
        throw new Error(`${path} is ${megabytes(bytes)}, over the limit of ${megabytes(VIDEO_BYTES)}.`);
      return withFfmpeg(signal, async (job) =>
        view(await Video.open(job, workspace.read(path, signal)), input, context, transcribes),
      ).catch((error) => {
        const why = error instanceof FfmpegFailed ? "ffmpeg could not decode it." : messageOf(error);
        throw new Error(`${path} was not seen. ${why}`);
      });
    },
  });
