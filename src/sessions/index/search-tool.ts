import { z } from "zod";
import { defineTool, type Tool } from "../../agent/tools/tool.ts";
import { describeHit } from "./excerpts.ts";
import { SEARCH_TOOL } from "./passages.ts";
import type { Hit, SessionIndex } from "./session-index.ts";
import type { Summary } from "./summary.ts";

const PAGE = 5;
const MOST_PAGES = 10;
const LONGEST_QUERY = 2000;
const LONGEST_HIT = 2400;
const ROOM_FOR_NOTES = 400;

export const searchThreadsTool = (index: Pick<SessionIndex, "search" | "isBuilding">): Tool =>
  defineTool({
    name: SEARCH_TOOL,
    description: "Search your earlier threads in this channel by keywords. Empty query: the latest.",
    input: z.object({ query: z.string(), page: z.number().optional() }),
    effect: () => ({ acts: [{ kind: "read", subject: "" }] }),
    async run({ query, page = 1 }, { channel, session, timezone, outputChars }) {
      if (query.length > LONGEST_QUERY)
        throw new Error(`The query has over ${LONGEST_QUERY} characters. Give a few keywords.`);
      if (!Number.isInteger(page) || page < 1 || page > MOST_PAGES)
        throw new Error(`page goes from 1 to ${MOST_PAGES}. To reach further, use rarer keywords.`);
      // A DM is a channel of its own, so its threads are found only from there.
      const mayShow = (summary: Summary) =>
        summary.session !== session && ["channel", "direct"].includes(summary.privacy);
      const hits: Hit[] = [];
      for await (const hit of index.search(channel, query, mayShow)) if (hits.push(hit) > page * PAGE) break;

      const shown = hits.slice((page - 1) * PAGE, page * PAGE);
      const length = Math.min(LONGEST_HIT, Math.floor((outputChars - ROOM_FOR_NOTES) / Math.max(1, shown.length)));
      const opening = shown.length
        ? "Excerpts of earlier threads in this channel, best match first."
        : hits.length
          ? `The results end on page ${Math.ceil(hits.length / PAGE)}.`
          : "No earlier thread of yours in this channel matches.";
      const more =
        page < MOST_PAGES ? `More threads match: ask for page ${page + 1}.` : "More match: use rarer keywords.";
      return [
        opening,
        ...shown.map((hit) => describeHit(hit, length, timezone)),
        ...(hits.length > page * PAGE ? [more] : []),
        ...((await index.isBuilding()) ? ["Older threads are still being indexed, so some may be missing."] : []),
      ].join("\n\n");
    },
  });
