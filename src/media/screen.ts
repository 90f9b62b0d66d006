import { FfmpegFailed, fitting, hasFfmpeg, withFfmpeg } from "./ffmpeg.ts";

const LONGEST_SIDE = 3840;

/** Why the bot's machine cannot capture its display, if it cannot. */
export function whyNoScreenshots(): string | undefined {
  if (!process.env.DISPLAY) return "DISPLAY is not set, so the bot has no X11 display.";
  return hasFfmpeg() ? undefined : "ffmpeg is not installed.";
}

/** The whole X11 display, as a PNG. */
export const captureScreen = (signal: AbortSignal): Promise<Buffer> =>
  withFfmpeg(signal, async (job) => {
    const { DISPLAY = "", XAUTHORITY } = process.env;
    const args = ["-f", "x11grab", "-i", DISPLAY, "-vf", fitting(LONGEST_SIDE, LONGEST_SIDE), "-frames:v", "1"];
    await job.run("ffmpeg", [...args, "screen.png"], XAUTHORITY ? { XAUTHORITY } : {}).catch((error) => {
      if (!(error instanceof FfmpegFailed)) throw error;
      throw new Error(
        `The display ${DISPLAY} could not be captured. Check that it is up, and that the bot may use it.`,
      );
    });
    return job.get("screen.png");
  });
