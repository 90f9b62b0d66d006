import type { ComponentChildren } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import { showInvisible } from "../../base/text.ts";
import type { Choice } from "../../channels/adapter.ts";
import { Code } from "../../ui/code.tsx";
import { CardControls } from "../../ui/controls.tsx";
import { formatTime } from "../../ui/format.ts";
import { Icon } from "../../ui/icon.tsx";
import { Markdown } from "../../ui/markdown.tsx";
import { post } from "./api.ts";
import { useChange } from "./loading.ts";
import { Banner, lookOf, Status } from "./parts.tsx";
import type { CardDetail, Cards, OpenCard } from "./shapes.ts";

export const cardPath = (id: string) => `/v1/cards/${encodeURIComponent(id)}`;

const decisionOf = ({ action, text, choices }: Choice) =>
  action === "answer" ? { choices, text } : { approve: action !== "deny", always: action === "always", reason: text };

/** An icon takes the place of the mark that chat puts first, which a machine may have no font for. */
const withoutMark = (footer: string) => footer.replace(/^[✓⊘⚠] /, "");

interface Props {
  card: OpenCard;
  onDecided(card: CardDetail): void;
  /** Its header. */
  children?: ComponentChildren;
}

/** A card with all that is up for approval. It keeps its size once settled, so that no other moves under the pointer. */
export function Card({ card, onDecided, children }: Props) {
  const { id, title, state, text, code, footer, controls, canDecide } = card;
  const { change, busy, error } = useChange();
  const choose = (choice: Choice) =>
    change(async () => onDecided(await post<CardDetail>(`${cardPath(id)}/decision`, decisionOf(choice))));
  const [tone, icon] = lookOf(state);
  const decision = useRef<HTMLDivElement>(null);
  useLayoutEffect(() => {
    const { current } = decision;
    if (current && state === "open") current.style.minHeight = `${current.offsetHeight}px`;
  }, []);
  return (
    <article class={state === "open" ? "card open" : "card"} aria-label={showInvisible(title)} tabIndex={-1}>
      {children}
      <Markdown text={text} />
      {code && <Code {...code} whole />}
      <div class="decision" ref={decision}>
        {state === "open" && <CardControls controls={controls} choose={choose} user="" busy={busy} error={error} />}
        <p class={state === "open" ? "footer" : `footer settled ${tone}`} role="status">
          {state !== "open" && (footer ? <Icon name={icon} /> : <Status status={state} />)}
          {[
            footer && withoutMark(footer),
            state === "open" && canDecide === false && "It needs somebody other than you",
          ]
            .filter(Boolean)
            .join(" · ")}
        </p>
      </div>
    </article>
  );
}

export function FreezeNote({ freeze }: { freeze: Cards["freeze"] }) {
  if (!freeze) return null;
  const { by, reason, until } = freeze;
  return (
    <Banner tone="bad" icon="snow">
      <b>Changes are frozen {until ? `until ${formatTime(Date.parse(until))}` : "until somebody ends the freeze"}</b>
      <p>
        {showInvisible(reason ? `${by.name}: ${reason}` : `By ${by.name}`)}
        <br />A call that changes things is refused, even if it is approved, unless its tool may run during a freeze.
      </p>
    </Banner>
  );
}
