import { formatOf, isText } from "../../../workspace/format.ts";
import { pdfText } from "../files/pdf.ts";
import { isolated } from "../isolated.ts";
import type { Download } from "./download.ts";

interface PageNode {
  nodeType: number;
  nodeName: string;
  textContent: string;
  childNodes: PageNode[];
  getAttribute(name: string): string | null;
}

async function htmlToText(
  { html, url, whole }: { html: string; url: string; whole: boolean },
  load: NodeJS.Require,
): Promise<string> {
  const { parseHTML }: typeof import("linkedom") = load("linkedom");
  const { Readability, isProbablyReaderable }: typeof import("@mozilla/readability") = load("@mozilla/readability");
  // The parser does not supply the tags that HTML lets a page leave out.
  const withBody = /<body[\s>]/i.test(html) ? html : `<body>${html}</body>`;
  const page = withBody === html && /<html[\s>]/i.test(html) ? html : `<html>${withBody}</html>`;
  const { document } = parseHTML(page);
  const title = document.querySelector("title")?.textContent.trim();
  // A status page or an index is no article, and picking one out of it would drop what matters.
  const article = !whole && isProbablyReaderable(document) ? new Readability(document).parse()?.content : undefined;
  const ahead: (PageNode | string)[] = [
    parseHTML(article ? `<html><body>${article}</body></html>` : page).document.body,
  ];
  const out: string[] = title ? [`# ${title}\n\n`] : [];
  for (let node = ahead.pop(); node !== undefined; node = ahead.pop()) {
    if (typeof node === "string") out.push(node);
    else if (node.nodeType === 3) out.push(node.textContent.replace(/\s+/g, " "));
    else if (node.nodeType === 1) {
      const tag = node.nodeName.toLowerCase();
      if (/^(script|style|noscript|template|svg|title|iframe)$/.test(tag)) continue;
      if (tag === "pre") {
        out.push(`\n\`\`\`\n${node.textContent.replace(/\n$/, "")}\n\`\`\`\n`);
        continue;
      }
      const href = tag === "a" ? node.getAttribute("href") : null;
      const link = href && !href.startsWith("#") && URL.canParse(href, url) ? new URL(href, url).href : "";
      let around = ["", ""];
      if (link.startsWith("http")) around = ["[", `](${link})`];
      else if (/^h[1-6]$/.test(tag)) around = [`\n\n${"#".repeat(Number(tag[1]))} `, "\n\n"];
      else if (/^(p|ul|ol|dl|table|blockquote)$/.test(tag)) around = ["\n\n", "\n\n"];
      else if (/^(div|section|article|main|header|footer|nav|br|tr|dt|dd)$/.test(tag)) around = ["\n", ""];
      else if (tag === "li") around = ["\n- ", ""];
      else if (tag === "td" || tag === "th") around = ["", " | "];
      out.push(around[0] ?? "");
      ahead.push(around[1] ?? "");
      for (const child of [...node.childNodes].reverse()) ahead.push(child);
    }
  }
  const lines = out.join("").split("\n");
  return lines
    .map((line) => line.trimEnd())
    .join("\n")
    .replace(/\n{3,}/g, "\n\n")
    .trim();
}

function decoderFor(declared: string | undefined, guessed: string) {
  try {
    return new TextDecoder(declared ?? guessed);
  } catch {
    return new TextDecoder(guessed);
  }
}

/**
 * The text that a person would read: a page without its scripts and menus, a PDF's words, or the body as it is. With
 * `whole`, no article is picked out of a page.
 */
export async function readableText(
  { url, contentType, body }: Download,
  signal: AbortSignal,
  { whole = false } = {},
): Promise<string> {
  const format = formatOf(body);
  if (format === "pdf") return pdfText(body, signal);
  if (!isText(format)) throw new Error(`${url} is not text (${contentType || "no content type"}).`);
  const start = body.toString("latin1", 0, 2048);
  const isHtml = contentType ? /html/i.test(contentType) : /^\s*<(!doctype html|html)/i.test(start);
  const declared = /charset=["']?([\w-]+)/i.exec(isHtml ? `${contentType} ${start}` : contentType)?.[1];
  const text = decoderFor(declared, format).decode(body, { stream: true });
  return isHtml ? isolated(htmlToText, { html: text, url, whole }, signal) : text;
}
