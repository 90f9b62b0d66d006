import { useLayoutEffect, useRef } from "preact/hooks";
import type { Target } from "../../../base/place.ts";
import { usePageEvent } from "../../../ui/events.ts";
import { formatBytes } from "../../../ui/format.ts";
import { Icon } from "../../../ui/icon.tsx";
import { isTouch, sendsOnEnter } from "../../../ui/keys.ts";
import { MOST_FILES, type Reply } from "../protocol.ts";
import { say } from "./api.ts";
import { useDraft } from "./draft.ts";
import { useHints } from "./hints.tsx";
import { nameOf } from "./people.tsx";
import { useAct, useVisit } from "./visit.ts";

interface Props {
  target: Target;
  label: string;
  /** It takes the keyboard when it becomes the one in front. */
  active: boolean;
  onSent(reply: Reply): void;
}

export function Composer({ target, label, active, onSent }: Props) {
  const { site, user, voice } = useVisit();
  const { act, busy, error, setError } = useAct(target);
  const { id, text, files, lost, write, sent } = useDraft(target);
  const field = useRef<HTMLTextAreaElement>(null);
  const picker = useRef<HTMLInputElement>(null);
  const hints = useHints(text, write);
  const empty = !text.trim() && files.length === 0;

  useLayoutEffect(() => {
    if (active && !isTouch()) field.current?.focus();
  }, [active]);

  function attach(next: File[]) {
    if (busy) return;
    if (next.length > MOST_FILES || next.reduce((sum, { size }) => sum + size, 0) > site.attachmentBytes) {
      setError(`A message holds up to ${MOST_FILES} files and ${formatBytes(site.attachmentBytes)} in all.`);
      return;
    }
    setError(undefined);
    write(text, next);
    field.current?.focus();
  }

  function takeFiles(event: Event, transfer: DataTransfer | null) {
    if (!transfer?.files.length) return;
    event.preventDefault();
    attach([...files, ...transfer.files]);
  }

  // A file dropped in a pane goes to that pane's composer, and one dropped elsewhere to the composer in front.
  usePageEvent("dragover", (event) => event.dataTransfer?.types.includes("Files") && event.preventDefault());
  usePageEvent("drop", (event) => {
    const pane = event.target instanceof Element && event.target.closest(".pane:has(.composer)");
    if (pane ? pane.contains(field.current) : active) takeFiles(event, event.dataTransfer);
  });

  const problem = error ?? (lost.length > 0 && `Reloading the page dropped ${lost.join(", ")}. Attach again to send.`);

  async function send(event: Event) {
    event.preventDefault();
    const reply = empty ? undefined : await act(() => say({ ...target, id, text, user }, files));
    if (!reply) return;
    sent();
    // The Send button is about to be disabled, and would drop the keyboard.
    if (!isTouch()) field.current?.focus();
    onSent(reply);
  }

  async function talk() {
    const reply = await act(() => voice.start({ ...target, user }));
    if (reply) onSent(reply);
  }

  return (
    <form class="composer" onSubmit={send}>
      {hints.list}
      {problem && (
        <p class="error" role="alert">
          {problem}
        </p>
      )}
      <div class="field">
        {files.length > 0 && (
          <div class="chips">
            {files.map((file) => (
              <button
                type="button"
                class="chip"
                aria-label={`Remove ${file.name}`}
                onClick={() => attach(files.filter((other) => other !== file))}
              >
                <span class="name">{file.name}</span>
                <small>{formatBytes(file.size)}</small>
                <Icon name="close" />
              </button>
            ))}
          </div>
        )}
        <textarea
          ref={field}
          rows={1}
          aria-label={label}
          aria-autocomplete="list"
          {...hints.aria}
          placeholder={`${label}…`}
          value={text}
          readOnly={busy}
          onInput={(event) => write(event.currentTarget.value)}
          onPaste={(event) => takeFiles(event, event.clipboardData)}
          onKeyDown={(event) => (hints.takeKey(event) ? event.preventDefault() : sendsOnEnter(event) && send(event))}
        />
        <div class="bar">
          <button
            type="button"
            class="quiet"
            aria-label="Attach files"
            title="Attach files"
            onClick={() => picker.current?.click()}
          >
            <Icon name="attach" />
          </button>
          {site.voice.includes(target.channel) && (
            <button
              type="button"
              class="quiet"
              aria-label="Start a voice call"
              title="Start a voice call (experimental)"
              disabled={voice.call !== undefined}
              onClick={talk}
            >
              <Icon name="microphone" />
            </button>
          )}
          <small>
            As <b>{nameOf(user)}</b> · type <kbd>/</kbd> for commands
          </small>
          <button type="submit" class="primary send" aria-label="Send" title="Send (Enter)" disabled={empty}>
            <Icon name={busy ? "spinner" : "up"} />
          </button>
        </div>
      </div>
      <input
        ref={picker}
        type="file"
        multiple
        hidden
        onChange={({ currentTarget }) => {
          attach([...files, ...(currentTarget.files ?? [])]);
          currentTarget.value = "";
        }}
      />
    </form>
  );
}
