import { useEffect, useState } from "preact/hooks";
import { bareId, type Notice, type Target } from "../../../channels/adapter.ts";
import { IDENTITIES } from "../protocol.ts";
import { newId } from "./api.ts";
import { type Connection, useFeed } from "./feed.ts";
import { ChannelPane, ThreadPane } from "./panes.tsx";
import { useRemembered } from "./remembered.ts";
import { useRoute } from "./route.ts";
import { Sidebar } from "./sidebar.tsx";
import { type Private, VisitContext } from "./visit.ts";
import { DemoNote } from "./welcome.tsx";

const THREADS_A_PAGE = 50;
const KEPT_NOTICES = 30;

const TROUBLE: Record<Connection, string> = {
  open: "",
  lost: "The bot is out of reach. Reconnecting…",
  refused: "This page's link is no longer valid. Open the one that the bot printed when it last started.",
};

export function App() {
  const route = useRoute();
  const [count, setCount] = useState(THREADS_A_PAGE);
  const { shown, connection } = useFeed(route, count);
  const [user, setUser] = useRemembered<string>("user", IDENTITIES[0].id);
  const [notices, setNotices] = useRemembered<Private[]>("notices", []);

  useEffect(() => {
    if (shown) document.title = `#${bareId(shown.channel)} · Threadhand`;
  }, [shown?.channel]);

  const trouble = (
    <p class="trouble" role="status">
      {TROUBLE[connection]}
    </p>
  );
  if (!shown) return trouble;

  const { site, channel } = shown;
  const { thread } = route;
  const visit = {
    site,
    user,
    notices,
    notify(target: Target, pages: Notice) {
      const notice = { ...target, id: newId(), user, at: Date.now(), pages };
      setNotices((before) => [...before, notice].slice(-KEPT_NOTICES));
    },
    dismiss: (id: string) => setNotices((before) => before.filter((notice) => notice.id !== id)),
  };

  return (
    <VisitContext.Provider value={visit}>
      <Sidebar channel={channel} onUser={(id) => setUser(() => id)} />
      <main>
        {trouble}
        {site.demo && <DemoNote />}
        <div class={thread ? "panes split" : "panes"}>
          <ChannelPane key={channel} shown={shown} open={thread} onOlder={() => setCount(count + THREADS_A_PAGE)} />
          {thread && (
            <ThreadPane
              key={thread}
              place={{ channel, thread }}
              messages={shown.thread === thread ? shown.messages : undefined}
            />
          )}
        </div>
      </main>
    </VisitContext.Provider>
  );
}
