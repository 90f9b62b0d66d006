import { useLayoutEffect } from "preact/hooks";
import { bareId } from "../../../channels/adapter.ts";
import { BOT, IDENTITIES } from "../protocol.ts";
import { Icon } from "./icon.tsx";
import { Avatar } from "./people.tsx";
import { useRemembered } from "./remembered.ts";
import { hrefOf } from "./route.ts";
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

export function Sidebar({ channel, onUser }: { channel: string; onUser(user: string): void }) {
  const { site, user } = useVisit();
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
      <nav aria-label="Channels">
        <p class="caption">Channels</p>
        {site.channels.map((id) => (
          <a href={hrefOf({ channel: id })} aria-current={id === channel ? "page" : undefined}>
            <span aria-hidden="true">#</span>
            {bareId(id)}
          </a>
        ))}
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
