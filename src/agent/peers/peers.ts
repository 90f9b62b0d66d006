import type { MemberSettings } from "../team.ts";
import { a2aPeer } from "./a2a/peer.ts";
import { acpPeer, type Confinement } from "./acp/peer.ts";
import type { Folders } from "./acp/program.ts";
import type { Peer } from "./peer.ts";

/** The entries of `agents` that work outside the bot. */
export function peersOf(agents: Record<string, MemberSettings>, place: Folders & Confinement): Record<string, Peer> {
  const peers: Record<string, Peer> = {};
  for (const [name, { description, a2a, acp }] of Object.entries(agents)) {
    if (a2a) peers[name] = a2aPeer(name, description, a2a);
    if (acp) peers[name] = acpPeer(name, description, acp, place);
  }
  return peers;
}
