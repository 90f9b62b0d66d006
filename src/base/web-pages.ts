import { createHash } from "node:crypto";
import { readFile } from "node:fs/promises";
import type { Context } from "hono";
import { html } from "hono/html";
import type { ContentfulStatusCode } from "hono/utils/http-status";
import { getMimeType } from "hono/utils/mime";
import { packagePath } from "./paths.ts";

const PAGE_HEADERS = {
  "content-security-policy":
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; font-src 'self'; " +
    "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'",
  "cross-origin-opener-policy": "same-origin",
  "cross-origin-resource-policy": "same-origin",
  "referrer-policy": "same-origin",
  "x-content-type-options": "nosniff",
  "cache-control": "no-store",
};

const PLAIN_STYLE =
  ":root{color-scheme:light dark;font:17px/1.6 system-ui,sans-serif}" +
  "body{max-width:32rem;margin:22vh auto 0;padding:0 1.5rem}h1{font-size:1.5rem;line-height:1.25}";

/** A page may then load only its own files, cannot parse text as HTML, and cannot be framed. */
export function setPageHeaders(c: Context): void {
  for (const [name, value] of Object.entries(PAGE_HEADERS)) c.header(name, value);
}

/** A file of a page that was built into this folder of dist/. */
export async function builtFile(c: Context, folder: string, path: string): Promise<Response> {
  const content = await readFile(packagePath(`dist/${folder}/${path}`)).catch(() => undefined);
  if (!content) return c.text("This part of the page is missing. Reload; in a checkout, run: npm run build", 404);
  // Their names hold a hash of their content.
  if (path.startsWith("assets/")) c.header("cache-control", "private, max-age=31536000, immutable");
  return c.body(content, 200, { "content-type": getMimeType(path) ?? "application/octet-stream" });
}

export interface PlainPage {
  status: ContentfulStatusCode;
  title: string;
  text: string;
  link?: { href: string; label: string };
}

/** A page that needs no other file, for somebody who is not let in. */
export function plainPage(c: Context, { status, title, text, link }: PlainPage): Response | Promise<Response> {
  const style = createHash("sha256").update(PLAIN_STYLE).digest("base64");
  c.header("content-security-policy", `default-src 'none'; style-src 'sha256-${style}'; frame-ancestors 'none'`);
  return c.html(
    html`<!doctype html><html lang="en"><meta name="viewport" content="width=device-width, initial-scale=1">
      <title>Threadhand</title><style>${PLAIN_STYLE}</style><main><h1>${title}</h1><p>${text}</p>
      ${link && html`<p><a href="${link.href}">${link.label}</a></p>`}</main></html>`,
    status,
  );
}
