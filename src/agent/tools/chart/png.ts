import { readFile } from "node:fs/promises";
import { packagePath } from "../../../base/paths.ts";
import { isolated } from "../isolated.ts";

/** The build puts it there, so that a chart needs no font of the system. */
const FONT = "dist/font/DejaVuSansCondensed.ttf";
const ZOOM = 1.5;

/** Renders on a thread of its own, so that the bot neither waits for the renderer nor keeps its memory. */
export async function toPng(svg: string, signal: AbortSignal): Promise<Buffer> {
  const font = await readFile(packagePath(FONT)).catch(() => {
    throw new Error(`No chart can be drawn, since ${FONT} is missing. An operator must run npm run build.`);
  });
  const base64 = await isolated(
    async (job, load) => {
      const { readFileSync } = load("node:fs");
      const { initWasm, Resvg }: typeof import("@resvg/resvg-wasm") = load("@resvg/resvg-wasm");
      await initWasm(readFileSync(load.resolve("@resvg/resvg-wasm/index_bg.wasm")));
      const font = { fontBuffers: [job.font] };
      const image = new Resvg(job.svg, { font, fitTo: { mode: "zoom", value: job.zoom } }).render();
      return Buffer.from(image.asPng()).toString("base64");
    },
    { svg, font, zoom: ZOOM },
    signal,
  );
  return Buffer.from(base64, "base64");
}
