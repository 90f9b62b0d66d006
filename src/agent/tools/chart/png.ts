import { readChartFiles } from "../../../base/chart-files.ts";
import { isolated } from "../isolated.ts";

const ZOOM = 1.5;

/** Renders on a thread of its own, so that the bot neither waits for the renderer nor keeps its memory. */
export async function toPng(svg: string, signal: AbortSignal): Promise<Buffer> {
  const base64 = await isolated(
    async (job, load) => {
      const { initWasm, Resvg }: typeof import("@resvg/resvg-wasm") = load("@resvg/resvg-wasm");
      await initWasm(job.wasm);
      const options = { font: { fontBuffers: [job.font] }, fitTo: { mode: "zoom" as const, value: job.zoom } };
      return Buffer.from(new Resvg(job.svg, options).render().asPng()).toString("base64");
    },
    { svg, zoom: ZOOM, ...(await readChartFiles()) },
    signal,
  );
  return Buffer.from(base64, "base64");
}
