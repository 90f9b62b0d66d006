import { STATUS_CODES } from "node:http";
import { z } from "zod";
import { SetupError } from "../base/errors.ts";
import { unescapeMarkdown } from "../base/markdown.ts";
import { PlatformError } from "../channels/adapter.ts";
import { Refusal } from "../channels/inbound/refusal.ts";
import type { ApiDeps } from "./deps.ts";

export const PROBLEM_TYPE = "application/problem+json";

/** RFC 9457. */
export const ProblemBody = z
  .object({
    type: z.literal("about:blank"),
    title: z.string(),
    status: z.number(),
    detail: z.string().describe("What is wrong and how to mend it, as plain text."),
  })
  .meta({ id: "Problem" });

/** Why a request was turned away. The message is plain text for the caller, and says what to do. */
export class Problem extends Error {
  override name = "Problem";
  constructor(
    readonly status: number,
    detail: string,
    readonly headers: Record<string, string> = {},
  ) {
    super(detail);
  }
}

export const notFound = (what: string) => new Problem(404, `There is no such ${what}, or you may not see it.`);

const tryAgain = (detail: string) => new Problem(503, `${detail} Try again.`, { "retry-after": "5" });

export function requireActive({ isActive }: ApiDeps): void {
  if (!isActive()) throw tryAgain("This gateway is not the active one.");
}

/** Any error as the caller may see it. One that is not the caller's to mend is logged. */
export function problemOf({ log, redactor }: ApiDeps, error: unknown): Problem {
  if (error instanceof Problem) return error;
  if (error instanceof Refusal) {
    const detail = unescapeMarkdown(error.message);
    return error.passing ? new Problem(429, detail, { "retry-after": "60" }) : new Problem(422, detail);
  }
  log.error({ err: error }, "a request to the API failed");
  if (error instanceof PlatformError && error.kind === "refused")
    return new Problem(502, redactor.text(`The chat platform refused. ${error.message}`));
  if (error instanceof SetupError) return new Problem(500, redactor.text(error.message));
  return tryAgain("That did not work, and the bot's log has the error.");
}

export function responseOf({ status, message, headers }: Problem): Response {
  const body = { type: "about:blank", title: STATUS_CODES[status] ?? "Error", status, detail: message };
  return Response.json(body, { status, headers: { ...headers, "content-type": PROBLEM_TYPE } });
}
