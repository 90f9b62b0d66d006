import { z } from "zod";
import { bareId, type Target } from "../../base/place.ts";
import type { LinkedThread } from "../../channels/adapter.ts";
import { type Api, type Identity, slackId } from "./api.ts";
import { SlackMessage, threadOf, threadTsOf } from "./messages.ts";

const PERMALINK = /^\/archives\/([A-Z][A-Z0-9]+)\/p(\d+)(\d{6})\/?$/;
/** The address bar of Slack in a browser, with a thread open. */
const IN_BROWSER = /^\/client\/\w+\/\w+\/thread\/([A-Z][A-Z0-9]+)-(\d+)\.(\d{6})\/?$/;
const Replies = z.object({ messages: z.array(SlackMessage) });

/** Has the form that chat.getPermalink gives, without the call. */
export function linkTo({ url }: Identity, target: Target, message = threadTsOf(target)): string {
  const channel = bareId(target.channel);
  const thread = threadTsOf(target);
  const link = new URL(`/archives/${channel}`, url ?? "https://slack.com/").href;
  if (!message) return link;
  const inThread = thread && thread !== message ? `?thread_ts=${thread}&cid=${channel}` : "";
  return `${link}/p${message.replace(".", "")}${inThread}`;
}

/** Slack finds a message only in its own channel, so a link that names another channel leads nowhere. */
export async function threadAt(api: Api, link: string): Promise<LinkedThread | undefined> {
  const url = URL.parse(link);
  const [, channel, seconds, micros] = url?.pathname.match(PERMALINK) ?? url?.pathname.match(IN_BROWSER) ?? [];
  if (!url || !channel) return undefined;
  const ts = `${seconds}.${micros}`;
  const named = url.searchParams.get("thread_ts")?.match(/^\d+\.\d{6}$/)?.[0];
  // A link to a reply need not name its thread.
  const thread_ts =
    named ?? (await api.read("conversations.replies", { channel, ts, limit: 1 }, Replies)).messages[0]?.thread_ts;
  return { channel: slackId(channel), thread: threadOf({ ts, thread_ts }, channel) };
}
