import type { MemberSettings } from "../team.ts";
import { a2aPeer } from "./a2a/peer.ts";
import type { Peer } from "./peer.ts";

/** The entries of `agents` that work outside the bot. */
export function peersOf(agents: Record<string, MemberSettings>): Record<string, Peer> {
  const peers: Record<string, Peer> = {};
  for (const [name, { description, a2a }] of Object.entries(agents)) {
    if (a2a) peers[name] = a2aPeer(name, description, a2a);
  }
  return peers;
}
