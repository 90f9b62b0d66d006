import type { Reading } from "../../agent/log/wait.ts";
import { openReadings } from "../../agent/waits.ts";
import { waitAtMost } from "../../base/deadline.ts";
import { messageOf } from "../../base/errors.ts";
import { type Place, platformOf, type Target } from "../../base/place.ts";
import type { Redactor } from "../../base/redact.ts";
import { oneLine } from "../../base/text.ts";
import { BOT, type Inbox } from "../../sessions/inbox.ts";
import type { Session } from "../../sessions/session.ts";
import type { Adapter, ChatMessage } from "../adapter.ts";
import type { PacedAdapter } from "../outbound/paced-adapter.ts";
import type { Policy } from "../policy.ts";
import { retryPlatformCall } from "../retry.ts";
import { whyUnreadable } from "./audience.ts";
import { pageOf } from "./page.ts";

const TRIES = 3;
const SLOT_WAIT_MS = 30_000;
/** Readings leave some of the history budget to requests and to the screen. */
const RANK = "update";
/** The checks of people's rights need the same look-ups. Further authors are shown by their ids. */
const NAMES = { most: 30, waitMs: 3000 };

type Source = Target & { private?: boolean };

interface ChatReaderDeps {
  inbox: Inbox;
  redactor: Redactor;
  pacedAdapters: ReadonlyMap<string, PacedAdapter>;
  pacedAdapterOf(channel: string): PacedAdapter;
  policyOf(channel: string): Policy;
}

/** Answers the calls of `read_channel` and `read_thread`. Reading changes nothing, so after a crash it is done again. */
export class ChatReader {
  constructor(private readonly deps: ChatReaderDeps) {}

  async answer(session: Session, isStopped: () => boolean): Promise<void> {
    const answers = openReadings(session.state).map(async ({ call, reading }) => {
      const read = () => this.#read(session.place, call.run.requester.id, reading);
      const result = await retryPlatformCall(read, { tries: TRIES }).catch((error) => refusal(messageOf(error)));
      // A reading that failed because the bot is going down has not really failed.
      if (isStopped()) throw new Error("The gateway stopped before a reading was answered.");
      const outcome = { type: "outcome", id: `outcome:${call.id}`, actor: BOT, call: call.id, ...result } as const;
      await this.deps.inbox.submit(session, [outcome]);
    });
    await Promise.all(answers);
  }

  async #read(place: Place, requester: string, reading: Reading): Promise<{ output: string; failed?: boolean }> {
    const { pacedAdapterOf, policyOf, redactor } = this.deps;
    const { link, since, until } = reading;
    const { reads = [] } = policyOf(place.channel);
    const source: Source | undefined = link
      ? await this.#threadAt(link, place, reads)
      : await this.#channelNamed(reading.channel ?? place.channel, place, reads);
    if (!source) {
      return refusal(
        link
          ? "That is no link to a message or thread of this chat. Use the message's “Copy link”."
          : "No public channel here has that name, and none that `reads` lists. Give its id, or a link to a message in it.",
      );
    }
    const reason = await whyUnreadable(source, { place, requester, reads }, (each) => pacedAdapterOf(each).adapter);
    if (reason) return refusal(reason);

    const { channel, thread } = source;
    const pacedAdapter = pacedAdapterOf(channel);
    const { adapter } = pacedAdapter;
    const messages = await pacedAdapter.history({ channel, thread }, RANK, SLOT_WAIT_MS, since, until);
    if (link && !until && !messages.length) return refusal("There is no such message. It may have been deleted.");
    const [names, facts] = await Promise.all([
      namesIn(messages, adapter),
      adapter.channelFacts?.(channel).catch(() => undefined),
    ]);
    const page = {
      channel: facts?.name ? `#${oneLine(facts.name, 80)} (${channel})` : channel,
      thread,
      messages,
      nameOf: ({ id, name }: ChatMessage["author"]) => name ?? names.get(id) ?? "someone",
      linkTo: ({ id }: ChatMessage) => adapter.linkTo?.({ channel, thread }, id),
      redact: redactor.text,
    };
    return { output: pageOf(page, reading) };
  }

  /** Another platform is asked only if `reads` lists a channel of it. */
  async #threadAt(link: string, place: Place, reads: string[]): Promise<Source | undefined> {
    for (const platform of new Set([place.channel, ...reads].map(platformOf))) {
      const { adapter, pacer } = this.deps.pacedAdapters.get(platform) ?? {};
      const lookUp = async () => adapter?.threadAt?.(link);
      const thread = await pacer?.call({ operation: "history", target: place, rank: RANK }, SLOT_WAIT_MS, lookUp);
      if (thread) return thread;
    }
    return undefined;
  }

  /** A name finds only what could be read, so that it does not give away which private channels there are. */
  async #channelNamed(named: string, place: Place, reads: string[]): Promise<Source | undefined> {
    if (/^[a-z][\w-]*:\S+$/.test(named)) return { channel: named };
    const { pacedAdapterOf } = this.deps;
    const name = named.replace(/^#/, "").toLowerCase();
    for (const channel of [place.channel, ...reads]) {
      const lookUp = async () => pacedAdapterOf(channel).adapter.channelFacts?.(channel);
      if ((await lookUp().catch(() => undefined))?.name?.toLowerCase() === name) return { channel };
    }
    const channel = await pacedAdapterOf(place.channel).adapter.publicChannelNamed?.(name, place.channel);
    return channel === undefined ? undefined : { channel };
  }
}

const refusal = (reason: string) => ({ output: `Not read. ${reason}`, failed: true });

/** The names of the newest authors whose messages do not carry one. */
async function namesIn(messages: ChatMessage[], adapter: Adapter): Promise<Map<string, string>> {
  const names = new Map<string, string>();
  const unnamed = messages.toReversed().filter(({ author }) => !author.name);
  const channels = new Map(unnamed.map(({ author, channel }) => [author.id, channel]));
  const lookUps = [...channels]
    .slice(0, NAMES.most)
    .map(async ([id, channel]) => names.set(id, (await adapter.person(id, channel)).name));
  await waitAtMost(NAMES.waitMs, Promise.allSettled(lookUps));
  return names;
}
