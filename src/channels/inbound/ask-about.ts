import type { Input } from "../../agent/log/inputs.ts";
import { escapeMarkdown } from "../../base/markdown.ts";
import { BOT } from "../../sessions/inbox.ts";
import type { Sessions } from "../../sessions/sessions.ts";
import type { Inbound } from "../adapter.ts";
import type { Access } from "./access.ts";
import type { StartRun } from "./start-run.ts";

/** The person typed nothing. The message itself reaches the model as data, since its words are somebody else's. */
const REQUEST =
  "[Chose “Ask Threadhand” on the quoted message.] Explain it. If it reports a problem or asks a question, look into that. Change nothing yet.";

interface AskDeps {
  sessions: Sessions;
  startRun: StartRun;
  accessTo(channel: string): Access;
}

/** "Ask Threadhand" in a message's menu starts a run in that message's thread. */
export const askHandler =
  ({ sessions, startRun, accessTo }: AskDeps) =>
  async ({ id: event, user, message: about }: Extract<Inbound, { type: "ask" }>): Promise<undefined> => {
    const { channel, thread, direct, text: title } = about;
    const id = `ask:${event}`;
    const { name } = await accessTo(channel).asker(user, direct);
    // Others cannot see that a menu was used, so the thread is told who asked.
    const text = `${escapeMarkdown(name)} asked me about ${about.id === thread ? "this message" : "a message above"}.`;
    const notices: Input[] = direct ? [] : [{ type: "notice", id: `typed:${id}`, actor: BOT, text }];
    await startRun({
      id,
      by: { person: user },
      job: { type: "message", text: REQUEST, files: [] },
      where: (await sessions.find({ channel, thread })) ?? { channel, thread, title, direct },
      about,
      before: () => notices,
    });
  };
