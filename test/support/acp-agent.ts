/**
 * A coding agent for what a real one does not do on demand. Its task is the body of an async function that has these
 * helpers. It keeps its sessions in HOME, and notes in the workspace each answer that it gets to a request.
 */
export const SCRIPTED_AGENT = `
const fs = require("node:fs");
const send = (message) => console.log(JSON.stringify({ jsonrpc: "2.0", ...message }));
const waiting = new Map();
const fileOf = (session) => process.env.HOME + "/" + session;
let sessionId, onCancel, count = 0;
const cancelled = new Promise((resolve) => (onCancel = resolve));
const never = new Promise(() => {});
const update = (sessionUpdate, fields) => send({ method: "session/update", params: { sessionId, update: { sessionUpdate, ...fields } } });
const say = (text) => update("agent_message_chunk", { content: { type: "text", text } });
const cost = (amount) => update("usage_update", { used: 10, size: 100, cost: { amount, currency: "USD" } });
async function ask(call, kinds = ["allow_always", "allow_once", "reject_always", "reject_once"]) {
  const id = ++count;
  update("tool_call", { toolCallId: "t" + id, title: "A step", ...call });
  const options = kinds.map((kind) => ({ optionId: kind + "!", name: "Yes", kind }));
  send({ id, method: "session/request_permission", params: { sessionId, toolCall: { toolCallId: "t" + id }, options } });
  const { outcome } = await new Promise((resolve) => waiting.set(id, resolve));
  fs.appendFileSync("answers", (outcome.optionId ?? outcome.outcome) + "\\n");
  return (status = "completed") => update("tool_call_update", { toolCallId: "t" + id, status });
}
const run = (command, more) => ask({ kind: "execute", rawInput: { command, ...more } });
const methods = {
  initialize: () => ({ protocolVersion: 1, agentInfo: { name: "scripted", version: "1.0" }, agentCapabilities: { loadSession: true } }),
  "session/new": () => (fs.writeFileSync(fileOf((sessionId = "s" + Date.now())), ""), { sessionId }),
  "session/load": (params) => (fs.readFileSync(fileOf((sessionId = params.sessionId))), say("Replayed."), {}),
  "session/cancel": () => onCancel(),
  async "session/prompt"({ prompt: [{ text }] }) {
    const past = fs.readFileSync(fileOf(sessionId), "utf8");
    fs.appendFileSync(fileOf(sessionId), text);
    return { stopReason: "end_turn", ...(await eval("(async () => {" + text.replace(/^Task: .*/, "say(text)") + "})()")) };
  },
};
require("node:readline").createInterface({ input: process.stdin }).on("close", process.exit).on("line", async (line) => {
  const { id, method, params, result } = JSON.parse(line);
  if (!method) return waiting.get(id)?.(result);
  const answer = await (async () => ({ result: await methods[method](params) }))().catch(({ message }) => ({ error: { code: -32603, message } }));
  if (id !== undefined) send({ id, ...answer });
});
`;
