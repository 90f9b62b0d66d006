import type { ToolContext } from "../../tools/tool.ts";
import type { Peer } from "../peer.ts";
import type { A2aSettings } from "./settings.ts";

/** A remote agent as a member. The SDK is loaded with its first task. */
export function a2aPeer(name: string, description: string, settings: A2aSettings): Peer {
  const taskOf = async (context: ToolContext) =>
    new (await import("./remote-task.ts")).RemoteTask(name, settings, context);
  const { url, endpoint = url } = settings;
  return {
    description,
    settings: { url, endpoint },
    // The task's text leaves the company, so this is never a mere read.
    effect: () => ({ acts: [{ kind: "run", subject: name }] }),
    preview: ({ task }) => ({
      title: `Send a task to ${name} at ${new URL(endpoint).host}`,
      code: task,
      language: "text",
    }),
    run: async ({ task }, context) => (await taskOf(context)).start(task),
    resume: async (_, context, asked) => (await taskOf(context)).resume(asked),
    cancel: async (context) => (await taskOf(context)).cancel(),
  };
}
