import type { ComponentChildren } from "preact";
import { useEffect } from "preact/hooks";
import { formatTime } from "../../ui/format.ts";
import { Icon, type IconName } from "../../ui/icon.tsx";
import type { Page } from "./api.ts";
import type { Loaded } from "./loading.ts";
import { capitalised } from "./words.ts";

type Children = { children?: ComponentChildren };

export function Heading({ title, note, children }: { title: string; note?: ComponentChildren } & Children) {
  return (
    <header class="heading">
      <div>
        <h1>{title}</h1>
        {note && <p class="byline">{note}</p>}
      </div>
      {children}
    </header>
  );
}

export function useTitle(title: string): void {
  useEffect(() => {
    document.title = `${title} · Threadhand`;
  }, [title]);
}

export const Empty = ({ icon, title, children }: { icon: IconName; title: string } & Children) => (
  <div class="empty">
    <Icon name={icon} />
    <h2>{title}</h2>
    {children}
  </div>
);

type Tone = "good" | "bad" | "wait" | "busy" | "neutral";

export const Banner = ({ tone, icon, children }: { tone: Tone; icon: IconName } & Children) => (
  <div class={`banner ${tone}`} role="status">
    <Icon name={icon} />
    <div>{children}</div>
  </div>
);

/** Shows what has loaded, and otherwise that it is loading or why it did not. */
export function Await<T>({ loaded, children }: { loaded: Loaded<T>; children(data: T): ComponentChildren }) {
  const { data, error, stale, refresh } = loaded;
  if (data !== undefined) {
    return (
      <div class="stack" aria-busy={stale}>
        {(data as Page).incomplete && (
          <Banner tone="wait" icon="warning">
            Something may be missing: older threads are still being indexed, or your rights could not be looked up.
          </Banner>
        )}
        {children(data)}
        {error && (
          <p class="error" role="alert">
            This may be out of date. {error.message}
          </p>
        )}
      </div>
    );
  }
  if (!error) {
    return (
      <div class="skeleton" role="progressbar" aria-label="Loading">
        <i />
        <i />
        <i />
      </div>
    );
  }
  return (
    <Empty icon="warning" title={error.status === 404 ? "Not found" : "This could not be loaded"}>
      <p role="alert">{error.message}</p>
      <button type="button" onClick={refresh}>
        Try again
      </button>
    </Empty>
  );
}

export const More = ({ list }: { list: Loaded<Page> & { showMore(): void } }) =>
  list.data?.next ? (
    <button type="button" class="show-more" onClick={list.showMore}>
      Show more
    </button>
  ) : null;

const LOOKS: [Tone, IconName, string[]][] = [
  ["good", "check", ["completed", "ok", "approved", "answered", "passed", "raised"]],
  ["bad", "close", ["failed", "denied", "rejected"]],
  ["wait", "pause", ["waiting", "open", "signing"]],
  ["wait", "warning", ["unknown", "undelivered", "limit", "budget"]],
  ["busy", "spinner", ["running", "working", "checking", "retry"]],
  ["neutral", "barred", ["stopped", "expired", "withdrawn"]],
];
const LABELS: Record<string, string> = {
  ok: "Done",
  limit: "Hit a limit",
  budget: "Over budget",
  unknown: "Outcome unknown",
  signing: "Waiting for sign-off",
};

export const labelOf = (status: string): string => LABELS[status] ?? capitalised(status);

export function lookOf(status: string): [Tone, IconName] {
  if (status.endsWith("refused")) return ["bad", "barred"];
  const [tone = "neutral", icon = "ring"] = LOOKS.find(([, , statuses]) => statuses.includes(status)) ?? [];
  return [tone, icon];
}

/** Of a run, a call, a card or an audit record. */
export function Status({ status }: { status: string }) {
  const [tone, icon] = lookOf(status);
  return (
    <span class={`status ${tone}`}>
      <Icon name={icon} />
      {labelOf(status)}
    </span>
  );
}

export const Time = ({ at }: { at: string }) => (
  <time dateTime={at} title={new Date(at).toLocaleString()}>
    {formatTime(Date.parse(at))}
  </time>
);

export const ChatLink = ({ link }: { link?: string }) =>
  link && /^https?:/.test(link) ? (
    <a href={link} target="_blank" rel="noopener noreferrer">
      Open in chat
    </a>
  ) : null;

export const Figure = ({ label, note, children }: { label: string; note?: string } & Children) => (
  <div>
    <dt>{label}</dt>
    <dd>
      {children}
      {note && <small>{note}</small>}
    </dd>
  </div>
);
