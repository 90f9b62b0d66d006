import type { Actor } from "../agent/log/inputs.ts";
import type { CompleteAdapter } from "../channels/complete-adapter.ts";
import { type Access, actorOf } from "../channels/inbound/access.ts";
import type { Header } from "../store/directory.ts";

/** "unknown": the look-up failed, so the person is not heard until one succeeds. */
export interface Attendee {
  actor: Actor;
  status: "heard" | "refused" | "unknown";
  seesThread: boolean;
}

/**
 * Whether a person in the room is heard. Whoever types in a thread can see it, but somebody in a voice channel need not,
 * so that is checked too.
 */
export async function attendeeOf(
  user: string,
  { adapter, access, header, host }: { adapter: CompleteAdapter; access: Access; header: Header; host: string },
): Promise<Attendee> {
  const { channel, thread, direct = false } = header;
  const canSee = async () =>
    direct
      ? user === host
      : ((await adapter.canSee?.(user, header.private ? { channel, thread } : { channel })) ?? user === host);
  try {
    const person = await adapter.person(user, channel, true);
    const [mayAsk, seesThread] = await Promise.all([access.mayAsk(person, direct), canSee()]);
    return { actor: actorOf(person), status: mayAsk && seesThread ? "heard" : "refused", seesThread };
  } catch {
    return { actor: { id: user, name: user }, status: "unknown", seesThread: false };
  }
}
