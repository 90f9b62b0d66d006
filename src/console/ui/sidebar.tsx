import { IDENTITIES } from "../../adapters/web/protocol.ts";
import { plural } from "../../base/text.ts";
import { Icon } from "../../ui/icon.tsx";
import { ActAs, Brand, Initials } from "../../ui/sidebar.tsx";
import type { Visitor } from "../protocol.ts";
import { post } from "./api.ts";
import { useChange } from "./loading.ts";
import { Link } from "./route.tsx";

export const PAGES = [
  { path: "", label: "Waiting", icon: "clock" },
  { path: "runs", label: "Runs", icon: "list" },
  { path: "spend", label: "Spend", icon: "chart" },
  { path: "audit", label: "Audit", icon: "shield" },
] as const;

function Account({ visitor: { id, name } }: { visitor: Visitor }) {
  const { change, error } = useChange();
  const signOut = () => change(() => post("/console/sign-out").then(() => location.assign("/console/signed-out")));
  return (
    <div class="account">
      <Initials id={id} name={name} />
      <p class="who">
        <b>{name}</b>
        <small>{id}</small>
      </p>
      <button type="button" class="quiet" aria-label="Sign out" title="Sign out" onClick={signOut}>
        <Icon name="leave" />
      </button>
      {error && (
        <p class="error" role="alert">
          You are still signed in. {error}
        </p>
      )}
    </div>
  );
}

interface Props {
  page: string;
  waiting: number;
  visitor?: Visitor;
  user: string;
  onUser(user: string): void;
}

export function Sidebar({ page, waiting, visitor, user, onUser }: Props) {
  return (
    <aside class="sidebar">
      <Brand page="Console" />
      <nav aria-label="Pages">
        {PAGES.map(({ path, label, icon }) => (
          <Link to={path && `/${path}`} current={path === page}>
            <Icon name={icon} />
            {label}
            {!path && waiting > 0 && (
              <span class="tag waiting" role="img" aria-label={plural(waiting, "open card")}>
                {waiting}
              </span>
            )}
          </Link>
        ))}
      </nav>
      {visitor?.local && (
        <>
          <a class="other-page" href="/" aria-label="Local chat">
            <Icon name="thread" />
            <span class="who">Local chat</span>
          </a>
          <ActAs identities={IDENTITIES} user={user} onUser={onUser} />
        </>
      )}
      {visitor && !visitor.local && <Account visitor={visitor} />}
    </aside>
  );
}
