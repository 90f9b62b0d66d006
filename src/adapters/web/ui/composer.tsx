import { useLayoutEffect, useRef, useState } from "preact/hooks";
import type { Target } from "../../../channels/adapter.ts";
import { MOST_FILES, type Reply } from "../protocol.ts";
import { newId, say } from "./api.ts";
import { formatBytes } from "./format.ts";
import { useHints } from "./hints.tsx";
import { Icon } from "./icon.tsx";
import { isTouch, sendsOnEnter } from "./keys.ts";
import { nameOf } from "./people.tsx";
import { useRemembered } from "./remembered.ts";
import { hrefOf } from "./route.ts";
import { useAct, useVisit } from "./visit.ts";

interface Props {
  target: Target;
  label: string;
  /** It takes the keyboard when it becomes the one in front. */
  active: boolean;
  onSent(reply: Reply): void;
}

export function Composer({ target, label, active, onSent }: Props) {
  const { site, user } = useVisit();
  const { act, busy, error, setError } = useAct(target);
  // The id changes only with the draft, so sending again after an error, even after a reload, cannot double it.
  const [draft, setDraft] = useRemembered(`draft ${hrefOf(target)}`, { text: "", id: newId() });
  const [files, setFiles] = useState<File[]>([]);
  const field = useRef<HTMLTextAreaElement>(null);
  const picker = useRef<HTMLInputElement>(null);
  const write = (text: string) => setDraft(() => ({ text, id: newId() }));
  const hints = useHints(draft.text, write);
  const empty = !draft.text.trim() && files.length === 0;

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
    setFiles(next);
    write(draft.text);
    field.current?.focus();
  }

  function takeFiles(event: Event, transfer: DataTransfer | null) {
    if (!transfer?.files.length) return;
    event.preventDefault();
    attach([...files, ...transfer.files]);
  }

  async function send(event: Event) {
    event.preventDefault();
    const reply = empty ? undefined : await act(() => say({ ...target, ...draft, user }, files));
    if (!reply) return;
    write("");
    setFiles([]);
    onSent(reply);
  }

  return (
    <form
      class="composer"
      onSubmit={send}
      onDragOver={(event) => event.dataTransfer?.types.includes("Files") && event.preventDefault()}
      onDrop={(event) => takeFiles(event, event.dataTransfer)}
    >
      {hints.list}
      {error && (
        <p class="error" role="alert">
          {error}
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
          value={draft.text}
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
          <small>
            As <b>{nameOf(user)}</b> · type <kbd>/</kbd> for commands
          </small>
          <button type="submit" class="primary send" aria-label="Send" title="Send (Enter)" disabled={empty}>
            <Icon name={busy ? "spinner" : "send"} />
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
