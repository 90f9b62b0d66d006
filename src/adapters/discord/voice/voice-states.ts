import { z } from "zod";
import { Member } from "../wire.ts";

/** Where one member is, in one server's voice channels. */
export const VoiceState = z.object({
  user_id: z.string(),
  session_id: z.string(),
  channel_id: z.string().nullable(),
  /** Set by a moderator or by the channel, not by the member. */
  mute: z.boolean().optional(),
  deaf: z.boolean().optional(),
  suppress: z.boolean().optional(),
  member: Member.optional(),
});
export type VoiceState = z.infer<typeof VoiceState>;

/** Its voice states come without their members, who are listed beside them. */
const Server = z.object({ voice_states: z.array(VoiceState).default([]), members: z.array(Member).default([]) });

/** Who is in which voice channel. It is kept apart from discord.js's cache, which would also need every member. */
export class VoiceStates {
  readonly #servers = new Map<string, Map<string, VoiceState>>();

  /** Takes a GUILD_CREATE, which replaces all that was known of that server. */
  reset(server: string, data: unknown): void {
    const { voice_states, members } = Server.parse(data);
    this.#servers.delete(server);
    for (const state of voice_states)
      this.update(server, { ...state, member: members.find(({ user }) => user?.id === state.user_id) });
  }

  update(server: string, state: VoiceState): void {
    const states = this.#servers.get(server) ?? new Map<string, VoiceState>();
    this.#servers.set(server, states);
    if (state.channel_id) states.set(state.user_id, state);
    else states.delete(state.user_id);
  }

  channelOf(server: string, user: string): string | undefined {
    return this.#servers.get(server)?.get(user)?.channel_id ?? undefined;
  }

  in(server: string, channel: string): VoiceState[] {
    return [...(this.#servers.get(server)?.values() ?? [])].filter(({ channel_id }) => channel_id === channel);
  }
}
