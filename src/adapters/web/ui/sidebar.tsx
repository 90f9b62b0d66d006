import { useLayoutEffect, useRef } from "preact/hooks";
import { bareId } from "../../../base/place.ts";
import { plural } from "../../../base/text.ts";
import { Icon } from "../../../ui/icon.tsx";
import { ActAs, Brand } from "../../../ui/sidebar.tsx";
import { Sideways } from "../../../ui/sideways.tsx";
import { IDENTITIES } from "../protocol.ts";
import type { Badges } from "./attention.ts";
import { hrefOf } from "./route.ts";
import { useVisit } from "./visit.ts";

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
      <Brand page="Local chat" />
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
      <a class="other-page" href="/console" aria-label="Console">
        <Icon name="chart" />
        <span class="who">Console</span>
      </a>
      <ActAs identities={IDENTITIES} user={user} onUser={onUser} />
    </aside>
  );
}
