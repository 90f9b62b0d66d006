import type { Logger } from "pino";
import type { Actor } from "../agent/log/inputs.ts";
import type { RealtimeConnection, RealtimeEvent } from "../agent/models/realtime/realtime.ts";
import type { RoomConnection } from "../channels/audio.ts";
import { BOT } from "../sessions/inbox.ts";
import { Answers, type Request } from "./answers.ts";
import type { CallThread } from "./call-thread.ts";
import { Floor } from "./floor.ts";
import { toBytes } from "./pcm.ts";
import { HAND_OVER, STOP_WORK, sayItAgain, speaksNext } from "./prompts.ts";
import { hasName, isOnlyName, isStop } from "./words.ts";

interface ConversationDeps {
  room: RoomConnection;
  thread: CallThread;
  log: Logger;
  names(): string[];
  redact(text: string): string;
  /** Undefined for somebody who may not ask. */
  speakerOf(user: string): Actor | undefined;
  isAlone(user: string): boolean;
  isFunded(): boolean;
  /** Somebody has said something. */
  active(): void;
  answered(): void;
  stalled(): void;
  /** The thread cannot be written to. */
  failed(error: unknown): void;
}

/** The talk of a voice call: who said what, what of it is for the bot, and what the bot does about that. */
export class Conversation {
  readonly floor: Floor;
  readonly answers: Answers;
  #connection: RealtimeConnection | undefined;
  /** Whom the model takes to be speaking. */
  #introduced: string | undefined;
  /** Whom the bot's last words asked a question. */
  #asked: string | undefined;
  /** Who has said only the bot's name, in the last words that were heard. */
  #called: string | undefined;
  #problem: string | undefined;

  constructor(private readonly deps: ConversationDeps) {
    const { room, thread, redact, failed } = deps;
    this.floor = new Floor({
      send: (pcm) => this.#connection?.sendAudio(toBytes(pcm)),
      taken: (user) => this.#introduce(user),
      speaking: () => this.answers.interrupt(),
      freed: () => this.answers.next(),
      missed: () => this.#askAgain(),
    });
    this.answers = new Answers({
      room,
      redact,
      maySpeak: () => this.floor.isFree && deps.isFunded(),
      callTool: (name, input, request) =>
        this.#callTool(name, input, request).catch((error) => {
          failed(error);
          return "That failed.";
        }),
      spoke: (text, to, interrupted) => {
        this.#asked = !interrupted && /[?？؟]$/.test(text) ? to?.id : undefined;
        thread.line(BOT, redact(interrupted ? `${text} … (interrupted)` : text), to).catch(failed);
      },
      ended: (hasFailed) => {
        if (hasFailed) thread.notice("⚠ The voice model could not answer. The bot's log has the reason.").catch(failed);
        deps.answered();
      },
      stalled: deps.stalled,
      missed: () => this.#askAgain(),
    });
  }

  use(connection: RealtimeConnection | undefined): void {
    this.#connection = connection;
    this.#introduced = undefined;
    if (connection) this.floor.resume();
    else this.floor.pause();
    this.answers.use(connection);
  }

  receive(event: Exclude<RealtimeEvent, { type: "closed" }>): void {
    if (event.type === "speech-started") {
      this.floor.speechStarted(event.utterance);
      this.answers.interrupt();
    } else if (event.type === "heard") {
      if (!this.#heard(this.floor.heard(event.utterance), event.text.trim())) this.answers.pass();
    } else if (event.type !== "problem") this.answers.receive(event);
    else if (event.message !== this.#problem) {
      this.#problem = event.message;
      this.deps.log.warn({ problem: event.message }, "the voice model refused something");
    }
  }

  #askAgain(): void {
    const { thread, failed } = this.deps;
    thread.notice("⚠ I may have missed what was last said to me. If it got no answer, say it again.").catch(failed);
    this.answers.tell({ prompt: sayItAgain });
  }

  #introduce(user: string): void {
    const speaker = this.deps.speakerOf(user);
    if (speaker && user !== this.#introduced) this.#connection?.addText(speaksNext(speaker));
    this.#introduced = user;
  }

  /** Gives whether it gets an answer. */
  #heard(user: string | undefined, words: string): boolean {
    const { thread, names, redact, failed } = this.deps;
    const speaker = user === undefined ? undefined : this.deps.speakerOf(user);
    if (!speaker || !words) return false;
    const text = redact(words);
    this.deps.active();
    thread.line(speaker, text).catch(failed);
    const isExpected = this.#asked === speaker.id || this.#called === speaker.id;
    this.#called = isOnlyName(text, names()) ? speaker.id : undefined;
    this.#asked = undefined;
    // A stop does not depend on the model, and need not name the bot.
    if (isStop(text, names())) {
      this.answers.drop(() => true);
      this.answers.interrupt();
      thread.stop(speaker).catch(failed);
      return false;
    }
    if (!(isExpected || hasName(text, names()) || this.deps.isAlone(speaker.id) || this.answers.owes(speaker.id)))
      return false;
    this.answers.ask({ id: thread.newId(), speaker, text });
    return true;
  }

  async #callTool(name: string, input: unknown, request: Request): Promise<string> {
    const { thread } = this.deps;
    if (name === HAND_OVER) return thread.handOver(request, input);
    if (name !== STOP_WORK) return `There is no such tool. Use ${HAND_OVER}.`;
    return (await thread.stop(request.speaker)) ? "Stopping." : "Nothing is running.";
  }
}
