import { useState } from "preact/hooks";
import type { Target } from "../../../base/place.ts";
import type { Notice } from "../../../channels/adapter.ts";
import { useRemembered } from "../../../ui/remembered.ts";
import { type Activity, IDENTITIES } from "../protocol.ts";
import { newId } from "./api.ts";
import { useAttention } from "./attention.ts";
import { useCall } from "./call.ts";
import { CallBar } from "./call-bar.tsx";
import { type Connection, type Shown, useFeed } from "./feed.ts";
import { ChannelPane, ThreadPane } from "./panes.tsx";
import { hrefOf, useRoute } from "./route.ts";
import { Sidebar } from "./sidebar.tsx";
import { type PrivateNotice, VisitContext } from "./visit.ts";
import { DemoNote } from "./welcome.tsx";

const THREADS_A_PAGE = 50;
const KEPT_NOTICES = 30;

const TROUBLE: Record<Connection, string> = {
  open: "",
  lost: "The bot is out of reach. Reconnecting…",
  refused: "This page's link is no longer valid. Open the one that the bot printed when it last started.",
};

const Trouble = ({ connection }: { connection: Connection }) => (
  <p class="trouble" role="status">
    {TROUBLE[connection]}
  </p>
);

const contentOf = (notice: PrivateNotice) => JSON.stringify([notice.user, hrefOf(notice), notice.pages]);

interface Props {
  route: Target;
  shown: Shown;
  activity: Activity;
  connection: Connection;
  onOlder(): void;
}

function Chat({ route, shown, activity, connection, onOlder }: Props) {
  const { site } = shown;
  const { thread } = route;
  // The address leads, and `shown` follows once it has loaded. For an unknown channel, the server shows its first.
  const channel = site.channels.includes(route.channel) ? route.channel : (site.channels[0] ?? "");
  const loaded = shown.channel === channel ? shown : undefined;
  const [user, setUser] = useRemembered<string>("user", IDENTITIES[0].id);
  const [notices, setNotices] = useRemembered<PrivateNotice[]>(`notices ${site.install}`, []);
  const badges = useAttention(site.install, channel, activity);
  const voice = useCall();

  const visit = {
    voice,
    site,
    user,
    notices,
    connected: connection === "open",
    notify(target: Target, pages: Notice) {
      const notice = { ...target, id: newId(), user, at: Date.now(), pages };
      // A repeated notice replaces the earlier one. Otherwise four refused clicks would push their card off the screen.
      const differs = (other: PrivateNotice) => contentOf(other) !== contentOf(notice);
      setNotices((before) => [...before.filter(differs), notice].slice(-KEPT_NOTICES));
    },
    dismiss: (id: string) => setNotices((before) => before.filter((notice) => notice.id !== id)),
  };

  return (
    <VisitContext.Provider value={visit}>
      <Sidebar channel={channel} badges={badges} onUser={(id) => setUser(() => id)} />
      <main>
        <Trouble connection={connection} />
        <CallBar />
        {site.demo && <DemoNote />}
        <div class={thread ? "panes split" : "panes"}>
          <ChannelPane key={channel} channel={channel} shown={loaded} open={thread} onOlder={onOlder} />
          {thread && (
            <ThreadPane
              key={hrefOf({ channel, thread })}
              place={{ channel, thread }}
              messages={loaded?.thread === thread ? loaded.messages : undefined}
            />
          )}
        </div>
      </main>
    </VisitContext.Provider>
  );
}

export function App() {
  const route = useRoute();
  const [count, setCount] = useState(THREADS_A_PAGE);
  const { shown, ...feed } = useFeed(route, count);
  if (!shown) return <Trouble connection={feed.connection} />;
  return <Chat {...feed} route={route} shown={shown} onOlder={() => setCount(count + THREADS_A_PAGE)} />;
}
