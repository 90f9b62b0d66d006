import { Hono } from "hono";
import { pino } from "pino";
import { expect, onTestFinished } from "vitest";
import { createSlackAdapter } from "../../../src/adapters/slack/adapter.ts";
import { SlackSettings } from "../../../src/adapters/slack/settings.ts";
import type { Inbound, Receive, View } from "../../../src/channels/adapter.ts";
import type { Shown } from "../../support/platform.ts";
import { startSlack } from "../../support/slack/server.ts";

interface Options {
  settings?: object;
  receive?: Receive;
  rateLimits?: boolean;
}

/** A Slack server and an adapter that has not started. No test may leave a violation or a ping behind. */
export async function prepare({ settings, receive, rateLimits }: Options = {}) {
  const slack = await startSlack({ rateLimits });
  const http = new Hono();
  const log = pino({ level: "silent" });
  const adapter = createSlackAdapter(SlackSettings.parse({ ...slack.config, ...settings }), { log, http });
  const heard: Inbound[] = [];
  const reports = { reconnections: 0, failures: [] as Error[] };
  onTestFinished(async () => {
    await adapter.stop();
    await slack.close();
    expect(slack.violations).toEqual([]);
    expect(slack.pings).toEqual([]);
  });

  const start = () =>
    adapter.start({
      commands: [],
      receive: async (event) => {
        heard.push(event);
        return receive?.(event);
      },
      reconnected: () => reports.reconnections++,
      failed: (error) => reports.failures.push(error),
    });
  const root = slack.say("db-3 disk at 97%", { mention: false, deliver: false });
  const place = { channel: slack.channels[0], thread: root.id };
  const post = async (view: View, key = "key") => {
    const id = await adapter.post(place, view, key);
    return slack.messages.find((message) => message.id === id) as Shown;
  };
  const heardOf = (type: Inbound["type"]) => heard.filter((event) => event.type === type);
  const callsOf = (method: string) => slack.calls.filter((call) => call.method === method).length;
  const notices = () => slack.messages.filter((message) => message.privateTo);
  /** One of ana's messages with these raw fields, as the adapter reads it. */
  const reading = async (fields: object) => {
    const { raw } = slack.publish({ author: "ana", channel: 0 }, fields, false);
    const [message] = await adapter.history({ channel: place.channel, thread: raw.ts });
    return message;
  };
  return { reading, slack, http, adapter, heard, heardOf, callsOf, notices, reports, start, root, place, post };
}

export async function connect(options?: Options) {
  const world = await prepare(options);
  await world.start();
  return world;
}
