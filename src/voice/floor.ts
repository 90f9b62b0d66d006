import { hasVoice, msOf, silence } from "./pcm.ts";

const TICK_MS = 40;
/** What is kept from before a voice and after it, for soft beginnings and endings. */
const MARGIN_MS = 300;
/** A shorter sound, such as a key's click, does not silence the bot. */
const SPEAKING_MS = 80;
/** The silence that frees the floor: once the words are in, if the provider found no speech, and in any case. */
const FREE_AFTER_MS = { heard: 200, noSpeech: 3000, always: 10_000 };
/** The silence by which a provider finds the end of speech. */
const TAIL_MS = 1000;
/** While others wait, nobody keeps the floor for longer. An open microphone would keep it for good. */
const LONGEST_HOLD_MS = 20_000;
/** The most that is kept of one person's speech while it waits. */
const LONGEST_WAITING_MS = 60_000;
/** A line that has died without closing is found out within this time. */
const DEAD_LINE_MS = 90_000;

interface Microphone {
  /** Not sent yet. Without `waits`, it is only the margin. */
  kept: Int16Array[];
  keptMs: number;
  waits: boolean;
  quietMs: number;
  voiceMs: number;
}

interface Hold {
  user: string;
  heldMs: number;
  quietMs: number;
  /** Ticks since their last sound. */
  ticks: number;
  /** Words have come since their last voice. */
  heard: boolean;
  /** It was held for too long, so what they say now waits. */
  over: boolean;
  /** What has no words yet, to send again after a drop. Undefined if that is not known. */
  unheard: Int16Array[] | undefined;
  /** The utterances that the provider has begun and not finished. */
  open: Set<string>;
}

interface FloorListener {
  send(pcm: Int16Array): void;
  /** What is sent from now on is this person's. */
  taken(user: string): void;
  /** Somebody is speaking now, whether or not they have the floor. */
  speaking(): void;
  freed(): void;
  /** The connection is lost, and sound that it gave no words for is no longer kept. */
  missed(): void;
}

/**
 * A provider takes one stream and cannot tell voices apart, but a run needs its requester. So voices are never mixed:
 * one person has the floor, and the speech of others waits in memory until the provider is done with that person's.
 */
export class Floor {
  readonly #microphones = new Map<string, Microphone>();
  readonly #speakers = new Map<string, string>();
  #waiting: string[] = [];
  #hold: Hold | undefined;
  #lastHolder: string | undefined;
  /** When the floor was last freed without words, if none have come since. */
  #wordlessAt: number | undefined;
  #paused = true;
  readonly #timer = setInterval(() => this.#tick(), TICK_MS);

  constructor(private readonly listener: FloorListener) {}

  get isFree(): boolean {
    return !this.#hold && !this.#waiting.length;
  }

