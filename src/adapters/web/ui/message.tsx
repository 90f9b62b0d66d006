import type { ComponentChildren } from "preact";
import type { View } from "../../../channels/adapter.ts";
import { Code } from "../../../ui/code.tsx";
import { formatBytes, formatTime } from "../../../ui/format.ts";
import { Icon } from "../../../ui/icon.tsx";
import { Inline, Markdown, withoutMark } from "../../../ui/markdown.tsx";
import { Plain } from "../../../ui/plain.tsx";
import { BOT, type Message } from "../protocol.ts";
import { Controls } from "./controls.tsx";
import { Avatar, nameOf } from "./people.tsx";
import { isAnswer, RatingButtons } from "./rating.tsx";
import { type PrivateNotice, useVisit } from "./visit.ts";

/** A settled card folds to a line, and can be opened to read all of it. */
function SettledCard({ view: { text, code, footer } }: { view: View }) {
  const [title = ""] = text.split("\n", 1);
  return (
    <details class="body card settled">
      <summary>
        <Icon name="next" />
        <Inline text={withoutMark(title)} />
        <small>{footer}</small>
      </summary>
      <Markdown text={text} />
      {code && <Code {...code} whole />}
    </details>
  );
}

function Body({ message }: { message: Message }) {
  const { text, code, card, footer, stoppable } = message.view;
  if (card?.controls.length === 0) return <SettledCard view={message.view} />;
  return (
    <div class={card ? `body card open ${stoppable ? "blocking" : ""}` : "body"}>
      {text && (message.author === BOT.id ? <Markdown text={text} /> : <Plain text={text} />)}
      {code && <Code {...code} whole={Boolean(card)} />}
      {card && <Controls key={card.request} card={card} place={message} />}
      {footer && <p class="footer">{footer}</p>}
    </div>
  );
}

function Files({ message: { channel, thread, id, files } }: { message: Message }) {
  const addressOf = (index: number) => `/api/files/${channel}/${thread}/${id}/${index}`;
  return (
    <div class="chips">
      {files.map(
        ({ name, mediaType }, index) =>
          mediaType === "image/png" && <img class="picture" src={addressOf(index)} alt={name} />,
      )}
      {files.map(({ name, bytes }, index) => (
        <a class="chip" href={addressOf(index)} download={name}>
          <Icon name="file" />
          <span class="name">{name}</span>
          <small>{formatBytes(bytes)}</small>
        </a>
      ))}
    </div>
  );
}

interface RowProps {
  message: Message;
  /** It follows a message by the same author. */
  continued?: boolean;
  selected?: boolean;
  /** It tells of an alert that is over. */
  resolved?: boolean;
  /** Shown to a mouse or keyboard that is on the message. A finger is never offered them. */
  tools?: ComponentChildren;
  children?: ComponentChildren;
}

export function MessageRow({ message, continued, selected, resolved, tools, children }: RowProps) {
  const { author, at, view, files, seen, stoppedBy } = message;
  return (
    <article
      class={`message ${continued ? "continued" : ""} ${selected ? "selected" : ""} ${resolved ? "resolved" : ""}`}
      aria-label={nameOf(author)}
      aria-busy={view.live}
      tabIndex={-1}
    >
      <Avatar id={author} />
      <header>
        <b>{nameOf(author)}</b>
        {author === BOT.id && <span class="tag">bot</span>}
        <time dateTime={new Date(at).toISOString()}>{formatTime(at)}</time>
        {seen && (
          <span class="seen" role="img" aria-label="Seen by the bot" title="Seen by the bot">
            <Icon name="eye" />
          </span>
        )}
      </header>
      <Body message={message} />
      {files.length > 0 && <Files message={message} />}
      {view.live && !view.card && <span class="typing" aria-hidden="true" />}
      {isAnswer(message) && <RatingButtons message={message} />}
      {stoppedBy && (
        <p class="reaction">
          <Icon name="stop" />
          <span class="unseen">Stop asked by </span>
          {stoppedBy.map(nameOf).join(", ")}
        </p>
      )}
      {children}
      {tools && <div class="tools">{tools}</div>}
    </article>
  );
}

export function NoticeRow({ notice }: { notice: PrivateNotice }) {
  const { dismiss } = useVisit();
  return (
    <article class="notice" aria-label="Only visible to you">
      <header>
        <Icon name="eye" />
        Only visible to you
        <button type="button" class="quiet" aria-label="Dismiss" title="Dismiss" onClick={() => dismiss(notice.id)}>
          <Icon name="close" />
        </button>
      </header>
      {notice.pages.map((page) => (
        <Markdown text={page} />
      ))}
    </article>
  );
}
