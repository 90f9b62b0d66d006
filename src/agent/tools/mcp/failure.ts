import { z } from "zod";
import { messageOf } from "../../../base/errors.ts";
import type { Redactor } from "../../../base/redact.ts";
import { oneLine } from "../../../base/text.ts";

const HttpFailure = z.object({ status: z.number() });

export const statusOf = (error: unknown): number | undefined =>
  // The client gives a 403 that names a missing scope as an error of its own, without the status.
  error instanceof Error && "requiredScope" in error ? 403 : HttpFailure.safeParse(error).data?.status;

/** The server turned the request away for its credentials, so it did nothing. */
export const isUnauthorized = (error: unknown): boolean => [401, 403].includes(statusOf(error) ?? 0);

/** One sentence on why a request to a server failed. A server may echo its token, so this redacts before it cuts. */
export function reasonOf(error: unknown, redactor: Redactor): string {
  const cause = error instanceof TypeError && error.cause ? error.cause : error;
  const said = redactor.text(messageOf(cause instanceof AggregateError ? cause.errors[0] : cause));
  const status = statusOf(error);
  return oneLine(status ? `HTTP ${status} ${said.replace("Error POSTing to endpoint: ", "")}` : said, 300);
}
