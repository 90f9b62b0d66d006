import type { Logger } from "pino";
import { KeyedMutex } from "../../base/async.ts";
import { LruMap } from "../../base/lru-map.ts";
import { escapeMarkdown } from "../../base/markdown.ts";
import type { Place } from "../../base/place.ts";
import type { Redactor } from "../../base/redact.ts";
import { UnreadableRecord } from "../../store/log.ts";
import { type ChatMessage, type Inbound, type Notice, PlatformError } from "../adapter.ts";
import { paginate } from "../outbound/markdown/paginate.ts";
import type { PacedAdapter } from "../outbound/paced-adapter.ts";
import { type Command, commandIn } from "./commands/command.ts";
import type { HandleMessage } from "./messages.ts";
import { Refusal } from "./refusal.ts";

const REMEMBERED_MESSAGES = 2000;
// Someone who keeps being refused is told only so often, so that the bot cannot be made to flood a channel.
const REFUSALS = { most: 3, perMs: 10_000 };

/** One for each kind of event. Text that a handler resolves with is shown to the person alone. */
export type Handlers = { message: HandleMessage } & {
  [Type in Exclude<Inbound["type"], "message">]: (
    event: Extract<Inbound, { type: Type }>,
  ) => Promise<string | undefined>;
};

interface EventRouterDeps {
  pacedAdapter: PacedAdapter;
  handlers: Handlers;
  commands: readonly Command[];
  redactor: Redactor;
  log: Logger;
  /** The handler of the trigger that waits for this message, if one does. */
  triggerFor(message: ChatMessage): HandleMessage | undefined;
  /** Called for each message that was meant for the bot. */
  onAsked(place: Place): void;
  /** Called once the author of a refused message has been told. */
  onRefused(message: ChatMessage): void;
}

/** Receives one platform's events. It drops repeats, keeps each thread in order, and explains every refusal. */
export class EventRouter {
  /** Recent messages, to drop a repeat that the log cannot know because it was refused or is still being stored. */
  readonly #handled = new LruMap<{ stored: Promise<unknown>; mentioned: boolean }>(REMEMBERED_MESSAGES);
  readonly #refusedAt = new LruMap<number[]>(REMEMBERED_MESSAGES);
  readonly #threads = new KeyedMutex();
  /** The messages that are on their way into a log. */
  readonly #storing = new Map<Promise<unknown>, Place>();
  readonly #underWay = new Set<Promise<unknown>>();

  constructor(private readonly deps: EventRouterDeps) {}

  readonly receive = async (event: Inbound): Promise<Notice | undefined> => {
    const handling = this.#handle(event).catch((error) =>
      this.#explain(error, event.type === "ask" ? event.message : event),
    );
    this.#underWay.add(handling);
    const text = await handling;
    this.#underWay.delete(handling);
    return text ? paginate(this.deps.redactor.text(text), this.deps.pacedAdapter.adapter.limits) : undefined;
  };

  /** Resolves when the events received so far are stored or refused. */
  async idle(): Promise<void> {
    await Promise.all(this.#underWay);
  }

  /** Resolves when the messages that have reached a thread so far are stored or refused. */
  async messagesStored({ channel, thread }: Place): Promise<void> {
    const storing = [...this.#storing].filter(([, to]) => to.channel === channel && to.thread === thread);
    await Promise.all(storing.map(([stored]) => stored));
  }

  async #handle(event: Inbound): Promise<string | undefined> {
    const { handlers } = this.deps;
    switch (event.type) {
      case "click":
        return handlers.click(event);
      case "command":
        return handlers.command(event);
      case "ask":
        return handlers.ask(event);
      case "feedback":
        return handlers.feedback(event);
      case "message":
        return this.#message(event).then(() => undefined);
      case "stop":
      case "deleted":
        // The message may still be on its way into the log.
        await this.#handled.get(`${event.channel}:${event.message}`)?.stored;
        return event.type === "stop" ? handlers.stop(event) : handlers.deleted(event);
      default:
        return event satisfies never;
    }
  }

  async #message(message: ChatMessage): Promise<unknown> {
    const { id, channel, thread, author, mentioned, direct, text } = message;
    const trigger = this.deps.triggerFor(message);
    const smallTalk = !trigger && thread === id && !mentioned && !direct && message.repliesTo?.author.kind !== "self";
    const key = `${channel}:${id}`;
    const earlier = this.#handled.get(key);
    // A repeat is dropped, unless it is an edit that adds the mention.
    if (author.kind === "self" || smallTalk || (earlier && (earlier.mentioned || !mentioned))) return earlier?.stored;
    const handle = async (overtaken?: Promise<void>) => {
      try {
        const accepted = await (trigger ?? this.deps.handlers.message)(message, overtaken);
        if (accepted) this.deps.onAsked(accepted.session.place);
        return accepted;
      } catch (error) {
        this.#refuse(message, this.#explain(error, message), error instanceof Refusal);
        return undefined;
      }
    };
    const immediate = commandIn(text, this.deps.commands)?.command.immediate;
    const inOrder = <T>(work: () => Promise<T>) => this.#threads.run(work, `${channel}:${thread}`);
    const stored = immediate ? handle(inOrder(async () => {})) : inOrder(() => handle());
    this.#handled.set(key, { stored, mentioned });
    this.#storing.set(stored, message);
    void stored.then(() => this.#storing.delete(stored));
    // Later messages wait for this one's history, so that the model reads the thread in order.
    return immediate ? stored : inOrder(async () => (await stored)?.fetched);
  }

  #refuse(message: ChatMessage, text: string, deliberate: boolean): void {
    const { id, channel, thread, author, mentioned, direct } = message;
    const { pacedAdapter, log } = this.deps;
    // While the store is down, nobody knows whether a message without a mention was for the bot, so it gets no answer.
    if (author.kind !== "person" || !(deliberate || mentioned || direct)) return;
    const key = `${author.id}:${channel}:${thread}:${text}`;
    const told = (this.#refusedAt.get(key) ?? []).filter((at) => Date.now() - at < REFUSALS.perMs);
    if (told.length >= REFUSALS.most) {
      this.deps.onRefused(message);
      return;
    }
    this.#refusedAt.set(key, [...told, Date.now()]);
    const last = told.length + 1 === REFUSALS.most ? " The same goes for any more that you send just now." : "";
    pacedAdapter
      .say({ channel, thread }, this.deps.redactor.text(text + last), `refusal:${channel}:${id}`)
      .then(() => this.deps.onRefused(message))
      .catch((error) => log.error({ channel, err: error }, "a refusal could not be delivered"));
  }

  #explain(error: unknown, { channel }: { channel: string }): string {
    if (error instanceof Refusal) return error.message;
    this.deps.log.error({ channel, err: error }, "an event was not accepted");
    if (error instanceof PlatformError) return `⚠ That was not accepted. ${escapeMarkdown(error.message)}`;
    if (error instanceof UnreadableRecord) {
      return `⚠ That was not accepted, because a stored record cannot be read: ${escapeMarkdown(error.message)} Other threads still work.`;
    }
    return "⚠ That was not accepted, because I could not save it. Try again in a moment; the bot's log has the error.";
  }
}
