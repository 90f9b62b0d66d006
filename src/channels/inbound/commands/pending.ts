import type { Logger } from "pino";
import { escapeMarkdown, inlineCode } from "../../../base/markdown.ts";
import { grouped, plural } from "../../../base/text.ts";
import type { Adapter, ListItem } from "../../adapter.ts";
import {
  itemOf,
  MOST_LISTED,
  type PendingCardsDeps,
  pendingCards,
  STILL_INDEXING,
  UNCHECKED,
} from "../../pending/pending-cards.ts";
import { seenByPerson, seenByThread } from "../../pending/visibility.ts";
import type { Command } from "./command.ts";

const ONLY_SHARED = "This lists what everybody here may see. As a slash command, it lists all that you may see.";

type PendingDeps = PendingCardsDeps & { log: Logger; adapterOf(channel: string): Adapter };

function lineOf({ title, detail, where = "", link }: ListItem): string {
  const place = link ? `[${escapeMarkdown(where)}](${link})` : escapeMarkdown(where);
  return `- ${inlineCode(title)} · ${escapeMarkdown(detail)} in ${place}`;
}

export const pendingCommand = ({ log, adapterOf, ...sources }: PendingDeps): Command => ({
  name: "pending",
  description: "List the cards that wait for somebody",
  immediate: true,
  async run({ actor, channel, session, direct, native, policy, access }) {
    const place = session?.place ?? { channel };
    const alone = direct || native;
    let unchecked = false;
    const onError = (error: unknown) => {
      unchecked = true;
      log.warn({ channel, err: error }, "a look-up failed");
    };
    const maySee = alone
      ? seenByPerson(actor.id, place, adapterOf, onError)
      : seenByThread({ place, requester: actor.id, reads: policy.reads ?? [] }, adapterOf, onError);
    const cards = await pendingCards(sources, maySee);

    const lines = cards.slice(0, MOST_LISTED).map((card) => lineOf(itemOf(card)));
    if (cards.length > MOST_LISTED) lines.push(`- and ${grouped(cards.length - MOST_LISTED)} newer`);
    const heading = `**${plural(cards.length, "open card")}**${cards.length > 1 ? ", oldest first" : ""}`;
    return [
      cards.length ? [heading, ...lines].join("\n") : "No card is waiting.",
      ...(alone || !access.needsMention ? [] : [ONLY_SHARED]),
      ...(unchecked ? [UNCHECKED] : []),
      ...((await sources.index.isBuilding()) ? [STILL_INDEXING] : []),
    ].join("\n\n");
  },
});
