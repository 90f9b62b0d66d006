import type { AudioPort, RoomConnection, RoomListener } from "../../src/channels/audio.ts";

const FRAME = 480;

/** An audio port with one room and no wire. Sound passes at once, unless `stopsAtMs` holds the bot's speech open. */
export class MemoryRoom implements AudioPort {
  /** What `join` throws. */
  refusal?: Error;
  /** People hear only so much of an answer, and the rest stays queued. */
  stopsAtMs?: number;
  isJoined = false;
  listensTo: string[] = [];
  playedMs = 0;
  queuedMs = 0;
  listener?: RoomListener;

  constructor(private users: string[]) {}

  async roomOf(user: string) {
    return this.users.includes(user) ? { id: "discord:900", name: "Bridge", group: "server" } : undefined;
  }

  async join(_room: unknown, listener: RoomListener): Promise<RoomConnection> {
    if (this.refusal) throw this.refusal;
    [this.listener, this.isJoined] = [listener, true];
    listener.present(this.users);
    return {
      listenTo: (users) => {
        this.listensTo = users;
      },
      play: (pcm) => {
        this.playedMs += pcm.length / 24;
        this.queuedMs += pcm.length / 24;
        if (this.stopsAtMs === undefined) setImmediate(() => this.#drain());
      },
      clear: () => {
        const unheard = Math.max(0, this.queuedMs - (this.stopsAtMs ?? 0));
        this.queuedMs = 0;
        return unheard;
      },
      leave: async () => {
        [this.listener, this.isJoined] = [undefined, false];
      },
    };
  }

  present(users: string[]): void {
    this.users = users;
    this.listener?.present(users);
  }

  /** Frame by frame, all at the same time. It also delivers those whom the bot does not listen to. */
  speak(voices: Record<string, Int16Array>): void {
    const longest = Math.max(...Object.values(voices).map(({ length }) => length));
    for (let at = 0; at < longest; at += FRAME) {
      for (const [user, pcm] of Object.entries(voices))
        if (at < pcm.length) this.listener?.audio(user, pcm.subarray(at, at + FRAME));
    }
  }

  #drain(): void {
    if (!this.queuedMs) return;
    this.queuedMs = 0;
    this.listener?.drained();
  }
}

/** A steady sound, loud enough for a voice. */
export const tone = (ms: number) => Int16Array.from({ length: ms * 24 }, (_, at) => 8000 * Math.sin(at / 8));
