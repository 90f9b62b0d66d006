import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import { bareId, type Place, type Target } from "../../../base/place.ts";
import { usePageEvent } from "../../../ui/events.ts";
import { Icon } from "../../../ui/icon.tsx";
import { isUnfinished, type Message, type Reply, runningIn, type Summary } from "../protocol.ts";
import { Composer } from "./composer.tsx";
import type { Shown } from "./feed.ts";
import { MessageRow, NoticeRow } from "./message.tsx";
import { go, hrefOf } from "./route.ts";
import { Scroller } from "./scroller.tsx";
import { canStop, Stop } from "./stop.tsx";
import { type PrivateNotice, useVisit } from "./visit.ts";
import { Starters, Welcome } from "./welcome.tsx";

/** Messages by one author that follow each other this closely share a header. */
const GROUP_WITHIN_MS = 5 * 60_000;

function useNotices({ channel, thread }: Target): PrivateNotice[] {
  const { notices, user } = useVisit();
  return notices.filter((notice) => notice.user === user && notice.channel === channel && notice.thread === thread);
}

function interleave(rows: { at: number; row: ComponentChildren }[], notices: PrivateNotice[]): ComponentChildren[] {
  const noticeRows = notices.map((notice) => ({ at: notice.at, row: <NoticeRow key={notice.id} notice={notice} /> }));
  return [...rows, ...noticeRows].sort((a, b) => a.at - b.at).map(({ row }) => row);
}

function ThreadLink({ summary: { root, replies, state, resolved } }: { summary: Summary }) {
  return (
    <a class="replies" href={hrefOf(root)}>
      <Icon name={state === "working" ? "spinner" : "thread"} />
      {replies === 0 ? "Open thread" : replies === 1 ? "1 reply" : `${replies} replies`}
      {resolved && <span class="tag resolved">Resolved</span>}
      {state !== "idle" && <span class={`tag ${state}`}>{state === "waiting" ? "Needs a decision" : "Working"}</span>}
    </a>
  );
}

interface ChannelProps {
  channel: string;
  /** Missing until it has loaded. */
  shown?: Shown;
  /** The thread that is open beside it. */
  open?: string;
  onOlder(): void;
}

export function ChannelPane({ channel, shown, open, onOlder }: ChannelProps) {
  const { threads = [], older, site } = shown ?? {};
  const notices = useNotices({ channel });
  const [sent, setSent] = useState(0);
  const name = `#${bareId(channel)}`;
  const starters = site?.demo?.starters.filter((text) => !threads.some(({ root }) => root.view.text === text)) ?? [];
  const rows = threads.map((summary) => {
    const { root, running, resolved } = summary;
    const stop = running && <Stop message={{ ...root, id: running }} answerAt={{ channel }} />;
    const row = (
      <MessageRow key={root.id} message={root} selected={root.id === open} resolved={resolved} tools={stop}>
        <ThreadLink summary={summary} />
      </MessageRow>
    );
    return { at: root.at, row };
  });
  return (
    <section class="pane channel" aria-label="Channel" tabIndex={-1}>
      <header>
        <h1>{name}</h1>
      </header>
      <Scroller label={`Messages in ${name}`} showNewestOn={`${sent} ${notices.at(-1)?.id}`}>
        {older ? (
          <button type="button" class="older" aria-expanded={false} onClick={onOlder}>
            Show older threads
          </button>
        ) : (
          shown && <Welcome channel={channel} />
        )}
        {interleave(rows, notices)}
        {starters.length > 0 && <Starters channel={channel} prompts={starters} />}
      </Scroller>
      <Composer
        target={{ channel }}
        label={`Message ${name}`}
        active={!open}
        onSent={({ thread }) => {
          setSent(sent + 1);
          if (thread) go({ channel, thread });
        }}
      />
    </section>
  );
}

/** `messages` is missing until they have loaded. */
export function ThreadPane({ place, messages }: { place: Place; messages?: Message[] }) {
  const notices = useNotices(place);
  const [sent, setSent] = useState(0);
  const channel = { channel: place.channel };
  // Its stop control goes in the header, where it holds still while text streams.
  const running = runningIn(messages ?? []);
  const gone = messages?.length === 0;
  const rows = (messages ?? []).map((message, index, all) => {
    const { id, author, at, view } = message;
    const before = all[index - 1];
    const continued =
      before?.author === author &&
      at - before.at < GROUP_WITHIN_MS &&
      !notices.some((notice) => notice.at >= before.at && notice.at < at);
    const stop = canStop(message, all) && <Stop message={message} />;
    // The header's Stop does not reach a request that is queued, so its reply always shows one.
    const queued = isUnfinished(message) && message !== running && !view.live && !view.card && !view.text;
    const row = (
      <MessageRow key={id} message={message} continued={continued} tools={!queued && stop}>
        {queued && stop}
      </MessageRow>
    );
    return { at, row };
  });
  function replied({ thread = place.thread }: Reply) {
    setSent(sent + 1);
    // A fork goes on in a thread of its own.
    if (thread !== place.thread) go({ ...channel, thread });
  }
  usePageEvent("keydown", (event) => {
    const taken = event.defaultPrevented || event.isComposing || document.querySelector("dialog[open]");
    if (event.key === "Escape" && !taken) go(channel);
  });
  return (
    <section class="pane thread" aria-label="Thread" tabIndex={-1}>
      <header>
        <h2>Thread</h2>
        <small>in #{bareId(place.channel)}</small>
        {running && <Stop message={running} />}
        <a class="quiet" href={hrefOf(channel)} aria-label="Close thread" title="Close thread (Esc)">
          <Icon name="close" />
          <Icon name="back" />
        </a>
      </header>
      <Scroller label="Messages in the thread" showNewestOn={`${sent} ${notices.at(-1)?.id}`}>
        {gone && <p class="gone">This thread no longer exists, or its address is mistyped.</p>}
        {interleave(rows, notices)}
      </Scroller>
      {!gone && <Composer target={place} label="Reply" active onSent={replied} />}
    </section>
  );
}
