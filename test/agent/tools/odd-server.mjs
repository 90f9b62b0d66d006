// An MCP server with the faults that real ones do not show on request. It notes what it hears in `heard` in its folder.
import { appendFileSync } from "node:fs";
import { createInterface } from "node:readline";

const note = (text) => appendFileSync("heard", `${text}\n`);
const send = (message) => console.log(JSON.stringify({ jsonrpc: "2.0", ...message }));
const names = ["pid", "hang", "crash", "grow", "answer", "toil", "a.b", "a_b", "a_b"];

note(`start ${process.pid}`);
if (process.env.STUBBORN) {
  process.on("SIGTERM", () => {});
  setInterval(() => {}, 1000);
}

/** What a call of `toil`, which never ends, reports before the answer to each later call. */
let progress;

for await (const line of createInterface(process.stdin)) {
  const { id, method, params } = JSON.parse(line);
  const tool = method === "tools/call" && params.name;
  note(tool || method);
  if (process.env.SILENT || tool === "hang") continue;
  if (tool === "crash") process.exit(1);
  if (tool === "answer") {
    send({ id, result: params.arguments });
    continue;
  }
  if (tool === "toil") {
    progress = { progressToken: params._meta.progressToken, progress: 1 };
    continue;
  }
  if (tool && progress) send({ method: "notifications/progress", params: progress });
  if (tool === "grow") {
    names.push("grown");
    send({ method: "notifications/tools/list_changed" });
  }
  if (tool) send({ id, result: { content: [{ type: "text", text: tool === "pid" ? String(process.pid) : tool }] } });
  if (method === "tools/list") {
    const outputSchema = { type: "object", properties: { id: { type: "string" } } };
    const tools = names.map((name) => ({
      name,
      inputSchema: { type: "object" },
      ...(name === "answer" && { outputSchema }),
    }));
    send({ id, result: { tools } });
  }
  if (method === "initialize") {
    const [serverInfo, capabilities] = [{ name: "odd", version: "1" }, { tools: { listChanged: true } }];
    send({ id, result: { protocolVersion: params.protocolVersion, serverInfo, capabilities } });
  }
}
