import { formatTime, localTime } from "../../base/calendar.ts";
import type { Event } from "../log/events.ts";
import type { Call, Frame, State } from "../log/state.ts";
import type { Effect } from "../permissions/effect.ts";
import { commitIntent, type TaskContext } from "../runtime.ts";

const hadFilesBefore = ({ runs, calls }: State, at: number): boolean =>
  [...calls.values()].some(({ startedAt = at }) => startedAt < at) ||
  runs.some(({ job, queuedAt }) => queuedAt < at && job.type === "message" && job.files.length > 0);

/** Before a turn, tells the model once what has become of its workspace through no act of its own. */
export async function tellWorkspaceNews(context: TaskContext, frame: Frame): Promise<void> {
  const { setup, run, journal } = context;
  const { state } = journal;
  const { otherAt, lostAt } = (await setup.workspaceWatch?.news().catch(() => undefined)) ?? {};
  const events: Event[] = [];
  const tell = (topic: string, text: string) => {
    if (!frame.conversation.informed?.has(topic)) events.push({ type: "frame.informed", frame: frame.id, topic, text });
  };
  if (lostAt !== undefined && hadFilesBefore(state, lostAt)) {
    // The seconds tell one loss from the next.
    const { timezone = "UTC" } = state;
    const when = `${localTime(lostAt, timezone)} ${timezone}`;
    const text = `The workspace's container was replaced, and its files from before ${when} are gone, attachments too.`;
    tell(`lost ${lostAt}`, text);
    const isKnown = state.posts.some((post) => post.type === "notice" && post.text === `⚠ ${text}`);
    if (!isKnown) events.push({ type: "notice.given", text: `⚠ ${text}` });
  }
  if (otherAt !== undefined) {
    tell(
      `shared ${run.id}`,
      `Another thread is at work in this same workspace (last at ${formatTime(otherAt, state.timezone)}). ` +
        "You share its branch and its unfinished edits. Look at them before you edit, test or commit, and say if your work could collide.",
    );
  }
  if (events.length) await commitIntent(context, () => events);
}

/** Records a command or an edit for other threads to hear of. That is only a hint, so a store fault is let pass. */
export async function noteWorkspaceUse({ setup, run }: TaskContext, call: Call, { acts }: Effect, starts: boolean) {
  if (call.name !== "shell" && !acts.some(({ kind }) => kind === "edit")) return;
  await setup.workspaceWatch?.used(run.id, starts && acts.some(({ kind }) => kind !== "read")).catch(() => {});
}
