import { z } from "zod";
import { withDeadline } from "../../../base/deadline.ts";
import { megabytes } from "../../../base/units.ts";
import { isListed, urlPatternsOf } from "../../permissions/inspect/urls.ts";
import { defineTool } from "../tool.ts";
import { type AddressCheck, checkUrl, isPublicAddress } from "./guard.ts";
import { isListableAddress } from "./listed.ts";
import { readableText } from "./readable.ts";

interface Bounds {
  allowed?: AddressCheck;
  /** The channel's presets, whose `http` entries list URLs. */
  inspect?: string[];
  maxBytes?: number;
  timeoutMs?: number;
}

export const webFetchTool = ({
  allowed = isPublicAddress,
  inspect = [],
  maxBytes = 5 * 2 ** 20,
  timeoutMs = 30_000,
}: Bounds = {}) => {
  const patterns = urlPatternsOf(inspect);
  const lists = (url: string) => URL.canParse(url) && isListed(patterns, new URL(url).href);
  const guardOf = (url: string) => (lists(url) ? isListableAddress : allowed);
  const hrefOf = (url: string) => checkUrl(url, guardOf(url)).href;
  return defineTool({
    name: "web_fetch",
    description: `Fetch a public${patterns.length > 0 ? " or listed" : ""} http(s) URL as readable text.`,
    input: z.object({ url: z.string() }),
    mildest: patterns.length > 0 ? "read" : "run",
    effect: ({ url }) => ({
      acts: [{ subject: hrefOf(url), ...(lists(url) ? { kind: "read", preset: "http" } : { kind: "run" }) }],
    }),
    preview: ({ url }) => ({ title: "Fetch a web page", code: hrefOf(url), language: "" }),
    run: ({ url }, context) =>
      withDeadline(context.signal, timeoutMs, async (signal) => {
        const { download } = await import("./download.ts");
        const page = await download(url, guardOf(url), maxBytes, signal, lists(url) ? lists : undefined);
        const cut = page.cut ? `; only the first ${megabytes(maxBytes)}` : "";
        const output = `[${page.url}: HTTP ${page.status}${cut}]\n${await readableText(page, signal)}`;
        return { output, failed: page.status >= 400 };
      }),
  });
};
