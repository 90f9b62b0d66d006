import { describeFreeze } from "../../../agent/permissions/freeze.ts";
import { escapeMarkdown } from "../../../base/markdown.ts";
import { oneLine, plural } from "../../../base/text.ts";
import { Duration } from "../../../base/units.ts";
import type { Freezes } from "../../freezes.ts";
import type { Command, Invocation } from "./command.ts";

const LONGEST_REASON = 500;
const MOST_DAYS = 365;
/** As in "for 1 hour 30 minutes". */
const MOST_DURATION_WORDS = 7;

/** Whoever writes one of these alone wants to see or end a freeze, not to set one for that reason. */
const NO_REASON = /^(off|end|stop|lift|cancel|clear|status|show|help|\?|0\w*)$/i;

const WHAT_HOLDS =
  "In every channel I refuse what is not read-only, except edits of workspace files and tools marked `duringFreeze`. What is already running finishes.";

/** The duration is the most leading words that make one, and the rest is the reason. "500ms latency" is all reason. */
function parseFreeze(args: string): { ms?: number; reason: string } {
  const words = args.split(/\s+/).filter(Boolean);
  for (let count = Math.min(words.length, MOST_DURATION_WORDS); count > 0; count--) {
    const written = words.slice(0, count).join(" ");
    const ms = Duration.safeParse(written.replace(/^for |[,:]$/gi, "")).data;
    if (ms && !/\d ?(ms|milli)/i.test(written)) return { ms, reason: words.slice(count).join(" ") };
  }
  return { reason: words.join(" ") };
}

async function currentFreeze(freezes: Freezes, timezone: string): Promise<string | undefined> {
  const freeze = await freezes.current();
  return freeze && `❄ ${escapeMarkdown(describeFreeze(freeze, timezone))}`;
}

/** The command, with the freeze that holds added to its answer. */
export const tellingOfFreeze = (command: Command, freezes: Freezes, timezone: string): Command => ({
  ...command,
  async run(invocation) {
    const [answer, freeze] = await Promise.all([command.run(invocation), currentFreeze(freezes, timezone)]);
    return freeze && typeof answer === "string" ? `${answer}\n\n${freeze}` : answer;
  },
});

interface FreezeCommandDeps {
  freezes: Freezes;
  /** `defaults.approvers`. A channel's own do not count, since a freeze holds for all channels. */
  approversNow(): string[] | undefined;
  timezone: string;
  redact(text: string): string;
}

export function freezeCommands({ freezes, approversNow, timezone, redact }: FreezeCommandDeps): Command[] {
  const describe = () => currentFreeze(freezes, timezone);

  async function whyNot({ access, actor }: Invocation): Promise<string | undefined> {
    const approvers = approversNow();
    if (await access.isApproverOfBot(actor.id, approvers)) return undefined;
    const who = approvers ? "those under `defaults.approvers`" : "admins";
    return `You are not allowed to set or end a freeze: only ${who} are. ${(await describe()) ?? ""}`.trim();
  }

  const originOf = ({ id, actor, channel, session }: Invocation) => ({
    id: `${channel}:${id}`,
    by: actor,
    channel,
    thread: session?.place.thread ?? "",
  });

  return [
    {
      name: "freeze",
      usage: "[duration] [reason]",
      description: "Refuse changes in every channel",
      options: [
        {
          name: "duration",
          description: "Such as 2h; without it, until /unfreeze",
          suggest: () => ["30m", "2h", "1d"],
        },
        { name: "reason", description: "Shown to whoever is refused" },
      ],
      immediate: true,
      async run(invocation) {
        const { ms, reason } = parseFreeze(redact(invocation.args));
        if (!ms && NO_REASON.test(reason)) {
          const now = (await describe()) ?? "There is no freeze.";
          return `Nothing changed. ${now} \`/freeze [duration] [reason]\` sets one, and \`/unfreeze\` ends it.`;
        }
        // Whoever only wants to see the freeze must not replace it with one that has no end and no reason.
        const holding = !ms && !reason && (await describe());
        if (holding) return `${holding} To replace it, give a duration or a reason.`;
        const refusal = await whyNot(invocation);
        if (refusal) return refusal;
        if (reason.length > LONGEST_REASON)
          return `Nothing changed: a reason may have ${plural(LONGEST_REASON, "character")}. Shorten it.`;
        if (ms && ms > MOST_DAYS * 86_400_000)
          return `Nothing changed: a duration may be ${MOST_DAYS} days. Leave it out to freeze until \`/unfreeze\`.`;
        const until = ms && Date.now() + ms;
        await freezes.set({ ...originOf(invocation), until, reason: oneLine(reason, LONGEST_REASON) || undefined });
        const now = await describe();
        return now ? `${now} ${WHAT_HOLDS}` : "That freeze has already ended.";
      },
    },
    {
      name: "unfreeze",
      description: "End the change freeze",
      immediate: true,
      async run(invocation) {
        const refusal = await whyNot(invocation);
        if (refusal) return refusal;
        const ended = await freezes.current();
        if (!ended) return "There is no freeze to end.";
        await freezes.end(originOf(invocation));
        return (
          (await describe()) ?? `${escapeMarkdown(invocation.actor.name)} ended the freeze. Changes can run again.`
        );
      },
    },
  ];
}
