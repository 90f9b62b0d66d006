import { z } from "zod";
import { AS_JPEG, FfmpegFailed, type FfmpegJob, fitting, inputAs } from "./ffmpeg.ts";

const FORMATS = ["mov", "matroska", "avi", "mpeg", "mpegts", "gif"];
const FILE = "video";
const INPUT = inputAs(FORMATS, FILE);
/** Models scale a larger picture down to about this many pixels a side. */
const SHEET_PIXELS = 1800;
const GAP = 6;

const Probe = z.object({
  streams: z.array(
    z.object({ codec_type: z.string().optional(), width: z.number().optional(), height: z.number().optional() }),
  ),
  format: z.object({ duration: z.coerce.number().optional().catch(undefined) }),
});

/** A video that ffmpeg has a copy of. Times are in seconds. */
export class Video {
  private constructor(
    private readonly job: FfmpegJob,
    readonly facts: { seconds: number; width: number; height: number; hasSound: boolean },
  ) {}

  static async open(job: FfmpegJob, content: AsyncIterable<Uint8Array>): Promise<Video> {
    await job.put(FILE, content);
    const entries = "format=duration:stream=codec_type,width,height";
    const printed = await job.run("ffprobe", [...INPUT, "-show_entries", entries, "-of", "json"]).catch((error) => {
      if (!(error instanceof FfmpegFailed)) throw error;
      throw new Error("It is damaged, or not an MP4, MOV, WebM, MKV, AVI, MPEG or GIF video.");
    });
    const { streams, format } = Probe.parse(JSON.parse(printed));
    const { width, height } = streams.find(({ codec_type }) => codec_type === "video") ?? {};
    if (!width || !height) throw new Error("It has no picture that can be read.");
    const seconds = format.duration || (await measure(job));
    const hasSound = streams.some(({ codec_type }) => codec_type === "audio");
    return new Video(job, { seconds, width, height, hasSound });
  }

  /** One JPEG of what is on screen at each of these times, in rows of `columns`. */
  async sheet(times: number[], columns: number): Promise<Buffer> {
    const side = Math.floor(SHEET_PIXELS / columns);
    // A screen recording has no frame while nothing moves, so the last one before each time is held.
    const filter = `tpad=stop=-1:stop_mode=clone,fps=100:start_time=0,${fitting(side, side)}`;
    for (const [index, time] of times.entries()) {
      const seek = ["-noaccurate_seek", "-ss", time.toFixed(3)];
      await this.job.run("ffmpeg", [...seek, ...INPUT, "-an", "-vf", filter, "-frames:v", "1", `${index}.bmp`]);
    }
    const tile = `tile=${columns}x${Math.ceil(times.length / columns)}:padding=${GAP}:color=gray`;
    await this.job.run("ffmpeg", ["-i", "%d.bmp", "-vf", tile, ...AS_JPEG, "sheet.jpg"]);
    return this.job.get("sheet.jpg");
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
