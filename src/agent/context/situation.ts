import { platformOf } from "../../base/place.ts";
import { clip, oneLine } from "../../base/text.ts";
import { formatDuration } from "../../base/units.ts";
import type { Header } from "../../store/directory.ts";
import type { Workspace } from "../../workspace/workspace.ts";
import { bestVerdict } from "../permissions/best-verdict.ts";
import type { AgentSetup } from "../runtime.ts";
import { asData } from "./wording.ts";

type Policy = AgentSetup["policy"];

const LONGEST_TOPIC = 250;
const LONGEST_LIST = 300;
const PLATFORMS: Record<string, string> = { slack: "Slack", discord: "Discord", web: "the local web chat" };

/** A model would not take these for reads, and would expect a card. */
const UNASKED_LIKE_READS = ["notify", "follow_up", "memory_save"];

const OWN_WORKSPACE =
  "This thread has a workspace of its own: a git worktree on its own branch, or an empty folder. A fork starts without " +
  "the old thread's files. Other branches, tags and the stash are shared with other threads, so commit instead of stashing.";

const listOf = (items: string[]) => clip(items.join(", "), LONGEST_LIST);

function placeOf({ channel, direct, private: isPrivate, channelName, topic }: Header): string {
  const platform = platformOf(channel);
  const kind = direct ? "a direct message" : `a ${isPrivate ? "private " : ""}thread in the channel ${channel}`;
  const written = [channelName && `#${oneLine(channelName, 100)}`, topic && `Topic: ${oneLine(topic, LONGEST_TOPIC)}`];
  const facts = written.filter(Boolean).join("\n");
  return `This is ${kind}, on ${PLATFORMS[platform] ?? platform}.${facts && `\n${asData("channel", facts)}`}`;
}

function modeOf(policy: Policy, offered: string[]): string {
  const { mode, allow, inspect } = policy;
  if (mode === "bypass") return "Mode: bypass. Calls run unasked unless a rule restricts them, so take care.";
  const isFree = (name: string) =>
    UNASKED_LIKE_READS.includes(name) && bestVerdict(policy, { name }, "read") === "allow";
  const free = [
    ["reads", ...offered.filter(isFree)].join(", "),
    mode === "accept-edits" && "file edits",
    inspect.length > 0 && `read-only use of ${listOf(inspect)} (not secrets, --follow, --watch or --context)`,
    mode !== "read-only" && allow.length > 0 && listOf(allow),
  ];
  const rest = mode === "read-only" || mode === "unattended" ? "is refused" : "asks";
  return `Mode: ${mode}. These run unasked: ${free.filter(Boolean).join("; ")}. The rest ${rest}.`;
}

/** Whether the channel's commands have no network. On a host or in a cluster, that is not the bot's to say. */
export const isOffline = ({ sandbox, network, remote }: Pick<Policy, "sandbox" | "network" | "remote">): boolean =>
  !network && (remote ? Boolean(remote.docker || remote.e2b) : sandbox !== "none");

function shellOf(policy: Policy, { place }: Workspace): string {
  const { sandbox, network, shellTimeout, inspect } = policy;
  const limit = `Its time limit is ${formatDuration(shellTimeout).replace(".0s", "s")}.`;
  const offline = isOffline(policy) ? ", with no network" : "";
  if (place) return `The workspace and the shell are on ${place}${offline}. ${limit}`;
  if (sandbox === "none") return `The shell has no sandbox, and has network. ${limit}`;
  const exception = inspect.length ? ", but for those read-only uses" : "";
  const access = network ? "network" : `no network${exception}, so a failed connection says nothing about a service`;
  return `The shell is in a sandbox with only the workspace and ${access}. ${limit}`;
}

/**
 * The end of the system text: what holds for this thread. It has no clock, so it stays the same from turn to turn, and
 * it comes last, so all before it is the same in every thread. `offered` names the built-in tools on offer.
 */
export function situationOf(header: Header, policy: Policy, workspace: Workspace, offered: string[]): string {
  const has = (tool: string) => offered.includes(tool);
  const sources = ["memory_search", "search_threads", "read_channel"].filter(has);
  const lines = [
    placeOf(header),
    modeOf(policy, offered),
    has("shell") && shellOf(policy, workspace),
    workspace.isolated && OWN_WORKSPACE,
    `Mentions in your text notify nobody${has("notify") ? "; only notify does" : ""}.`,
    sources.length > 0 && `On an incident, or for the team's own ways, first try ${sources.join(", ")}.`,
    has("memory_save") && "Save a memory when asked to, or when you learn a lasting cause, fix or convention.",
  ];
  return ["# Here", ...lines.filter(Boolean).map((line) => `- ${line}`)].join("\n");
}
