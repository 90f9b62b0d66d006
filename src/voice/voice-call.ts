import type { Logger } from "pino";
import type { Actor } from "../agent/log/inputs.ts";
import { RealtimeError, type RealtimeModel } from "../agent/models/realtime/realtime.ts";
import { KeyedMutex, LONGEST_TIMER_MS } from "../base/async.ts";
import { escapeMarkdown } from "../base/markdown.ts";
import { formatDollars } from "../base/money.ts";
import type { Redactor } from "../base/redact.ts";
import { formatDuration } from "../base/units.ts";
import type { RoomConnection, VoiceRoom } from "../channels/audio.ts";
import type { Gateway } from "../channels/gateway.ts";
import type { Ledger } from "../ledger/ledger.ts";
import type { SessionBus } from "../sessions/bus.ts";
import type { Inbox } from "../sessions/inbox.ts";
import type { Session } from "../sessions/session.ts";
import type { Sessions } from "../sessions/sessions.ts";
import { CallMeter, GOODBYE_MS, type Unfunded } from "./call-meter.ts";
import { CallThread, leftNotice } from "./call-thread.ts";
import { Conversation } from "./conversation.ts";
import { type Attendee, attendeeOf } from "./hearing.ts";
import { ModelLink, OutOfBudget } from "./model-link.ts";
import { GOODBYE, greeting, instructionsFor } from "./prompts.ts";
import { namesIn } from "./words.ts";

const IDLE_MS = 10 * 60_000;
/** No platform says when somebody has lost a role, so rights are looked up again this often. */
const RIGHTS_MS = 30_000;

export interface VoiceCallDeps {
  gateway: Pick<Gateway, "startRun" | "accessTo" | "pacedAdapterOf">;
  sessions: Sessions;
  sessionBus: SessionBus;
  inbox: Inbox;
  ledger: Ledger;
  redactor: Redactor;
  log: Logger;
}

interface Setting {
  id: string;
  /** Who gave `/voice`. */
  host: Actor;
  room: VoiceRoom;
  connection: RoomConnection;
  session: Session;
  model: RealtimeModel;
  /** `recorded`: the ledger and the thread have all of it. */
  ended(recorded: boolean): Promise<void>;
}

const namesOf = (people: Attendee[]) => people.map(({ actor }) => escapeMarkdown(actor.name)).join(", ");

const budgetText = (unfunded: Unfunded) =>
  unfunded === "busy"
    ? "The rest of the budget is reserved for other work."
    : `Going on would pass ${unfunded.label} of ${formatDollars(unfunded.cap)}: ${formatDollars(unfunded.spent)} is spent, and I must reserve ${formatDollars(unfunded.needed)}.`;

/** The bot's stay in one room, from its announcement to its leaving. */
export class VoiceCall {
  readonly conversation: Conversation;
  readonly #thread: CallThread;
  readonly #meter: CallMeter;
  readonly #link: ModelLink;
  readonly #checks = new KeyedMutex();
  #present: string[] = [];
  /** Everybody who has been in the room, as last looked up. */
  readonly #attendees = new Map<string, Attendee>();
  readonly #announced = new Map<string, Attendee["status"]>();
  readonly #greeting = () => greeting(namesIn(this.#policy));
  #erasures: number | undefined;
  #idle: NodeJS.Timeout | undefined;
  #stops: (() => void)[] = [];
  /** Why it is about to leave, while it says goodbye. */
  #parting: string | undefined;
  #leaving: Promise<string> | undefined;

