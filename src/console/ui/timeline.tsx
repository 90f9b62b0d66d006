import type { ComponentChildren } from "preact";
import { plural, showInvisible } from "../../base/text.ts";
import { Code } from "../../ui/code.tsx";
import { Icon, type IconName } from "../../ui/icon.tsx";
import { Markdown } from "../../ui/markdown.tsx";
import { Plain } from "../../ui/plain.tsx";
import { Card } from "./card.tsx";
import { WORDS } from "./feedback.tsx";
import { labelOf, lookOf } from "./parts.tsx";
import type { RunDetail, TimelineItem } from "./shapes.ts";
import { dollars, formatElapsed, gistOf, prettyJson } from "./words.ts";

const CLOCK = new Intl.DateTimeFormat(undefined, { timeStyle: "medium", hourCycle: "h23" });

interface EntryProps {
  at?: string;
  look: [tone: string, icon: IconName];
  children: ComponentChildren;
}

const Entry = ({ at, look: [tone, icon], children }: EntryProps) => (
  <li>
    {at && (
      <time dateTime={at} title={new Date(at).toLocaleString()}>
        {CLOCK.format(new Date(at))}
      </time>
    )}
    <span class={`dot ${tone}`}>
      <Icon name={icon} />
    </span>
    <div class="what">{children}</div>
  </li>
);

/** Long arguments are cut off, and are then no JSON. */
function parsed(args: string): unknown {
  try {
    return JSON.parse(args);
  } catch {
    return args;
  }
}

function Call({ call }: { call: Extract<TimelineItem, { type: "call" }> }) {
  const { tool, member, state, durationMs } = call;
  const args = parsed(call.args);
  const facts = [member && `by ${member}`, labelOf(state), durationMs !== undefined && formatElapsed(durationMs)];
  return (
    <details class="call">
      <summary>
        <code>
          <b>{showInvisible(tool)}</b> {gistOf(args)}
        </code>
        <small>{facts.filter(Boolean).join(" · ")}</small>
      </summary>
      <Code text={prettyJson(args)} />
    </details>
  );
}

function Item({ item, onDecided }: { item: TimelineItem; onDecided(): void }) {
  const { at } = item;
  switch (item.type) {
    case "text":
      return (
        <Entry at={at} look={["busy", "thread"]}>
          <Markdown text={item.text} />
        </Entry>
      );
    case "call":
      return (
        <Entry at={at} look={lookOf(item.state)}>
          <Call call={item} />
        </Entry>
      );
    case "check":
      return (
        <Entry at={at} look={lookOf(item.passed ? "passed" : "failed")}>
          <p>The step's check {item.passed ? "passed" : "failed"}</p>
          {item.command && <Code text={showInvisible(item.command)} />}
        </Entry>
      );
    case "card":
      return (
        <Entry at={at} look={lookOf(item.card.state)}>
          <Card card={item.card} onDecided={onDecided} />
        </Entry>
      );
    case "cost":
      return (
        <Entry at={at} look={["minor", "coin"]}>
          <small>
            {[item.model, plural(item.tokens, "token"), item.usd === undefined ? "no price" : dollars(item.usd)]
              .filter(Boolean)
              .join(" · ")}
          </small>
        </Entry>
      );
  }
}

function Request({ run: { requester, queuedAt, prompt, runbook, inputs = {} } }: { run: RunDetail }) {
  const given = Object.entries(inputs).map(([name, value]) => `${name}: ${value}`);
  return (
    <Entry at={queuedAt} look={["neutral", "next"]}>
      <p>
        <b>{requester.name}</b> {runbook ? "started the runbook " : "asked"}
        {runbook && <b>{runbook}</b>}
      </p>
      {prompt && <Plain text={prompt} />}
      {given.length > 0 && <Code text={showInvisible(given.join("\n"))} />}
    </Entry>
  );
}

export function Timeline({ run, items, onDecided }: { run: RunDetail; items: TimelineItem[]; onDecided(): void }) {
  return (
    <ol class="timeline" aria-label="Timeline">
      <Request run={run} />
      {items.map((item) => (
        <Item key={item.key} item={item} onDecided={onDecided} />
      ))}
      <Entry at={run.endedAt} look={lookOf(run.status)}>
        <p role="status">
          <b>{labelOf(run.status)}</b>
          {run.detail && ` · ${run.detail}`}
        </p>
        {run.runbook && run.status === "completed" && <Markdown text={run.text} />}
      </Entry>
      {run.feedback?.map(({ by, rating }) => (
        <Entry key={by.id} look={[rating === "up" ? "good" : "bad rating-down", "thumb"]}>
          <p>
            <b>{by.name}</b> found the answer {WORDS[rating]}
          </p>
        </Entry>
      ))}
    </ol>
  );
}
