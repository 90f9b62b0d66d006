import { hostname } from "node:os";
import { sessionIdOf } from "../agent/log/state.ts";
import { escapeMarkdown } from "../base/markdown.ts";
import { BOT } from "../sessions/inbox.ts";
import { findOrphans } from "../workspace/local/process/orphans.ts";
import type { Services } from "./services.ts";

const MOST_NAMED = 10;

/**
 * Tells each thread of its command that outlived a killed bot. The command is left to run: somebody approved it, and a
 * deploy that is ended halfway can do more harm.
 */
export async function reportOrphans({ sessions, inbox, log }: Pick<Services, "sessions" | "inbox" | "log">) {
  for (const [owner, processes] of await findOrphans()) {
    const session = await sessions.open(sessionIdOf(owner));
    const call = session?.state.calls.get(owner);
    // What a finished command left running, such as a server, was meant to stay.
    const isUnfinished = call ? (call.result?.outcome ?? "unknown") === "unknown" : session?.state.active?.id === owner;
    if (!session || !isUnfinished) continue;
    const what = call ? `The ${call.name} call` : "A runbook's check";
    const text =
      `${what} that began before the bot's restart is still running on ${hostname()}, and its result will not be seen. ` +
      `Wait for it, or end it there with: kill ${processes.slice(0, MOST_NAMED).join(" ")}`;
    log.warn({ session: session.id, call: owner, processes }, "a command outlived the bot, and is still running");
    await inbox.submit(session, [
      { type: "notice", id: `orphan:${owner}`, actor: BOT, text: `⚠ ${escapeMarkdown(text)}` },
      { type: "remark", id: `orphan-remark:${owner}`, actor: BOT, text, files: [], person: false },
    ]);
  }
}
