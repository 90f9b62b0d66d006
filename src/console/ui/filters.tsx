import { useEffect, useId, useRef, useState } from "preact/hooks";
import { Icon } from "../../ui/icon.tsx";
import { getList, type Page } from "./api.ts";
import { useLoad } from "./loading.ts";
import { setFilters, useRoute } from "./route.tsx";
import { channelLabel } from "./words.ts";

// Each control here reads and writes one parameter of the address.

const TYPING_MS = 250;
const CHANNELS_MS = 300_000;

type Options = [value: string, label: string][];

export function TextFilter({ name, label, wide }: { name: string; label: string; wide?: boolean }) {
  const value = useRoute().query[name] ?? "";
  const [typed, setTyped] = useState<string>();
  const timer = useRef<ReturnType<typeof setTimeout>>(undefined);
  useEffect(() => () => clearTimeout(timer.current), []);
  function type(text: string) {
    setTyped(text);
    clearTimeout(timer.current);
    timer.current = setTimeout(() => {
      setFilters({ [name]: text });
      setTyped(undefined);
    }, TYPING_MS);
  }
  return (
    <label class={wide ? "field wide" : "field"}>
      {wide && <Icon name="search" />}
      <input
        type="search"
        aria-label={label}
        placeholder={label}
        maxLength={400}
        value={typed ?? value}
        onInput={(event) => type(event.currentTarget.value)}
      />
    </label>
  );
}

export function DateFilter({ name, label }: { name: string; label: string }) {
  const value = useRoute().query[name] ?? "";
  return (
    <label class="field">
      <small>{label}</small>
      <input type="date" value={value} onChange={(event) => setFilters({ [name]: event.currentTarget.value })} />
    </label>
  );
}

export function SelectFilter({ name, label, options }: { name: string; label: string; options: Options }) {
  const value = useRoute().query[name] ?? "";
  const unlisted: Options = options.some(([each]) => each === value) ? [] : [[value, value]];
  return (
    <label class="field">
      <select aria-label={label} value={value} onChange={(event) => setFilters({ [name]: event.currentTarget.value })}>
        {[...options, ...unlisted].map(([each, text]) => (
          <option key={each} value={each}>
            {text}
          </option>
        ))}
      </select>
    </label>
  );
}

type Channels = Page & { channels: { id: string; name?: string; direct: boolean }[] };

export function ChannelFilter() {
  const { data } = useLoad("channels", () => getList<"channels", Channels>("/v1/channels", "channels"), CHANNELS_MS);
  const options: Options = (data?.channels ?? []).map(({ id, name, direct }) => [
    id,
    direct ? "Direct message" : channelLabel({ channel: id, channelName: name }),
  ]);
  options.sort(([, a], [, b]) => a.localeCompare(b));
  return <SelectFilter name="channel" label="Channel" options={[["", "All channels"], ...options]} />;
}

/** A few choices side by side. */
export function Segments({ name, label, options }: { name: string; label: string; options: Options }) {
  const value = useRoute().query[name] ?? "";
  const group = useId();
  return (
    <fieldset class="segments" aria-label={label}>
      {options.map(([each, text]) => (
        <label key={each}>
          <input type="radio" name={group} checked={each === value} onChange={() => setFilters({ [name]: each })} />
          {text}
        </label>
      ))}
    </fieldset>
  );
}
