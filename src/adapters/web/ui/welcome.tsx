import { bareId } from "../../../base/place.ts";
import { Icon } from "../../../ui/icon.tsx";
import { BOT } from "../protocol.ts";
import { newId, say } from "./api.ts";
import { Avatar } from "./people.tsx";
import { go } from "./route.ts";
import { useAct, useVisit } from "./visit.ts";

export function Welcome({ channel }: { channel: string }) {
  return (
    <div class="welcome">
      <Avatar id={BOT.id} />
      <h2>This is the start of #{bareId(channel)}</h2>
      <p>Threadhand answers every message in a thread, and shows each tool that it uses.</p>
    </div>
  );
}

/** The demo's prompts, less those that have been tried. */
export function Starters({ channel, prompts }: { channel: string; prompts: string[] }) {
  const { user } = useVisit();
  const { act, error } = useAct({ channel });
  async function start(text: string) {
    const reply = await act(() => say({ id: newId(), user, channel, text }));
    if (reply?.thread) go({ channel, thread: reply.thread });
  }
  return (
    <fieldset class="starters">
      <legend>Try it on the sample workspace</legend>
      {prompts.map((text) => (
        <button key={text} type="button" onClick={() => start(text)}>
          {text}
          <Icon name="up" />
        </button>
      ))}
      {error && (
        <p class="error" role="alert">
          {error}
        </p>
      )}
    </fieldset>
  );
}

export function DemoNote() {
  return (
    <details class="demo">
      <summary>
        <b>The model is scripted.</b> <span>The tools are real; the spend is simulated.</span> <u>Connect a real one</u>
      </summary>
      <p>
        Set <code>ANTHROPIC_API_KEY</code>, <code>OPENAI_API_KEY</code> or another provider's key, or{" "}
        <code>OLLAMA_HOST</code> for a local model, and restart the bot. Or run <code>threadhand init</code>, which also
        sets up Slack and Discord.
      </p>
    </details>
  );
}
