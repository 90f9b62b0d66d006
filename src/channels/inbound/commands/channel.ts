import { z } from "zod";
import { defineTool, type Tool } from "../../../agent/tools/tool.ts";
import { escapeMarkdown, inlineCode } from "../../../base/markdown.ts";
import { oneLine } from "../../../base/text.ts";
import type { Ledger } from "../../../ledger/ledger.ts";
import { costReport } from "../../../ledger/report.ts";
import type { Memory } from "../../../memory/memory.ts";
import type { Policy } from "../../policy.ts";
import type { Command } from "./command.ts";

export const costCommand = (ledger: Ledger): Command => ({
  name: "cost",
  usage: "[today|week|month|last month|2026-11]",
  options: [
    {
      name: "period",
      description: "Also a month, as 2026-11",
      suggest: () => ["today", "week", "month", "last month"],
    },
  ],
  description: "Show what this channel has spent",
  immediate: true,
  bare: true,
  run: ({ channel, args, policy, session }) =>
    costReport(ledger, { channel, args, budget: policy.budget, threadTotal: session?.state.spend, now: Date.now() }),
});

/** /cost, for the model. */
export const usageTool = (ledger: Ledger, { budget }: Policy): Tool =>
  defineTool({
    name: "usage",
    description: "This channel's model spend and budget left. period: today, week, month, last month or YYYY-MM.",
    input: z.object({ period: z.string().optional() }),
    effect: () => ({ acts: [{ kind: "read", subject: "" }] }),
    run: ({ period = "" }, { channel }) => costReport(ledger, { channel, args: period, budget, now: Date.now() }),
  });

export const memoryCommand = (memory: Memory): Command => ({
  name: "memory",
  usage: "[forget ID]",
  options: [
    { name: "action", description: "What to do", suggest: () => ["list", "forget"] },
    {
      name: "id",
      description: "The memory to forget",
      suggest: async ({ channel }) =>
        (await memory.list(channel)).map(({ id, text }) => ({ value: id, label: `${id}: ${text}` })),
    },
  ],
  description: "List or forget what I remember in this channel",
  immediate: true,
  async run({ channel, args }) {
    const [verb = "list", id] = args.trim().toLowerCase().split(/\s+/).filter(Boolean);
    if (verb === "forget" && id) {
      return (await memory.forget(channel, id))
        ? "Forgotten."
        : `There is no memory ${inlineCode(oneLine(id, 20))} here. \`/memory\` lists them.`;
    }
    if (verb !== "list") return "Use `/memory` to list, and `/memory forget ID` to remove one.";
    const saved = await memory.list(channel);
    if (!saved.length) return "I remember nothing in this channel yet.";
    const list = saved.map(
      ({ id, text, by }) => `- ${inlineCode(id)} ${escapeMarkdown(`${oneLine(text, 1000)} (${by})`)}`,
    );
    return `**Remembered in this channel**\n${list.join("\n")}\n\nRemove one with \`/memory forget ID\`.`;
  },
});

const MODES: Record<Policy["mode"], string> = {
  ask: "I ask before I change anything that no rule allows.",
  "accept-edits": "Here I edit files at once, and ask before other changes.",
  "read-only": "Here I only read.",
  unattended: "Here I do only what the rules allow, and ask nobody.",
  bypass: "Here I act without asking, unless a rule says otherwise.",
};

export const helpCommand = (commands: readonly Command[]): Command => ({
  name: "help",
  description: "Show what I can do",
  immediate: true,
  bare: true,
  async run({ policy, access }) {
    const list = commands.map(
      ({ name, usage, description }) => `- ${inlineCode(`/${name} ${usage ?? ""}`.trim())} ${description}`,
    );
    const introduction = `Ask me anything and I answer in a thread${access.needsMention ? "; in a channel, mention me" : ""}. ${MODES[policy.mode]} 🛑 stops me.`;
    const ending = access.needsMention ? "\n\nEvery command also works after a mention, in any thread." : "";
    return `${introduction}\n\n${list.join("\n")}${ending}`;
  },
});
