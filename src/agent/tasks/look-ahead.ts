import { MOST_CARDS, tooManyCards } from "../batch-limits.ts";
import type { Event } from "../log/events.ts";
import type { Frame } from "../log/state.ts";
import { commitIntent, type TaskContext } from "../runtime.ts";
import { cardFor } from "./approval.ts";
import { inspect } from "./inspect.ts";
import { noteWorkspaceUse } from "./workspace-news.ts";

/**
 * Looks over a batch before any of it runs, to find the calls that can run together and to open its cards at once.
 * It decides nothing: each call is inspected again just before it runs.
 */
export async function lookAhead(context: TaskContext, frame: Frame): Promise<void> {
  const parallel: string[] = [];
  const cards: Event[] = [];
  const touched = new Set<string>();
  for (const call of frame.batch.filter(({ result }) => !result)) {
    try {
      const inspection = await inspect(context, call);
      const { tool, effect, decision } = inspection;
      const reads = effect.acts.every(({ kind }) => kind === "read");
      const subjects = reads && "run" in tool ? [] : effect.acts.map(({ subject }) => `${reads}:${subject}`);
      // A second edit of one file, or a second task for one member, depends on how the first ends.
      const dependent = subjects.some((subject) => touched.has(subject));
      for (const subject of subjects) touched.add(subject);
      if (dependent) continue;
      if (decision.verdict === "allow" && reads) parallel.push(call.id);
      if (decision.verdict !== "ask") continue;
      await noteWorkspaceUse(context, call, effect, false);
      cards.push(cards.length < MOST_CARDS ? await cardFor(context, call, inspection) : tooManyCards(call));
    } catch {
      // It may work once the calls before it have run; if not, it fails then.
    }
  }
  await commitIntent(context, () => [{ type: "calls.planned", frame: frame.id, parallel }, ...cards]);
}