  /** What others have said and is not sent yet is dropped. */
  listenTo(users: string[]): void {
    for (const user of this.#microphones.keys()) if (!users.includes(user)) this.#microphones.delete(user);
    for (const user of users.filter((each) => !this.#microphones.has(each)))
      this.#microphones.set(user, { kept: [], keptMs: 0, waits: false, quietMs: 0, voiceMs: 0 });
    this.#waiting = this.#waiting.filter((user) => users.includes(user));
  }

  audio(user: string, pcm: Int16Array): void {
    const microphone = this.#microphones.get(user);
    if (!microphone) return;
    const voice = hasVoice(pcm);
    microphone.quietMs = voice ? 0 : microphone.quietMs + msOf(pcm);
    microphone.voiceMs = voice ? microphone.voiceMs + msOf(pcm) : 0;
    if (microphone.voiceMs >= SPEAKING_MS) this.listener.speaking();
    if (this.#hold?.user === user && !this.#hold.over) {
      this.#hold.ticks = 0;
      this.#send(this.#hold, pcm, voice);
    } else this.#keep(user, microphone, pcm, voice);
    this.#pass();
  }

  speechStarted(utterance: string): void {
    if (this.#lastHolder) this.#speakers.set(utterance, this.#lastHolder);
    this.#hold?.open.add(utterance);
  }

  /** Gives who said it. */
  heard(utterance: string): string | undefined {
    const user = this.#speakers.get(utterance) ?? this.#lastHolder;
    this.#speakers.delete(utterance);
    this.#wordlessAt = undefined;
    const hold = this.#hold;
    if (hold && hold.user === user) {
      hold.open.delete(utterance);
      hold.heard = true;
      hold.unheard = hold.open.size ? undefined : [];
    }
    return user;
  }

  /** While there is no connection, all speech waits. So does what the last connection gave no words for. */
  pause(): void {
    const hold = this.#hold;
    [this.#paused, this.#hold, this.#lastHolder] = [true, undefined, undefined];
    this.#speakers.clear();
    if (this.#wordlessAt && Date.now() - this.#wordlessAt < DEAD_LINE_MS) this.listener.missed();
    this.#wordlessAt = undefined;
    const microphone = hold && this.#microphones.get(hold.user);
    if (!microphone || !hold.unheard?.some(hasVoice)) return;
    microphone.kept = [...hold.unheard, ...microphone.kept];
    microphone.keptMs = microphone.kept.reduce((sum, pcm) => sum + msOf(pcm), 0);
    microphone.waits = true;
    this.#waiting = [...new Set([hold.user, ...this.#waiting])];
  }

  resume(): void {
    this.#paused = false;
    this.#pass();
  }

  close(): void {
    clearInterval(this.#timer);
    this.listenTo([]);
    this.#wordlessAt = undefined;
    this.pause();
  }

  #keep(user: string, microphone: Microphone, pcm: Int16Array, voice: boolean): void {
    if (voice && !microphone.waits) this.#waiting.push(user);
    microphone.waits ||= voice;
    if (microphone.waits && (microphone.quietMs > MARGIN_MS || microphone.keptMs > LONGEST_WAITING_MS)) return;
    microphone.kept.push(pcm.slice());
    microphone.keptMs += msOf(pcm);
    while (!microphone.waits && microphone.keptMs > MARGIN_MS)
      microphone.keptMs -= msOf(microphone.kept.shift() ?? pcm);
  }

  #send(hold: Hold, pcm: Int16Array, voice: boolean): void {
    hold.heldMs += msOf(pcm);
    hold.quietMs = voice ? 0 : hold.quietMs + msOf(pcm);
    hold.heard &&= !voice;
    if (hold.heldMs > LONGEST_WAITING_MS) hold.unheard = undefined;
    hold.unheard?.push(pcm.slice());
    this.listener.send(pcm);
  }

  /** A platform may send nothing while a person is silent. Ticks are counted, so that a stall adds no gap to a word. */
  #tick(): void {
    for (const microphone of this.#microphones.values())
      microphone.voiceMs = Math.max(0, microphone.voiceMs - TICK_MS / 4);
    const hold = this.#hold;
    if (hold && ++hold.ticks > 2) this.#send(hold, silence(TICK_MS), false);
    this.#pass();
  }

  #pass(): void {
    const hold = this.#hold;
    if (hold) {
      hold.over ||= hold.heldMs > LONGEST_HOLD_MS && this.#waiting.length > 0;
      const after = hold.open.size ? "always" : hold.heard ? "heard" : "noSpeech";
      if (hold.quietMs < FREE_AFTER_MS[after]) return;
      if (hold.quietMs < TAIL_MS) this.listener.send(silence(Math.ceil(TAIL_MS - hold.quietMs)));
      if (after !== "heard") this.#wordlessAt = Date.now();
      this.#hold = undefined;
    }
    const next = this.#paused ? undefined : this.#waiting.shift();
    if (next) this.#give(next);
    else if (hold) this.listener.freed();
  }

  #give(user: string): void {
    const microphone = this.#microphones.get(user);
    if (!microphone) return;
    const hold = {
      user,
      heldMs: 0,
      quietMs: 0,
      ticks: 0,
      heard: false,
      over: false,
      unheard: [],
      open: new Set<string>(),
    };
    [this.#hold, this.#lastHolder] = [hold, user];
    this.listener.taken(user);
    for (const pcm of microphone.kept.splice(0)) this.#send(hold, pcm, hasVoice(pcm));
    Object.assign(microphone, { keptMs: 0, waits: false });
    // Silence that was sent all at once says nothing of how far the provider has come.
    hold.quietMs = 0;
  }
}
