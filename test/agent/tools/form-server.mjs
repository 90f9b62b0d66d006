// An MCP server whose one tool asks for a form, and gives back the answer.
import { createInterface } from "node:readline";

const send = (message) => console.log(JSON.stringify({ jsonrpc: "2.0", ...message }));
const properties = {
  replicas: { type: "integer", maximum: 9 },
  zone: { type: "string", enum: ["east", "west"] },
  note: { type: "string", default: "routine" },
  cores: { type: "array", items: { type: "string", enum: ["2", "4", "8", "16"] } },
};
const requestedSchema = { type: "object", properties, required: ["replicas"] };
let call;

for await (const line of createInterface(process.stdin)) {
  const { id, method, params, result } = JSON.parse(line);
  if (method === "initialize") {
    const serverInfo = { name: "form", version: "1" };
    send({ id, result: { protocolVersion: params.protocolVersion, capabilities: { tools: {} }, serverInfo } });
  } else if (method === "tools/list") {
    send({ id, result: { tools: [{ name: "scale", inputSchema: { type: "object" } }] } });
  } else if (method === "tools/call") {
    call = id;
    send({ id: `form-${id}`, method: "elicitation/create", params: { message: "How many?", requestedSchema } });
  } else if (result) {
    send({ id: call, result: { content: [{ type: "text", text: JSON.stringify(result) }] } });
  } else if (id !== undefined) {
    send({ id, error: { code: -32601, message: "No such method." } });
  }
}
