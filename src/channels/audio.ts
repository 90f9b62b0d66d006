import type { Target } from "../base/place.ts";

/** All audio at this port is 16-bit mono PCM at this rate, in pieces of any length. */
export const SAMPLE_RATE = 24_000;

/** Where people talk: a Discord voice channel, or one browser's microphone and speakers. */
export interface VoiceRoom {
  /** With the platform's prefix. Where the room is a channel, it is that channel's id. */
  id: string;
  name: string;
  /** The bot can be in one room of a group at a time. On Discord it is the server. */
  group: string;
}

/** What happens in a room. Nothing is reported after `ended` or `leave`. People go by their ids, and bots are left out. */
export interface RoomListener {
  /** Everybody who is there now. Called before `join` resolves, and on each change. */
  present(users: string[]): void;
  /** One person's sound, as it arrives. A platform may send nothing while they are silent. */
  audio(user: string, pcm: Int16Array): void;
  /** All that was given to `play` has been sent. Not called for what `clear` drops. */
  drained(): void;
  /** The bot is out for good: removed, moved, or cut off beyond repair. `why` is a sentence for the thread. */
  ended(why: string): void;
}

/** The bot's place in a room. */
export interface RoomConnection {
  /** Whose sound is wanted: nobody's at first. That of others should not even be decoded. */
  listenTo(users: string[]): void;
  /** Queues sound, which comes faster than it is spoken. The platform sends it at its own pace, and pads a last frame. */
  play(pcm: Int16Array): void;
  /** Falls silent at once. Returns how many milliseconds of what was queued nobody will hear. */
  clear(): number;
  /** Harmless if it has left. Never rejects. */
  leave(): Promise<void>;
}

/** A platform's audio. It only carries sound: who is heard, and when to speak or leave, is decided in `voice/`. */
export interface AudioPort {
  /** The room that a person is in, who gave `/voice` in `near`. */
  roomOf(user: string, near: Target): Promise<VoiceRoom | undefined>;
  /**
   * Resolves once sound can flow. Throws a `SetupError` for a missing package, and a `PlatformError` that names the fix
   * for anything else. It gives up by itself after a time.
   */
  join(room: VoiceRoom, listener: RoomListener): Promise<RoomConnection>;
}
