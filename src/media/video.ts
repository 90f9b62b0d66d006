import { z } from "zod";
import { AS_JPEG, FfmpegFailed, type FfmpegJob, fitting, inputAs } from "./ffmpeg.ts";

/** These have no index, so a seek in them lands after the key frame that it needs. */
const UNINDEXED = ["mpeg", "mpegts"];
const FORMATS = ["mov", "matroska", "avi", "gif", ...UNINDEXED];
const FILE = "video";
const INPUT = inputAs(FORMATS, FILE);
/** Models scale a larger picture down to about this many pixels a side. */
const SHEET_PIXELS = 1800;
const GAP = 6;

const Probe = z.object({
  streams: z.array(
    z.object({ codec_type: z.string().optional(), width: z.number().optional(), height: z.number().optional() }),
  ),
  format: z.object({ format_name: z.string(), duration: z.coerce.number().optional().catch(undefined) }),
});

/** A video that ffmpeg has a copy of. Times are in seconds. */
export class Video {
  private constructor(
    private readonly job: FfmpegJob,
    private readonly canSeek: boolean,
    readonly facts: { seconds: number; width: number; height: number; hasSound: boolean },
  ) {}

  static async open(job: FfmpegJob, content: AsyncIterable<Uint8Array>): Promise<Video> {
    await job.put(FILE, content);
    const entries = "format=format_name,duration:stream=codec_type,width,height";
    const printed = await job.run("ffprobe", [...INPUT, "-show_entries", entries, "-of", "json"]).catch((error) => {
      if (!(error instanceof FfmpegFailed)) throw error;
      throw new Error("It is damaged, or not an MP4, MOV, WebM, MKV, AVI, MPEG or GIF video.");
    });
    const { streams, format } = Probe.parse(JSON.parse(printed));
    const { width, height } = streams.find(({ codec_type }) => codec_type === "video") ?? {};
    if (!width || !height) throw new Error("It has no picture that can be read.");
    const seconds = format.duration || (await measure(job));
    const hasSound = streams.some(({ codec_type }) => codec_type === "audio");
    return new Video(job, !UNINDEXED.includes(format.format_name), { seconds, width, height, hasSound });
  }

  /** One JPEG of what is on screen at each of these times, in rows of `columns`. */
  async sheet(times: number[], columns: number): Promise<Buffer> {
    const frames = [];
    for (const [index, time] of times.entries())
      frames.push(await this.#frame(time, Math.floor(SHEET_PIXELS / columns), `${index}.bmp`));
    // A recorded window can change its size, and `tile` starts again when its input does.
    const cell = `${Math.max(...frames.map(({ width }) => width))}:${Math.max(...frames.map(({ height }) => height))}`;
    const graph = [
      ...frames.map((_, index) => `[${index}]pad=${cell}:color=gray,setsar=1[cell${index}];`),
      ...frames.map((_, index) => `[cell${index}]`),
      `concat=${frames.length},tile=${columns}x${Math.ceil(frames.length / columns)}:padding=${GAP}:color=gray`,
    ];
    const inputs = frames.flatMap(({ file }) => ["-i", file]);
    await this.job.run("ffmpeg", [...inputs, "-filter_complex", graph.join(""), ...AS_JPEG, "sheet.jpg"]);
    return this.job.get("sheet.jpg");
  }

  async #frame(time: number, side: number, file: string) {
    const seek = this.canSeek ? ["-noaccurate_seek", "-ss", time.toFixed(3)] : [];
    const start = this.canSeek ? 0 : time.toFixed(3);
    // A screen recording has no frame while nothing moves, so the last one before each time is held.
    const filter = `tpad=stop=-1:stop_mode=clone,fps=100:start_time=${start},${fitting(side, side)}`;
    await this.job.run("ffmpeg", [
      ...seek,
      ...INPUT,
      "-an",
      "-vf",
      filter,
      "-frames:v",
      "1",
      "-pix_fmt",
      "bgr24",
      file,
    ]);
    const bitmap = await this.job.get(file).catch(() => {
      throw new Error(`It has no frame at ${time.toFixed(2)}s, so it may be cut short. Try an earlier \`to\`.`);
    });
    return { file, width: bitmap.readInt32LE(18), height: bitmap.readInt32LE(22) };
  }

  /** The sound of a span as M4A, which every build of ffmpeg writes and every transcription service takes. */
  async sound(from: number, seconds: number): Promise<Buffer> {
    const span = ["-ss", `${from}`, "-t", `${seconds}`];
    await this.job.run("ffmpeg", [...span, ...INPUT, "-vn", "-ac", "1", "-ar", "16000", "-b:a", "32k", "sound.m4a"]);
    return this.job.get("sound.m4a");
  }
}

/** A browser's recording does not state its length, so its packets are read through. */
async function measure(job: FfmpegJob): Promise<number> {
  const printed = await job.run("ffmpeg", ["-progress", "pipe:1", ...INPUT, "-c", "copy", "-f", "null", "-"]);
  return Number([...printed.matchAll(/^out_time_us=(\d+)$/gm)].at(-1)?.[1] ?? 0) / 1e6;
}
