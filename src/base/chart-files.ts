import { readFile } from "node:fs/promises";
import { createRequire } from "node:module";
import { packagePath } from "./paths.ts";

/** The build puts it there, so that a chart needs no font of the system. */
const FONT = "dist/font/DejaVuSansCondensed.ttf";

/** The two files of the bot's own installation that a chart is drawn with. */
export async function readChartFiles(): Promise<{ font: Uint8Array; wasm: Uint8Array }> {
  const font = await readFile(packagePath(FONT)).catch(() => {
    throw new Error(`No chart can be drawn, since ${FONT} is missing. An operator must run npm run build.`);
  });
  return { font, wasm: await readFile(createRequire(import.meta.url).resolve("@resvg/resvg-wasm/index_bg.wasm")) };
}
