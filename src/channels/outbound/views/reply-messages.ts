import { isOpen, type Run, type State } from "../../../agent/log/state.ts";
import { escapeMarkdown } from "../../../base/markdown.ts";
import { oneLine, plural } from "../../../base/text.ts";
import type { View } from "../../adapter.ts";
import type { Layout } from "../layout.ts";
import type { Split } from "../markdown/paginate.ts";
import { lines } from "./lines.ts";
import { endingOf, isLive, type Reply, startedCallLines, stopFieldsOf } from "./reply.ts";
import { restFile, restLine } from "./rest.ts";
import { NEVER, type Unplaced } from "./wanted-message.ts";

/** A run that shows nothing for this long gets a message that says it is working. */
const SILENCE_MS = 2000;
const MOST_CALL_LINES = 5;
const LONGEST_ENDING = 400;
const FILE = "answer.md";

/** A reply, its pages, and how much of it is on the screen. */
export interface PagedReply extends Reply, Split {
  run: Run;
  /** What it shows of the run's timeline. */
  timeline: Run["timeline"];
  layout: Layout;
  /** How many pages are posted, counting those that may have landed. */
  posted: number;
  /** The file with the rest is posted. */
  attached: boolean;
}

/** How many messages a stop could still leave out. The first is always posted. */
export const backlogOf = ({ pages, rest, layout, posted, attached }: PagedReply): number =>
  attached ? 0 : Math.max(0, pages.length + (rest && !layout.unattached ? 1 : 0) - Math.max(1, posted));

export function replyMessages(state: State, reply: PagedReply): Unplaced[] {
  const { run, pages, rest, layout, footer, attached } = reply;
  if (!run.end && !run.joinedTo) return unfinishedReply(state, reply);
  const final = { kind: "final", postFrom: run.joinedTo || run.deleted ? NEVER : 0, closed: true, run } as const;
  const pageMessages = (texts: string[], last?: string): Unplaced[] =>
    texts.map((text, index) => {
      const view = last !== undefined && index === texts.length - 1 ? { text, footer: last, live: false } : { text };
      return { ...final, part: "page", content: { view } };
    });
  const end = (line: string, details: string[]): Unplaced => {
    const text = [line, ...(layout.refusedLines ? [] : details)].filter(Boolean).join("\n\n");
    return { ...final, postFrom: 0, name: "end", part: "end", content: { view: { text, footer } } };
  };

  if (run.deleted && !attached) {
    const kept = pages.slice(0, reply.posted);
    const isWhole = kept.length === pages.length && !rest;
    const settled = pageMessages(kept.length ? kept : [""], isWhole ? footer : "Stopped: the request was deleted.");
    const calls = unseenCalls(reply, kept);
    return calls ? [...settled, end("⚠ A request was deleted after its work had begun.", [calls])] : settled;
  }
  // Saying that pages were left out takes a message too, so a stop during the run never leaves out just one.
  if (backlogOf(reply) > (run.silencedBy ? 0 : run.halt?.reason === "stopped" ? 1 : NEVER)) {
    const kept = pages.slice(0, Math.max(1, reply.posted));
    const stop = run.silencedBy ? `Stopped by ${run.silencedBy.name}.` : (run.halt?.detail ?? "");
    const line = `🛑 ${escapeMarkdown(oneLine(stop, LONGEST_ENDING))} The rest of this answer was left out.`;
    return [...pageMessages(kept), end(line, [unseenCalls(reply, kept)])];
  }
  if (!rest && layout.refusedFrom === undefined) return pageMessages(pages.length ? pages : [""], footer);
  const file = rest && !layout.unattached ? FILE : undefined;
  return [
    ...pageMessages(pages),
    ...(file ? [{ ...final, ...restFile(file, rest) }] : []),
    end(restLine("answer", file, layout, pages.length), [unseenCalls(reply, pages), endingOf(run, LONGEST_ENDING)]),
  ];
}

/** A part that was left behind has no footer. If it has nothing to say either, its message is removed. */
export function earlierPartMessages(reply: PagedReply): Unplaced[] {
  const { run, pages, rest, layout } = reply;
  const final = { kind: "final", postFrom: run.deleted ? NEVER : 0, closed: true, staysInPlace: true, run } as const;
  const messages = pages.map((text): Unplaced => ({ ...final, part: "page", content: { view: { text } } }));
  if (!rest) {
    return pages.length ? messages : [{ ...final, name: "none", postFrom: NEVER, content: { view: { text: "" } } }];
  }
  const file = layout.unattached ? undefined : FILE;
  const calls = layout.refusedLines ? "" : unseenCalls(reply, pages);
  const text = [restLine("answer", file, layout, pages.length), calls].filter(Boolean).join("\n\n");
  if (file) messages.push({ ...final, ...restFile(file, rest) });
  return [...messages, { ...final, name: "end", part: "end", content: { view: { text } } }];
}

/** The lines of the calls that are on no shown page. People must learn what was done, even if the text is left out. */
function unseenCalls({ timeline }: PagedReply, shown: string[]): string {
  const unseen = startedCallLines(timeline).filter((line) => !shown.some((page) => page.includes(line)));
  const earlier = unseen.length - MOST_CALL_LINES;
  return lines([earlier > 0 && `${plural(earlier, "earlier call")}, then:`, ...unseen.slice(-MOST_CALL_LINES)]);
}

function unfinishedReply(state: State, { run, pages, rest, layout, footer, substantial }: PagedReply): Unplaced[] {
  const live = isLive(state, run);
  const postFrom = postTimeOf(state, run, substantial);
  const isCut = Boolean(rest) || layout.refusedFrom !== undefined;
  const texts = isCut ? [...pages, rest && "More will follow when the answer is complete."] : pages;
  return (texts.length ? texts : [""]).map((text, index, all) => {
    const last = index === all.length - 1;
    const view: View = last ? { text, footer, live, ...stopFieldsOf(run) } : { text };
    return {
      content: { view },
      kind: live && last ? "draft" : "idle",
      part: isCut && last ? "end" : "page",
      postFrom: index > 0 && run.halt?.reason === "stopped" ? NEVER : postFrom,
      closed: false,
      run,
    };
  });
}

function postTimeOf({ active, queue }: State, run: Run, substantial: boolean): number {
  if (run.deleted) return NEVER;
  if (substantial || run.waiting) return 0;
  if (run === active || run.side) return run.cards.some(isOpen) ? NEVER : (run.startedAt ?? 0) + SILENCE_MS;
  // A message that the run has stopped for, and the first in line of an idle thread, are about to be read.
  if (active && run.interrupts === active) return run.queuedAt + SILENCE_MS;
  return active || queue[0] !== run ? 0 : NEVER;
}
