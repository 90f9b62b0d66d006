import { useLayoutEffect } from "preact/hooks";
import { bareId } from "../base/place.ts";
import { Icon } from "./icon.tsx";
import logo from "./logo.svg";
import { useRemembered } from "./remembered.ts";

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

export const Logo = () => <img class="avatar" src={logo} alt="" />;

export function Initials({ id, name }: { id: string; name: string }) {
  const initials = name.split(/\s+/, 2).map(([first = ""]) => first);
  return (
    <span class="avatar" data-person={bareId(id)} aria-hidden="true">
      {initials.join("").toUpperCase()}
    </span>
  );
}

export const Brand = ({ page }: { page: string }) => (
  <div class="brand">
    <Logo />
    <p>
      <b>Threadhand</b>
      <small>{page}</small>
    </p>
    <Theme />
  </div>
);

interface ActAsProps {
  identities: readonly { id: string; name: string; admin: boolean }[];
  user: string;
  onUser(user: string): void;
}

/** Chooses one of the local chat's identities. */
export const ActAs = ({ identities, user, onUser }: ActAsProps) => (
  <fieldset class="identities">
    <legend class="caption">Act as</legend>
    {identities.map(({ id, name, admin }) => (
      <label title={`${name} (${id})`}>
        <input type="radio" name="identity" aria-label={name} checked={id === user} onChange={() => onUser(id)} />
        <Initials id={id} name={name} />
        <span class="who">
          {name}
          <small>{admin ? "Asks and approves" : "Only asks"}</small>
        </span>
      </label>
    ))}
  </fieldset>
);
