import type { Context } from "hono";
import { z } from "zod";
import { parseKeepingNumbers } from "../../base/json.ts";
import { checked, jsonTextOf } from "../body.ts";
import { type Caller, requirePerson } from "../caller.ts";
import { Problem } from "../problem.ts";

/** What a route is, for the server and for the OpenAPI document alike. */
interface Description<Query = unknown, Body = unknown, Result = unknown> {
  /** Its `operationId`. */
  name: string;
  method: "get" | "post" | "put" | "delete";
  /** Below /v1, with `:name` for a parameter. */
  path: string;
  summary: string;
  /** What a token may not do here, in words. */
  peopleOnly?: string;
  query?: z.ZodType<Query>;
  /** The optional headers that it reads, and what each means. */
  headers?: Record<string, string>;
  body?: z.ZodType<Body>;
  /** The body's numbers arrive as the texts that they were written as. */
  keepsNumbers?: boolean;
  /** Default 200. */
  status?: 201 | 202;
  /** The schema of its JSON, or the media types of what it streams. */
  result: z.ZodType<Result> | string[];
  /** When it answers 204 instead. */
  empty?: string;
}

interface Request<Query, Body> {
  caller: Caller;
  /** For an answer that lasts: who the request is from by now. It throws a Problem if that is nobody. */
  identify(): Promise<Caller>;
  /** The path's parameter, if it has one. */
  id: string;
  query: Query;
  body: Body;
  context: Context;
}

export interface Route extends Description {
  serve(context: Context, identify: () => Promise<Caller>): Promise<Response>;
}

async function jsonOf(context: Context, keepsNumbers = false): Promise<unknown> {
  const json = await jsonTextOf(context);
  try {
    // Only a plain parse notices a malformed number.
    const parsed: unknown = JSON.parse(json);
    return keepsNumbers ? parseKeepingNumbers(json) : parsed;
  } catch {
    throw new Problem(400, "The body is not valid JSON.");
  }
}

/** A route that checks what it is sent, and answers with no more than its schema names. */
export function route<Query = undefined, Body = undefined, Result = never>(
  description: Description<Query, Body, Result>,
  handle: (request: Request<Query, Body>) => Promise<NoInfer<Result> | Response>,
): Route {
  const { peopleOnly, keepsNumbers, status = 200, result } = description;
  const absent = z.custom<never>();
  return {
    ...description,
    async serve(context, identify) {
      const caller = await identify();
      if (peopleOnly) requirePerson(caller, peopleOnly);
      const query = checked("query", description.query ?? absent, description.query && context.req.query());
      const body = checked(
        "body",
        description.body ?? absent,
        description.body && (await jsonOf(context, keepsNumbers)),
      );
      const answer = await handle({ caller, identify, id: context.req.param("id") ?? "", query, body, context });
      return answer instanceof Response || Array.isArray(result)
        ? (answer as Response)
        : context.json(result.parse(answer) as object, status);
    },
  };
}
