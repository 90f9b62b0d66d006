import { useLayoutEffect, useRef } from "preact/hooks";
import { IDENTITIES } from "../../adapters/web/protocol.ts";
import { useRemembered } from "../../ui/remembered.ts";
import type { Visitor } from "../protocol.ts";
import { actAs, get, getList } from "./api.ts";
import { AuditPage } from "./audit.tsx";
import { type Loaded, useLoad } from "./loading.ts";
import { Empty, useTitle } from "./parts.tsx";
import { useRoute } from "./route.tsx";
import { RunPage } from "./run.tsx";
import { RunsPage } from "./runs.tsx";
import type { Cards } from "./shapes.ts";
import { PAGES, Sidebar } from "./sidebar.tsx";
import { SpendPage } from "./spend.tsx";
import { WaitingPage } from "./waiting.tsx";

const CARDS_MS = 3000;
const VISITOR_MS = 60_000;

function Current({ page, id, cards }: { page: string; id?: string; cards: Loaded<Cards> }) {
  if (page === "runs") return id ? <RunPage id={decodeURIComponent(id)} cards={cards} /> : <RunsPage />;
  if (page === "spend") return <SpendPage />;
  return page === "audit" ? <AuditPage /> : <WaitingPage cards={cards} />;
}

const SignedOut = () => (
  <Empty icon="leave" title="You are no longer signed in">
    <p>Your sign-in has expired or was ended.</p>
    <button type="button" class="primary" onClick={() => location.reload()}>
      Sign in again
    </button>
  </Empty>
);

export function App() {
  const { page, id } = useRoute();
  // The local chat keeps its identity under this key too, so a tab is the same person in both.
  const [user, setUser] = useRemembered<string>("user", IDENTITIES[0].id);
  actAs(user);
  const visitor = useLoad(user, () => get<Visitor>("/console/visitor"), VISITOR_MS);
  const cards = useLoad(user, () => getList<"cards", Cards>("/v1/cards", "cards"), CARDS_MS);
  const waiting = cards.data?.cards.length ?? 0;
  useTitle(`${waiting ? `(${waiting}) ` : ""}${PAGES.find(({ path }) => path === page)?.label}`);

  // The keyboard and a screen reader follow a link to its page.
  const content = useRef<HTMLDivElement>(null);
  const hasMoved = useRef(false);
  useLayoutEffect(() => {
    if (hasMoved.current) content.current?.focus();
    hasMoved.current = true;
  }, [page, id]);

  const isOut = cards.error?.status === 401;
  return (
    <>
      <Sidebar
        page={page}
        waiting={waiting}
        visitor={isOut ? undefined : visitor.data}
        user={user}
        onUser={(next) => setUser(() => next)}
      />
      <main>
        <p class="trouble" role="status">
          {cards.error && !isOut && cards.data && "The bot is out of reach. Reconnecting…"}
        </p>
        <div class="content" key={`${page}/${id} ${user}`} ref={content} tabIndex={-1}>
          <div class="stack page">{isOut ? <SignedOut /> : <Current page={page} id={id} cards={cards} />}</div>
        </div>
      </main>
    </>
  );
}
