import { bareId } from "../../../base/place.ts";
import { Icon } from "../../../ui/icon.tsx";
import { nameOf } from "./people.tsx";
import { hrefOf } from "./route.ts";
import { useVisit } from "./visit.ts";

const STATES = { connecting: "Connecting", listening: "Listening", muted: "Muted" };

/** Shown on every page for as long as the microphone is on. */
export function CallBar() {
  const { call, mute, hangUp } = useVisit().voice;
  if (!call) return null;
  const { state, user, channel } = call;
  return (
    <section class={`call ${state}`} aria-label="Voice call">
      <Icon name={state === "connecting" ? "spinner" : state === "muted" ? "muted" : "microphone"} />
      <p role="status">
        <b>{STATES[state]}</b> · as {nameOf(user)} in <a href={hrefOf(call)}>#{bareId(channel)}</a>
      </p>
      {state !== "connecting" && (
        <button type="button" onClick={() => mute(state !== "muted")}>
          {state === "muted" ? "Unmute" : "Mute"}
        </button>
      )}
      <button type="button" onClick={hangUp}>
        Hang up
      </button>
    </section>
  );
}
