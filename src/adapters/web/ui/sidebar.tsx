import { useLayoutEffect, useRef } from "preact/hooks";
import { bareId } from "../../../base/place.ts";
import { plural } from "../../../base/text.ts";
import { BOT, IDENTITIES } from "../protocol.ts";
import type { Badges } from "./attention.ts";
import { Icon } from "./icon.tsx";
import { Avatar } from "./people.tsx";
import { useRemembered } from "./remembered.ts";
import { hrefOf } from "./route.ts";
import { Sideways } from "./sideways.tsx";
import { useVisit } from "./visit.ts";

const NEXT_THEME = { system: "dark", dark: "light", light: "system" } as const;

function Theme() {
  const [theme, setTheme] = useRemembered<keyof typeof NEXT_THEME>("theme", "system", "localStorage");
  useLayoutEffect(() => {
    document.documentElement.dataset.theme = theme;
  }, [theme]);
  return (
    <button
      type="button"
      class="quiet theme"
      aria-label={`Theme: ${theme}`}
      title={`Theme: ${theme}`}
      onClick={() => setTheme((now) => NEXT_THEME[now])}
    >
      <Icon name="theme" />
    </button>
  );
}

function Badge({ waiting = 0, unread = false }) {
  if (waiting) {
    const label = `${plural(waiting, "thread")} waiting for a decision`;
    return (
      <span class="tag waiting" role="img" aria-label={label} title={label}>
        {waiting}
      </span>
    );
  }
  return unread ? <span class="unread" role="img" aria-label="New messages" title="New messages" /> : null;
}

export function Sidebar({ channel, badges, onUser }: { channel: string; badges: Badges; onUser(user: string): void }) {
  const { site, user } = useVisit();
  const nav = useRef<HTMLElement>(null);
  // Badges change the widths, and so can push the current channel off a phone's strip.
  useLayoutEffect(() => {
    nav.current?.querySelector("[aria-current]")?.scrollIntoView({ block: "nearest", inline: "center" });
  }, [channel, JSON.stringify(badges)]);
  return (
    <aside class="sidebar">
      <div class="brand">
        <Avatar id={BOT.id} />
        <p>
          <b>Threadhand</b>
          <small>Local chat</small>
        </p>
        <Theme />
      </div>
      <nav ref={nav} aria-label="Channels">
        <p class="caption">Channels</p>
        <Sideways>
          {site.channels.map((id) => (
            <a href={hrefOf({ channel: id })} aria-current={id === channel ? "page" : undefined}>
              <span aria-hidden="true">#</span>
              {bareId(id)}
              <Badge {...badges[id]} />
            </a>
          ))}
        </Sideways>
      </nav>
      <fieldset class="identities">
        <legend class="caption">Act as</legend>
        {IDENTITIES.map(({ id, name, admin }) => (
          <label title={`${name} (${id})`}>
            <input type="radio" name="identity" aria-label={name} checked={id === user} onChange={() => onUser(id)} />
            <Avatar id={id} />
            <span class="who">
              {name}
              <small>{admin ? "Asks and approves" : "Only asks"}</small>
            </span>
          </label>
        ))}
      </fieldset>
    </aside>
  );
}
