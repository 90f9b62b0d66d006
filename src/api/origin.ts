import type { Context } from "hono";
import { Problem } from "./problem.ts";

/** Where browsers and other agents reach the bot: `api.url`, or else what the request and a proxy in front say. */
export function originOf({ req }: Context, url: string | undefined): string {
  const forwarded = (name: string) => req.header(`x-forwarded-${name}`)?.split(",")[0]?.trim();
  const scheme = forwarded("proto") === "https" ? "https" : "http";
  const origin = URL.parse(url ?? `${scheme}://${forwarded("host") ?? req.header("host")}`)?.origin;
  if (!origin) throw new Problem(400, "The request names no host. Set `api.url` to the bot's address.");
  return origin;
}
