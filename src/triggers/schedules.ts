import { z } from "zod";
import { Actor } from "../agent/log/inputs.ts";
import { defineTool, type Tool } from "../agent/tools/tool.ts";
import { digest } from "../base/ids.ts";
import { oneLine } from "../base/text.ts";
import { TimeZone } from "../base/units.ts";
import type { Queue } from "../scheduler/scheduler.ts";
import { Records } from "../store/log.ts";
import type { Store } from "../store/store.ts";
import { firingAfter, type Recurring } from "./clock.ts";

const MOST_PER_CHANNEL = 50;
export const SCHEDULE_KEY = "schedule:";

function comesDue(cron: string): boolean {
  try {
    return firingAfter({ cron, timezone: "UTC" }, Date.now()) !== undefined;
  } catch {
    return false;
  }
}

export const NewSchedule = z.object({
  cron: z.string().refine(comesDue, 'That is not a schedule. Write five cron fields, like "0 9 * * 1-5".'),
  timezone: TimeZone,
  prompt: z
    .string()
    .min(1, "Say what to do, after the schedule.")
    .max(4000, "Say what to do in at most 4,000 characters.")
    // The model would take a command as a prompt, and do a runbook's work without any of its checks.
    .regex(
      /^(?!(@\S+\s+)?["“'‘`]?\/[a-z]+[.!?"”'’`]*(\s|$))/i,
      "A schedule sends a prompt, not a command, so start with a word. To schedule a runbook, add a trigger to the config.",
    ),
});

const Schedule = z.object({
  cron: z.string(),
  timezone: z.string(),
  prompt: z.string(),
  channel: z.string(),
  by: Actor,
});
export type Schedule = z.infer<typeof Schedule> & { id: string };

export function describeNext(schedule: Pick<Recurring, "cron" | "timezone">): string {
  const next = firingAfter(schedule, Date.now());
  const format = { dateStyle: "medium", timeStyle: "short", timeZone: schedule.timezone } as const;
  return next === undefined ? "never again" : `${new Date(next).toLocaleString("en-GB", format)} ${schedule.timezone}`;
}

export const schedulesIn = (store: Store) => new Records(store, "schedule", Schedule);

const prefixOf = (channel: string) => `${encodeURIComponent(channel)}:`;

/** The schedules that people add in chat. */
export class Schedules {
  readonly #records;

  constructor(
    store: Store,
    private readonly queue: Queue,
  ) {
    this.#records = schedulesIn(store);
  }

  async list(channel: string): Promise<Schedule[]> {
    const found: Schedule[] = [];
    for await (const key of this.#records.ids(prefixOf(channel))) {
      const schedule = await this.#records.get(key);
      if (schedule) found.push({ ...schedule, id: key.slice(prefixOf(channel).length) });
    }
    return found.sort((a, b) => (a.id < b.id ? -1 : 1));
  }

  remove(channel: string, id: string): Promise<void> {
    const key = prefixOf(channel) + id;
    return this.queue.wake(SCHEDULE_KEY + key, () => this.#records.delete(key));
  }

  /** A firing is its author's request, so that the author cannot count towards its approvals either. */
  async find(queueKey: string): Promise<Recurring | undefined> {
    const schedule = await this.#records.get(queueKey.slice(SCHEDULE_KEY.length));
    if (!schedule) return undefined;
    const { cron, timezone, channel, by, prompt } = schedule;
    return {
      cron,
      timezone,
      channel,
      actor: by,
      headline: `⏰ Scheduled by ${by.name}: ${oneLine(prompt, 200)}`,
      work: { prompt },
    };
  }

  /** Adding is a tool call, so it gets its card, its approvals and its audit record like any other. */
  tool(): Tool {
    return defineTool({
      name: "schedule_add",
      description: "Add a schedule to this channel.",
      unlisted: true,
      input: NewSchedule,
      effect: ({ cron }) => ({
        acts: [{ kind: "run", subject: cron }],
        caution: "A schedule keeps spending until it is removed.",
      }),
      preview: (schedule) => ({
        title: "Add a schedule",
        code: `When:  ${schedule.cron} (${schedule.timezone})\nFirst: ${describeNext(schedule)}\nDo:    ${schedule.prompt}`,
        language: "text",
      }),
      run: async (schedule, { call, channel, requester }) => {
        if ((await this.list(channel)).length >= MOST_PER_CHANNEL) {
          throw new Error(`This channel has its limit of ${MOST_PER_CHANNEL} schedules. Remove one first.`);
        }
        const id = digest(call).slice(0, 6);
        const key = prefixOf(channel) + id;
        await this.queue.wake(SCHEDULE_KEY + key, () =>
          this.#records.set(key, { ...schedule, channel, by: requester }),
        );
        return `Added schedule ${id}. It first runs ${describeNext(schedule)}.`;
      },
    });
  }
}
