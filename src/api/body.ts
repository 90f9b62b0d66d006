import type { Context } from "hono";
import type { z } from "zod";
import { bodyOf } from "../base/http-request.ts";
import { explainIssues, mistakesError } from "../base/issues.ts";
import { Problem } from "./problem.ts";

const LONGEST_BODY_KB = 1024;

/** The text of a body that says it is JSON. */
export async function jsonTextOf(context: Context): Promise<string> {
  const bytes = await bodyOf(context, LONGEST_BODY_KB * 1024);
  if (!bytes) throw new Problem(413, `The body is over the limit of ${LONGEST_BODY_KB} KB.`);
  // A form on another site cannot send this type.
  if (!/^application\/json\s*(;|$)/i.test(context.req.header("content-type") ?? ""))
    throw new Problem(415, "Send JSON, with `Content-Type: application/json`.");
  return bytes.toString();
}

/** Throws a Problem that lists the mistakes of the part of a request that `name` names. */
export function checked<T>(name: string, schema: z.ZodType<T>, given: unknown): T {
  const { success, data, error } = schema.safeParse(given, { reportInput: true });
  if (success) return data;
  const { message } = mistakesError(name, explainIssues(error.issues, schema).slice(0, 10));
  // The explanations are worded for YAML.
  throw new Problem(400, message.replace(/indented `\w+: value` lines/g, "a JSON object"));
}
