import type { VoiceConnection } from "@discordjs/voice";
import type { Opus } from "../../opus/codec.ts";
import { canCarrySound, renewKeysAfter } from "./internals.ts";

/** Decodes the sound of the wanted people. That of others is not even decrypted. */
export class Speakers {
  #wanted = new Set<string>();

  constructor(
    private readonly connection: VoiceConnection,
    private readonly opus: Opus,
    private readonly hear: (user: string, pcm: Int16Array) => void,
  ) {}

  want(users: string[]): void {
    this.#wanted = new Set(users);
    for (const [user, stream] of this.connection.receiver.subscriptions) if (!this.#wanted.has(user)) stream.destroy();
    for (const user of users) this.#subscribe(user);
  }

  #subscribe(user: string): void {
    const { connection } = this;
    if (!this.#wanted.has(user) || connection.receiver.subscriptions.has(user)) return;
    const decode = this.opus.decoder();
    connection.receiver
      .subscribe(user)
      .on("data", (packet: Buffer) => {
        const pcm = this.#wanted.has(user) && canCarrySound(connection) && decode(packet);
        if (pcm) this.hear(user, pcm);
      })
      .on("error", (error) => renewKeysAfter(error, connection))
      // One damaged packet closes the stream.
      .once("close", () => this.#subscribe(user));
  }
}