  constructor(
    private readonly deps: VoiceCallDeps,
    readonly setting: Setting,
  ) {
    const { id, session, model, connection } = setting;
    const { sessions, inbox, ledger, redactor, gateway, log } = deps;
    const failed = (error: unknown) => this.#fail(error);
    const thread = new CallThread({ sessions, inbox, startRun: gateway.startRun }, id, session);
    this.#thread = thread;
    this.#meter = new CallMeter({
      id,
      model,
      meter: ledger.meter(session.place, () => this.#policy.budget),
      payer: () => this.#payer,
      warn: (text) => void thread.notice(`⚠ ${text}`).catch(failed),
    });
    this.conversation = new Conversation({
      room: connection,
      thread,
      log,
      failed,
      names: () => namesIn(this.#policy),
      redact: redactor.text,
      speakerOf: (user) => (this.#parting ? undefined : this.#heard([user])[0]?.actor),
      isAlone: (user) => this.#present.every((each) => each === user),
      isFunded: () => this.#link.isFunded,
      active: () => this.#restartIdle(),
      answered: () => this.#link.renew(),
      stalled: () => this.#link.reconnect("The voice model stopped answering."),
    });
    this.#link = new ModelLink({
      model,
      meter: this.#meter,
      failed,
      instructions: () => this.#instructions(),
      onEvent: (event) => this.conversation.receive(event),
      changed: (connection) => this.conversation.use(connection),
      funded: () => this.conversation.answers.next(),
    });
  }

  /** Resolves with why it has left again, if it has. Nobody is heard before the thread has the announcement. */
  async start(): Promise<string | undefined> {
    const { host, room, model, session } = this.setting;
    try {
      await this.#link.open();
      if (this.#leaving) return await this.#leaving;
      const text = `🎧 ${escapeMarkdown(host.name)} brought me into ${escapeMarkdown(room.name)}, and I am listening. I hear only people who may ask here. Their speech goes to the model ${escapeMarkdown(model.name)}, and their words into this thread; I store no audio. Say “${escapeMarkdown(namesIn(this.#policy)[0] ?? "")}” to talk to me. Cards need a click, and \`/voice\` makes me leave.`;
      await this.#thread.notice(text, { id: room.id, requester: host, outcome: "joined" });
      if (this.#leaving) return await this.#leaving;
      const rights = setInterval(() => void this.check(), RIGHTS_MS);
      const unfollow = this.deps.sessionBus.follow(session.id, () => void this.#readThread());
      this.#stops = [unfollow, () => clearInterval(rights)];
      this.#restartIdle();
      await this.check();
    } catch (error) {
      this.#fail(error);
    }
    return this.#leaving;
  }

  present(users: string[]): void {
    this.#present = users;
    if (this.#stops.length) void this.check();
  }

  /** Looks up who may be heard, and whether to stay. */
  check(): Promise<void> {
    return this.#checks.run(() => this.#check()).catch((error) => this.#fail(error));
  }

  /** `why` is a sentence of markdown. Resolves with the reason that counted, once all is entered. It never rejects. */
  leave(why: string): Promise<string> {
    // It is set before anything is closed, since closing may report a failure.
    this.#leaving ??= Promise.resolve(this.#parting ?? why).then((reason) => this.#leave(reason));
    return this.#leaving;
  }

  get #policy() {
    return this.deps.gateway.accessTo(this.setting.session.place.channel).policy;
  }

  /** Whoever brought the bot in pays, for as long as they are heard. */
  get #payer(): Actor {
    const { host } = this.setting;
    const heard = this.#heard(this.#present);
    return heard.some(({ actor }) => actor.id === host.id) ? host : (heard[0]?.actor ?? host);
  }

  #heard(users: string[]): Attendee[] {
    return users.flatMap((user) => this.#attendees.get(user) ?? []).filter(({ status }) => status === "heard");
  }

  async #check(): Promise<void> {
    if (!this.#stops.length || this.#parting) return;
    const { host, room, model, session } = this.setting;
    const { gateway } = this.deps;
    if (this.#policy.voice !== model.name) return void this.leave("The config no longer names this voice model here.");
    const { adapter } = gateway.pacedAdapterOf(session.place.channel);
    const where = { adapter, access: gateway.accessTo(session.place.channel), header: session.header, host: host.id };
    const people = await Promise.all(this.#present.map((user) => attendeeOf(user, where)));
    if (this.#leaving) return;
    for (const each of people) this.#attendees.set(each.actor.id, each);
    if (people.every(({ status }) => status === "refused"))
      return void this.leave(people.length ? "Nobody there may ask me." : "Nobody else was there.");

    const changed = people.filter(({ actor, status }) => this.#announced.get(actor.id) !== status);
    const having = (status: Attendee["status"]) => people.filter((each) => each.status === status);
    this.#listenTo(having("heard").filter((each) => !changed.includes(each)));
    if (!changed.length) return;
    const text = [
      `🎧 I hear ${namesOf(having("heard")) || "nobody"}.`,
      having("refused").length && `Not ${namesOf(having("refused"))}, who may not ask here.`,
      having("unknown").length && `Not ${namesOf(having("unknown"))}, whom I could not look up.`,
    ];
    await this.#thread.notice(text.filter(Boolean).join(" "), { id: room.id, requester: host, outcome: "hearing" });
    for (const { actor, status } of changed) this.#announced.set(actor.id, status);
    if (changed.some(({ status }) => status === "heard")) this.conversation.answers.tell({ prompt: this.#greeting });
    this.#listenTo(having("heard"));
  }

  #listenTo(people: Attendee[]): void {
    const users = this.#leaving || this.#parting ? [] : people.map(({ actor }) => actor.id);
    this.setting.connection.listenTo(users);
    this.conversation.floor.listenTo(users);
    this.conversation.answers.drop(({ request }) => request !== undefined && !this.#heard([request.speaker.id]).length);
    this.conversation.answers.next();
  }

  async #instructions(): Promise<string> {
    await this.#thread.written();
    await this.#thread.refresh();
    this.#erasures = this.#thread.session.header.erasures;
    return instructionsFor(this.#thread.state, namesIn(this.#policy));
  }

  /** A failed read is made again with the next hint. */
  async #readThread(): Promise<void> {
    const thread = this.#thread;
    const exists = await thread.refresh().catch(() => undefined);
    if (exists === undefined || this.#leaving || this.#parting) return;
    if (!exists) return void this.leave("The thread was removed.");
    if (thread.session.header.erasures !== this.#erasures) {
      // The provider's copy of the conversation still holds what was erased.
      this.conversation.answers.drop(() => true);
      this.#link.reconnect("The thread was erased.");
    }
    const news = thread.news(() => this.#present.every((user) => this.#attendees.get(user)?.seesThread));
    if (news.length || thread.isWorking) this.#restartIdle();
    for (const cue of news) this.conversation.answers.tell(cue);
  }

  #restartIdle(): void {
    const { voiceIdle = IDLE_MS } = this.#policy;
    const leave = () => {
      if (this.#thread.isWorking) this.#restartIdle();
      else void this.leave(`Nobody has spoken for ${formatDuration(voiceIdle)}.`);
    };
    clearTimeout(this.#idle);
    if (!this.#leaving) this.#idle = setTimeout(leave, Math.min(voiceIdle, LONGEST_TIMER_MS));
  }

  #fail(error: unknown): void {
    if (this.#leaving) return;
    if (error instanceof OutOfBudget) this.#sayGoodbye(budgetText(error.unfunded));
    else if (error instanceof RealtimeError) void this.leave(escapeMarkdown(this.deps.redactor.text(error.message)));
    else {
      this.deps.log.error({ err: error }, "a voice call failed");
      void this.leave("I could not keep its words or its cost on record. The bot's log has the error.");
    }
  }

  #sayGoodbye(why: string): void {
    const leave = () => void this.leave(why);
    if (!this.#link.isFunded || this.#parting) {
      leave();
      return;
    }
    this.#parting = why;
    const timer = setTimeout(leave, GOODBYE_MS);
    this.#stops.push(() => clearTimeout(timer));
    const { answers } = this.conversation;
    answers.drop(() => true);
    answers.interrupt();
    this.#listenTo([]);
    answers.tell({ prompt: () => GOODBYE, done: leave });
  }

  async #leave(why: string): Promise<string> {
    const { id, host, room, connection, ended } = this.setting;
    for (const stop of this.#stops.splice(0)) stop();
    clearTimeout(this.#idle);
    this.conversation.floor.close();
    this.conversation.answers.drop(() => true);
    this.conversation.answers.interrupt();
    const record = async () => {
      const [entered] = await Promise.allSettled([this.#link.close()]);
      const cost = this.#meter.spent ? ` The call cost ${formatDollars(this.#meter.spent)}.` : "";
      const text = `I left ${escapeMarkdown(room.name)}. ${why}${cost}`;
      await this.#thread.write(leftNotice(id, { id: room.id, requester: host }, text));
      if (entered.status === "rejected") throw entered.reason;
    };
    const [recorded] = await Promise.allSettled([record(), connection.leave()]);
    if (recorded.status === "rejected")
      this.deps.log.warn({ err: recorded.reason }, "a voice call's end was not stored");
    await ended(recorded.status === "fulfilled");
    return why;
  }
}
