import { accessSync, constants, createWriteStream } from "node:fs";
import { mkdtemp, readFile, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { delimiter, join } from "node:path";
import { text } from "node:stream/consumers";
import { pipeline } from "node:stream/promises";
import { KeyedMutex } from "../base/async.ts";
import { untilAborted } from "../base/deadline.ts";
import { oneLine } from "../base/text.ts";
import { formatDuration } from "../base/units.ts";
import { baseEnvironment } from "../workspace/local/process/environment.ts";
import { runProcess } from "../workspace/local/process/run.ts";

const TIMEOUT_MS = 120_000;
const LONGEST_OUTPUT = 2 ** 20;
/** A larger picture is not decoded, since a small file can claim any size. */
const MOST_PIXELS = 120_000_000;

function isProgram(path: string): boolean {
  try {
    accessSync(path, constants.X_OK);
    return true;
  } catch {
    return false;
  }
}

export const hasFfmpeg = (): boolean =>
  ["ffmpeg", "ffprobe"].every((name) =>
    baseEnvironment()
      .PATH?.split(delimiter)
      .some((folder) => isProgram(join(folder, name))),
  );

/** The options that open a file only as one of these formats. ffmpeg goes by content, and a playlist names other files. */
export const inputAs = (formats: string[], file: string): string[] => [
  ...["-protocol_whitelist", "file", "-format_whitelist", formats.join(",")],
  ...["-max_pixels", `${MOST_PIXELS}`, "-threads", "2", "-i", file],
];

/** A private folder in which ffmpeg works on copies, wherever the workspace is. */
export class FfmpegJob {
  readonly #deadline = Date.now() + TIMEOUT_MS;

  constructor(
    private readonly folder: string,
    private readonly signal: AbortSignal,
  ) {}

  put(name: string, content: AsyncIterable<Uint8Array> | Uint8Array[]): Promise<void> {
    return pipeline(content, createWriteStream(join(this.folder, name)), { signal: this.signal });
  }

  get(name: string): Promise<Buffer> {
    return readFile(join(this.folder, name));
  }

  /** Gives what the program printed. */
  async run(program: "ffmpeg" | "ffprobe", args: string[], env?: Record<string, string>): Promise<string> {
    const { exitCode, output, ended } = await runProcess([program, "-v", "fatal", ...args], this.folder, {
      env,
      timeoutMs: Math.max(1, this.#deadline - Date.now()),
      maxBytes: LONGEST_OUTPUT,
      signal: this.signal,
      capture: text,
    });
    if (ended === "timeout") throw new Error(`ffmpeg took more than ${formatDuration(TIMEOUT_MS)}.`);
    this.signal.throwIfAborted();
    if (exitCode !== 0) throw new FfmpegFailed(oneLine(output, 200));
    return output;
  }
}

/** ffmpeg could not read or write what it was given. */
export class FfmpegFailed extends Error {}

const jobs = new KeyedMutex();

/** Jobs run one at a time, so that many videos at once do not starve the bot. */
export function withFfmpeg<T>(signal: AbortSignal, work: (job: FfmpegJob) => Promise<T>): Promise<T> {
  const done = jobs.run(async () => {
    signal.throwIfAborted();
    const folder = await mkdtemp(join(tmpdir(), "threadhand-media-"));
    try {
      return await work(new FfmpegJob(folder, signal));
    } finally {
      await rm(folder, { recursive: true, force: true });
    }
  });
  return untilAborted(done, signal);
}

/** A filter that shrinks a picture to fit a box, and never enlarges it. */
export const fitting = (width: number, height: number): string =>
  `scale='min(iw,${width})':'min(ih,${height})':force_original_aspect_ratio=decrease`;

export const AS_JPEG = ["-frames:v", "1", "-pix_fmt", "yuvj420p", "-q:v", "3"];
