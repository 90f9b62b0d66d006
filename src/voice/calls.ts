import { z } from "zod";
import { Actor } from "../agent/log/inputs.ts";
import type { RealtimeModel } from "../agent/models/realtime/realtime.ts";
import { KeyedMutex } from "../base/async.ts";
import { dayOf } from "../base/calendar.ts";
import { SetupError } from "../base/errors.ts";
import { randomId } from "../base/ids.ts";
import { LruMap } from "../base/lru-map.ts";
import { escapeMarkdown } from "../base/markdown.ts";
import { PlatformError } from "../channels/adapter.ts";
import type { AudioPort, RoomListener, VoiceRoom } from "../channels/audio.ts";
import type { Gateway } from "../channels/gateway.ts";
import type { Invocation } from "../channels/inbound/commands/command.ts";
import type { Session } from "../sessions/session.ts";
import { Records } from "../store/log.ts";
import { LISTED, type Store } from "../store/store.ts";
import { leftNotice } from "./call-thread.ts";
import { VoiceCall, type VoiceCallDeps } from "./voice-call.ts";

const REMEMBERED_COMMANDS = 200;
const STOPPING = "The bot is shutting down, or another gateway has taken over.";

/** A call that has begun, and whose end is not on record. */
const Unended = z.object({ session: z.string(), room: z.string(), name: z.string(), host: Actor });

/** `model` is the channel's `voice`. Without a `wish`, it joins or leaves. */
type VoiceCommand = Invocation & { audio: AudioPort; model: string; wish?: "join" | "leave" };

export interface CallsDeps extends VoiceCallDeps {
  gateway: VoiceCallDeps["gateway"] & Pick<Gateway, "threadOpener" | "admission">;
  store: Store;
  modelNamed(name: string): Promise<RealtimeModel>;
}

/** This gateway's voice calls. */
export class Calls {
  /** By their room's group. */
  readonly #calls = new Map<string, VoiceCall>();
  readonly #groups = new KeyedMutex();
  /** `/voice` both joins and leaves, so one that is delivered twice must not act twice. */
  readonly #answers = new LruMap<Promise<string>>(REMEMBERED_COMMANDS);
  readonly #unended;
  #stopped = false;

  constructor(private readonly deps: CallsDeps) {
    this.#unended = new Records(deps.store, `${LISTED}voice`, Unended);
  }

