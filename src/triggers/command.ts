import { oneStep } from "../agent/runbooks/definition.ts";
import { escapeMarkdown, inlineCode } from "../base/markdown.ts";
import { bareId } from "../base/place.ts";
import { oneLine } from "../base/text.ts";
import type { Command, Invocation } from "../channels/inbound/commands/command.ts";
import { readAddition } from "./addition.ts";
import { describeNext, NewSchedule, type Schedules } from "./schedules.ts";
import type { TriggerSettings } from "./settings.ts";

const USAGE =
  'Add one with `/schedule add "0 9 * * 1-5" Europe/Berlin Summarise open incidents`; the time zone is optional. ' +
  "Remove one with `/schedule remove ID`.";

type TriggerTable = Record<string, TriggerSettings>;

interface ScheduleCommandDeps {
  schedules: Schedules;
  settings: { triggers: TriggerTable };
  timezone: string;
  hasThreadsInDms(channel: string): boolean;
}

async function list(schedules: Schedules, triggers: TriggerTable, timezone: string, channel: string): Promise<string> {
  const line = (name: string, schedule: { cron: string; timezone: string }, what: string) =>
    `- ${name} ${inlineCode(schedule.cron)}, next ${escapeMarkdown(`${describeNext(schedule)}: ${oneLine(what, 200)}`)}`;
  const configured = Object.entries(triggers).flatMap(([name, { cron, ...trigger }]) =>
    cron && trigger.channel === channel
      ? line(
          `${inlineCode(name)} (in the config)`,
          { cron, timezone: trigger.timezone ?? timezone },
          trigger.prompt ?? `/run ${trigger.runbook}`,
        )
      : [],
  );
  const added = (await schedules.list(channel)).map((each) =>
    line(inlineCode(each.id), each, `${each.prompt} (${each.by.name})`),
  );
  return `${[...configured, ...added].join("\n") || "Nothing is scheduled in this channel."}\n\n${USAGE}`;
}

async function remove(
  schedules: Schedules,
  triggers: TriggerTable,
  { channel, actor, access }: Invocation,
  id: string,
): Promise<string> {
  const schedule = (await schedules.list(channel)).find((each) => each.id === id);
  if (
    !schedule &&
    Object.entries(triggers).some(([name, each]) => name.toLowerCase() === id && each.channel === channel)
  )
    return "That one is in the config. An operator can remove it from `triggers`.";
  if (!schedule) return `There is no schedule ${inlineCode(oneLine(id, 40))} to remove here. \`/schedule\` lists them.`;
  if (schedule.by.id !== actor.id && !(await access.mayApprove(await access.clicker(actor.id))))
    return "Only its author or an approver can remove a schedule.";
  await schedules.remove(channel, id);
  return `Removed schedule ${inlineCode(id)}.`;
}

export const scheduleCommand = ({ schedules, settings, timezone, hasThreadsInDms }: ScheduleCommandDeps): Command => ({
  name: "schedule",
  usage: '[add "CRON" PROMPT | remove ID]',
  options: [
    { name: "action", description: "What to do", suggest: () => ["list", "add", "remove"] },
    { name: "cron", description: "To add: when, such as 0 9 * * 1-5", quoted: true },
    {
      name: "timezone",
      description: `To add: by default ${timezone}`,
      suggest: () => ["UTC", ...Intl.supportedValuesOf("timeZone")],
    },
    { name: "prompt", description: "To add: what to do each time" },
    {
      name: "id",
      description: "The schedule to remove",
      suggest: async ({ channel }) =>
        (await schedules.list(channel)).map(({ id, prompt }) => ({ value: id, label: `${id}: ${prompt}` })),
    },
  ],
  description: "List, add or remove this channel's recurring prompts",
  async run(invocation) {
    const { args, channel, session } = invocation;
    const { triggers } = settings;
    const [, verb = "", rest = ""] = /^(\S*)\s*(.*)$/s.exec(args.trim()) ?? [];
    if (["", "list"].includes(verb.toLowerCase())) return list(schedules, triggers, timezone, channel);
    if (verb.toLowerCase() === "remove")
      return remove(schedules, triggers, invocation, rest.replaceAll("`", "").toLowerCase());
    const addition = verb.toLowerCase() === "add" ? readAddition(rest) : undefined;
    if (!addition) return USAGE;
    if (
      invocation.direct &&
      !hasThreadsInDms(channel) &&
      (session?.place.thread ?? bareId(channel)) === bareId(channel)
    ) {
      return "A schedule opens a thread each time, so add it in a channel.";
    }
    if ("problem" in addition) return `${escapeMarkdown(addition.problem)}\n\n${USAGE}`;
    const parsed = NewSchedule.safeParse({ ...addition, timezone: addition.timezone ?? timezone });
    if (!parsed.success) return `${escapeMarkdown(parsed.error.issues[0]?.message ?? "")}\n\n${USAGE}`;
    const step = { name: "Add the schedule", tool: "schedule_add", with: parsed.data };
    return { type: "runbook", runbooks: [oneStep("Schedule", "", step)], inputs: {}, plain: true };
  },
});
