import { oneStep } from "../agent/runbooks/definition.ts";
import { escapeMarkdown, inlineCode } from "../base/markdown.ts";
import { bareId } from "../base/place.ts";
import { oneLine } from "../base/text.ts";
import { Access } from "../channels/inbound/access.ts";
import type { Command, Invocation } from "../channels/inbound/commands/command.ts";
import type { Intake } from "../channels/inbound/intake.ts";
import { readAddition } from "./addition.ts";
import { describeNext, NewSchedule, type Schedules } from "./schedules.ts";
import type { TriggerSettings } from "./settings.ts";

const USAGE =
  'Add one with `/schedule add "0 9 * * 1-5" Europe/Berlin Summarise open incidents`; the time zone is optional. ' +
  "Remove one with `/schedule remove ID`.";

interface Parts {
  schedules: Schedules;
  intake: Intake;
  triggers: Record<string, TriggerSettings>;
  timezone: string;
}

async function list({ schedules, triggers, timezone }: Parts, channel: string): Promise<string> {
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
  { schedules, intake, triggers }: Parts,
  { channel, actor, policy }: Invocation,
  id: string,
): Promise<string> {
  const schedule = (await schedules.list(channel)).find((each) => each.id === id);
  if (
    !schedule &&
    Object.entries(triggers).some(([name, each]) => name.toLowerCase() === id && each.channel === channel)
  )
    return "That one is in the config. An operator can remove it from `triggers`.";
  if (!schedule) return `There is no schedule ${inlineCode(oneLine(id, 40))} to remove here. \`/schedule\` lists them.`;
  if (schedule.by.id !== actor.id) {
    const access = new Access(intake.pacedAdapterOf(channel).adapter, policy, channel);
    if (!(await access.mayApprove(await access.clicker(actor.id))))
      return "Only its author or an approver can remove a schedule.";
  }
  await schedules.remove(channel, id);
  return `Removed schedule ${inlineCode(id)}.`;
}

export const scheduleCommand = (parts: Parts): Command => ({
  name: "schedule",
  usage: '[add "CRON" PROMPT | remove ID]',
  description: "List, add or remove this channel's recurring prompts",
  async run(invocation) {
    const { args, channel, session } = invocation;
    const [, verb = "", rest = ""] = /^(\S*)\s*(.*)$/s.exec(args.trim()) ?? [];
    if (["", "list"].includes(verb.toLowerCase())) return list(parts, channel);
    if (verb.toLowerCase() === "remove") return remove(parts, invocation, rest.replaceAll("`", "").toLowerCase());
    const addition = verb.toLowerCase() === "add" ? readAddition(rest) : undefined;
    if (!addition) return USAGE;
    const { threadsInDms } = parts.intake.pacedAdapterOf(channel).adapter;
    if (invocation.direct && !threadsInDms && (session?.place.thread ?? bareId(channel)) === bareId(channel)) {
      return "A schedule opens a thread each time, so add it in a channel.";
    }
    if ("problem" in addition) return `${escapeMarkdown(addition.problem)}\n\n${USAGE}`;
    const parsed = NewSchedule.safeParse({ ...addition, timezone: addition.timezone ?? parts.timezone });
    if (!parsed.success) return `${escapeMarkdown(parsed.error.issues[0]?.message ?? "")}\n\n${USAGE}`;
    const step = { name: "Add the schedule", tool: "schedule_add", with: parsed.data };
    return { type: "runbook", runbooks: [oneStep("Schedule", "", step)], inputs: {}, plain: true };
  },
});