  command(invocation: VoiceCommand): Promise<string> {
    const answer =
      this.#answers.get(invocation.id) ??
      this.#command(invocation).catch((error) => {
        if (error instanceof SetupError || error instanceof PlatformError) return `⚠ ${escapeMarkdown(error.message)}`;
        throw error;
      });
    this.#answers.set(invocation.id, answer);
    return answer;
  }

  /** After a change of the config. */
  check(): void {
    for (const call of this.#calls.values()) void call.check();
  }

  async stop(): Promise<void> {
    this.#stopped = true;
    await Promise.all([...this.#calls.values()].map((call) => call.leave(STOPPING)));
  }

  /** Ends the calls of a gateway that died: their open reservations are entered as estimates, and their threads told. */
  async recover(): Promise<void> {
    const { sessions, inbox, ledger } = this.deps;
    for await (const id of this.#unended.ids()) {
      const unended = await this.#unended.get(id);
      if (!unended || [...this.#calls.values()].some(({ setting }) => setting.id === id)) continue;
      // An older reservation has lapsed, and counts at its estimate already.
      const days = await ledger.readAround([dayOf(Date.now(), ledger.options.timezone)]);
      for (const { row } of days.flatMap((day) => [...day.reservations.values()]))
        if (row.run === id) await ledger.meter(row, {}).recover(row.call, row.at);
      const session = await sessions.open(unended.session);
      const text = `I was cut off from ${escapeMarkdown(unended.name)} by a restart. \`/voice\` here brings me back.`;
      if (session) await inbox.submit(session, [leftNotice(id, { id: unended.room, requester: unended.host }, text)]);
      await this.#unended.delete(id);
    }
  }

  async #command(invocation: VoiceCommand): Promise<string> {
    const { actor, channel, session, audio, wish } = invocation;
    const thread = session?.place.thread ?? invocation.thread;
    const room = await audio.roomOf(actor.id, { channel, thread });
    const act = async () => {
      const here = [...this.#calls.values()].filter(({ setting }) => setting.session.place.channel === channel);
      const inThread = here.find(({ setting }) => setting.session.place.thread === thread);
      const inGroup = room && this.#calls.get(room.group);
      const inRoom = inGroup?.setting.room.id === room?.id ? inGroup : undefined;
      const own = inRoom ?? inThread ?? (wish === "leave" && here.length === 1 && !room ? here[0] : undefined);
      if (own && wish !== "join") {
        await own.leave(`${escapeMarkdown(actor.name)} asked me to.`);
        return "I have left the call.";
      }
      if (wish === "leave")
        return "I am in no call here. Give `/voice` in the call's thread, or from its voice channel.";
      if (!room)
        return "Join a voice channel first, then give `/voice` again. In the local chat, press the microphone.";
      if (inRoom) return "I am in that call already.";
      if (inThread) return "This thread has a call already. `/voice leave` ends it.";
      if (inGroup) return "I am in another voice channel of this server, and can be in only one.";
      return this.#join(invocation, room);
    };
    return this.#groups.run(act, room?.group);
  }

  async #join(invocation: VoiceCommand, room: VoiceRoom): Promise<string> {
    const { actor: host, audio, native } = invocation;
    await this.deps.gateway.admission.admit(host);
    const model = await this.deps.modelNamed(invocation.model);

    // The room comes before the thread, so that a refusal leaves no thread behind.
    let call: VoiceCall | undefined;
    const before: { present: string[]; ended?: string } = { present: [] };
    const listener: RoomListener = {
      present: (users) => (call ? call.present(users) : Object.assign(before, { present: users })),
      audio: (user, pcm) => call?.conversation.floor.audio(user, pcm),
      drained: () => call?.conversation.answers.drained(),
      ended: (why) => (call ? call.leave(escapeMarkdown(why)) : Object.assign(before, { ended: why })),
    };
    const connection = await audio.join(room, listener);
    try {
      const session = await this.#threadFor(invocation, room);
      const id = `${session.id}-voice-${randomId().slice(0, 8)}`;
      await this.#unended.set(id, { session: session.id, room: room.id, name: room.name, host });
      const ended = async (recorded: boolean) => {
        this.#calls.delete(room.group);
        // A record that stays is seen to by the next gateway.
        if (recorded) await this.#unended.delete(id).catch(() => {});
      };
      call = new VoiceCall(this.deps, { id, host, room, connection, session, model, ended });
    } catch (error) {
      await connection.leave();
      throw error;
    }
    this.#calls.set(room.group, call);
    call.present(before.present);
    const cutShort = this.#stopped ? STOPPING : before.ended && escapeMarkdown(before.ended);
    const why = await (cutShort ? call.leave(cutShort) : call.start());
    if (why) return `⚠ I could not stay in the call. ${why}`;
    return native && invocation.thread === undefined
      ? "I have joined, and opened a thread for the call."
      : "I have joined.";
  }

  async #threadFor({ id, actor, channel, thread, direct, session }: Invocation, room: VoiceRoom): Promise<Session> {
    const { threadOpener } = this.deps.gateway;
    const title = `Voice call in ${room.name}`;
    if (session) return session;
    if (thread !== undefined) return threadOpener.sessionAt({ channel, thread }, title, direct);
    const opening = `${escapeMarkdown(actor.name)} started a voice call in ${escapeMarkdown(room.name)}.`;
    return threadOpener.open(channel, `${channel}:${id}`, opening, title);
  }
}
