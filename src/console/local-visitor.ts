import type { Context } from "hono";
import type { Guard } from "../adapters/web/guard.ts";
import { IDENTITIES } from "../adapters/web/protocol.ts";
import { Problem } from "../api/problem.ts";
import { ACT_AS } from "./protocol.ts";

/** The link is for the chat, so it changes nothing over the API that it could not change there. */
const AS_IN_CHAT = /^\/v1\/(cards\/[^/]+\/decision|runs\/[^/]+\/stop)$/;

/** The identity that a browser with the local chat's link acts as. It throws a Problem where the chat would refuse. */
export function localVisitor(c: Context, guard: Guard | undefined): string | undefined {
  if (!guard?.hasCookie(c)) return undefined;
  const refusal = guard.refusalOf(c);
  if (refusal) throw new Problem(refusal.status, `${refusal.title} ${refusal.text}`);
  if (c.req.method !== "GET" && !AS_IN_CHAT.test(c.req.path))
    throw new Problem(403, "The local chat's link can only read, decide cards and stop runs. Sign in, or use a token.");
  const id = c.req.header(ACT_AS) ?? IDENTITIES[0].id;
  if (IDENTITIES.some((identity) => identity.id === id)) return id;
  throw new Problem(400, `The local chat has only ${IDENTITIES.map((identity) => identity.id).join(", ")}.`);
}
