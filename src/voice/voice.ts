import { waitAtMost } from "../base/deadline.ts";
import type { Command } from "../channels/inbound/commands/command.ts";
import type { Calls, CallsDeps } from "./calls.ts";

/** At a stop, the time for calls to enter their cost and say that they have ended. */
const LEAVE_MS = 3000;

const NO_AUDIO =
  "This platform gives bots no audio: Slack keeps them out of huddles. Voice works on Discord and in the local chat.";

/** What the gateway holds of voice. The rest is loaded when it is first needed. */
export class Voice {
  #calls: Promise<Calls> | undefined;
  #stopping: Promise<void> | undefined;

  constructor(private readonly deps: () => CallsDeps) {}

  readonly command: Command = {
    name: "voice",
    usage: "[join|leave]",
    description: "Bring me into your voice channel, or make me leave",
    options: [{ name: "action", description: "Without it, I join or leave", suggest: () => ["join", "leave"] }],
    immediate: true,
    run: async (invocation) => {
      const { audio } = this.deps().gateway.pacedAdapterOf(invocation.channel).adapter;
      if (!audio) return NO_AUDIO;
      const wish = invocation.args.trim().toLowerCase() || undefined;
      if (wish !== undefined && wish !== "join" && wish !== "leave")
        return "Use `/voice`, `/voice join` or `/voice leave`.";
      const model = invocation.policy.voice;
      if (!model) return "Voice is off here. An operator can name a realtime model under `voice` in the config.";
      if (this.#stopping) return "I am shutting down. Try again in a moment.";
      return (await this.#load()).command({ ...invocation, audio, model, wish });
    },
  };

  /** Sees to the calls that a crash cut off. */
  async recover(): Promise<void> {
    await (await this.#load()).recover();
  }

  followConfig(): void {
    void this.#calls?.then((calls) => calls.check());
  }

  stop(): Promise<void> {
    this.#stopping ??= this.#calls
      ? waitAtMost(
          LEAVE_MS,
          this.#calls.then((calls) => calls.stop()),
        )
      : Promise.resolve();
    return this.#stopping;
  }

  #load(): Promise<Calls> {
    this.#calls ??= import("./calls.ts").then(({ Calls }) => new Calls(this.deps()));
    return this.#calls;
  }
}
