import { z } from "zod";
import { withDeadline } from "../../../base/deadline.ts";
import { megabytes } from "../../../base/units.ts";
import { defineTool } from "../tool.ts";
import { type AddressCheck, checkUrl, isPublicAddress } from "./guard.ts";
import { readableText } from "./readable.ts";

interface Bounds {
  allowed?: AddressCheck;
  maxBytes?: number;
  timeoutMs?: number;
}

export const webFetchTool = ({ allowed = isPublicAddress, maxBytes = 5 * 2 ** 20, timeoutMs = 30_000 }: Bounds = {}) =>
  defineTool({
    name: "web_fetch",
    description: "Fetch a public http(s) URL as readable text.",
    input: z.object({ url: z.string() }),
    effect: ({ url }) => ({ acts: [{ kind: "run", subject: checkUrl(url, allowed).href }] }),
    preview: ({ url }) => ({ title: "Fetch a web page", code: checkUrl(url, allowed).href, language: "" }),
    run: ({ url }, context) =>
      withDeadline(context.signal, timeoutMs, async (signal) => {
        const { download } = await import("./download.ts");
        const page = await download(url, allowed, maxBytes, signal);
        const cut = page.cut ? `; only the first ${megabytes(maxBytes)}` : "";
        const output = `[${page.url}: HTTP ${page.status}${cut}]\n${await readableText(page, signal)}`;
        return { output, failed: page.status >= 400 };
      }),
  });
