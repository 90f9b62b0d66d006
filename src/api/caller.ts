import type { Context } from "hono";
import type { Actor } from "../agent/log/inputs.ts";
import { bearerOf, isSameSecret } from "../base/http-request.ts";
import type { ApiDeps } from "./deps.ts";
import { Problem, requireActive } from "./problem.ts";
import { tokenActor } from "./settings.ts";

export interface TokenCaller extends Actor {
  kind: "token";
  channels: string[];
}

/** Somebody who has signed in. `id` is who they are in chat, and all their rights are that identity's. */
export interface PersonCaller {
  kind: "person";
  id: string;
}

export type Caller = TokenCaller | PersonCaller;

/**
 * Tells who a request without a bearer token is from, or gives undefined. A browser sends cookies by itself, so it must
 * throw a Problem for a request on behalf of another site.
 */
export type SignedIn = (context: Context) => Promise<PersonCaller | undefined>;

/** Throws a Problem unless the request is from a token of the config or from a person who is signed in. */
export async function callerOf(deps: ApiDeps, context: Context, signedIn?: SignedIn): Promise<Caller> {
  const given = bearerOf(context.req.raw);
  const person = given === undefined ? await signedIn?.(context) : undefined;
  if (person) {
    // What a person may see and do is looked up on the platform.
    requireActive(deps);
    return person;
  }
  for (const [name, { token, channels }] of Object.entries(deps.config().api?.tokens ?? {})) {
    if (isSameSecret(given, token)) return { kind: "token", ...tokenActor(name), channels };
  }
  const detail = `Send a token of \`api.tokens\` as \`Authorization: Bearer TOKEN\`${signedIn ? ", or sign in" : ""}.`;
  throw new Problem(401, detail, { "www-authenticate": "Bearer" });
}

export function requirePerson(caller: Caller, deed: string): PersonCaller {
  if (caller.kind === "person") return caller;
  throw new Problem(403, `A token cannot ${deed}. That takes a person who has signed in.`);
}
