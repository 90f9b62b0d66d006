// Chat SDK with the AI SDK, as their guides build a bot: default settings, except that it streams by edits.
import { writeFile } from "node:fs/promises";
import { basename, join } from "node:path";
import { createOpenAICompatible } from "@ai-sdk/openai-compatible";
import { createSlackAdapter } from "@chat-adapter/slack";
import { createMemoryState } from "@chat-adapter/state-memory";
import { ToolLoopAgent, tool } from "ai";
import { Actions, Button, Card, CardText, Chat } from "chat";
import { z } from "zod";

const { slack, model } = JSON.parse(process.env.SERVERS);
// The SDK would fall back on the real Slack.
if (new URL(slack.apiUrl).hostname !== "127.0.0.1") throw new Error("The peer talks only to loopback servers.");

const agent = new ToolLoopAgent({
  model: createOpenAICompatible({ name: "bench", baseURL: model.baseUrl, apiKey: model.apiKey })(model.model),
  instructions: "You are a helpful assistant.",
  tools: {
    write_file: tool({
      description: "Writes a file.",
      inputSchema: z.object({ path: z.string(), content: z.string() }),
      needsApproval: true,
      execute: ({ path, content }) => writeFile(join("work", basename(path)), content).then(() => "Written."),
    }),
  },
});

const bot = new Chat({
  userName: "peer",
  adapters: { slack: createSlackAdapter({ ...slack, mode: "socket", nativeStreaming: false }) },
  state: createMemoryState(),
  ...(process.env.NO_PLACEHOLDER && { fallbackStreamingPlaceholderText: null }),
});

const running = new Map();
const parked = new Map();

async function answer(thread, messages) {
  const stop = new AbortController();
  running.set(thread.id, stop);
  try {
    const result = await agent.stream({ messages, abortSignal: stop.signal });
    await thread.post(result.fullStream);
    if (stop.signal.aborted) return;
    const request = (await result.content).find(({ type }) => type === "tool-approval-request");
    if (!request) return;
    parked.set(request.approvalId, [...messages, ...(await result.response).messages]);
    const approve = Button({ id: "approve", label: "Approve", value: request.approvalId });
    await thread.post(Card({ children: [CardText(`Run ${request.toolCall.toolName}?`), Actions([approve])] }));
  } finally {
    running.delete(thread.id);
  }
}

bot.onNewMention((thread, message) => answer(thread, [{ role: "user", content: message.text }]));

bot.onReaction(({ rawEmoji, added, threadId }) => {
  if (added && rawEmoji === "octagonal_sign") running.get(threadId)?.abort();
});

bot.onAction("approve", async ({ thread, value: approvalId }) => {
  const messages = parked.get(approvalId);
  if (!parked.delete(approvalId)) return;
  const approval = { type: "tool-approval-response", approvalId, approved: true };
  await answer(thread, [...messages, { role: "tool", content: [approval] }]);
});

await bot.initialize();
