import { readFileSync } from "node:fs";
import { describe, expect, it, onTestFinished, vi } from "vitest";
import { diagnoseRemoteAgent } from "../../../src/agent/peers/a2a/diagnose.ts";
import { RemoteTask } from "../../../src/agent/peers/a2a/remote-task.ts";
import { A2aSettings } from "../../../src/agent/peers/a2a/settings.ts";
import { MemberSettings } from "../../../src/agent/team.ts";
import type { Checkpoint, InnerResult, ToolResult } from "../../../src/agent/tools/tool.ts";
import { OutcomeUnknown } from "../../../src/workspace/workspace.ts";
import { startA2aAgent, type Turn } from "../../support/a2a-agent.ts";
import { setDate } from "../../support/clock.ts";
import { sendJson, serve } from "../../support/http.ts";
import { loopbackProxy } from "../../support/loopback-proxy.ts";
import { redactor, SECRET, toolHarness } from "../tools/support.ts";

const MINUTE = 60_000;
const answer = (text: string): InnerResult => ({ outcome: "ok", output: text, answer: { picks: [], text } });
const completes = (turn: Turn) => turn.status("COMPLETED", "Paid.");
/** The SDK's server ends a task's events when its script returns. */
const worksOn = (turn: Turn) => new Promise(() => turn.status("WORKING", "Reading invoices"));
const sends = ({ requests }: { requests: string[] }) => requests.filter((each) => each === "SendMessage").length;

/** One call, of which only the checkpoint lasts from step to step. */
function callTo(written: object, earlierCheckpoint?: Checkpoint) {
  const { context, at } = toolHarness(
    {},
    { earlierCheckpoint: () => earlierCheckpoint, call: earlierCheckpoint ? "call2" : "call1" },
  );
  context.save = async (checkpoint) => {
    context.checkpoint = structuredClone(checkpoint);
  };
  const task = (changes = {}) => new RemoteTask("billing", A2aSettings.parse({ ...written, ...changes }), context);
  async function keep(step: Promise<ToolResult>) {
    const result = await step;
    if (result.later) await context.save?.(result.later.checkpoint);
    return result;
  }
  const start = () => keep(task().start("Is 42 paid?"));
  const resume = (asked?: InnerResult) => keep(task().resume(asked));
  /** Looks again until the call ends or asks. */
  async function follow(step: Promise<ToolResult>): Promise<ToolResult> {
    const result = await step;
    return result.later && !result.later.question ? follow(resume()) : result;
  }
  return { context, at, task, start, resume, follow, run: () => follow(start()) };
}

/** A server that the config does not name. */
async function bystander() {
  const requests: unknown[] = [];
  const { url, close } = await serve((request, response) => response.end(String(requests.push(request.url))));
  onTestFinished(close);
  return { url, requests };
}

describe("a remote agent's answer", () => {
  it("may be a message without a task", async () => {
    const { url } = await startA2aAgent((turn) => turn.reply(`You said: ${turn.text}`), { token: SECRET });
    expect(await callTo({ url, token: SECRET }).run()).toEqual({ output: "You said: Is 42 paid?" });
  });

  it("has its text, data and files, and only its own host's links are fetched", async () => {
    const other = await bystander();
    const agent = await startA2aAgent((turn) => {
      turn.artifact("It is ", "paid.", { data: { total: 12 } });
      turn.artifact(
        { raw: btoa("a,b"), filename: "../../rows.csv" },
        { url: `${agent.url}/bill`, filename: "bill.txt" },
      );
      turn.artifact({ url: `${other.url}/theirs` }, { url: `${agent.url}/gone`, filename: "gone.txt" });
      turn.status("COMPLETED", "That is all.");
    });
    agent.intercept = ({ method, response }) => method === "/bill" && response.end("12 EUR");
    const call = callTo({ url: agent.url });
    const { output, failed } = await call.run();

    expect(failed).toBeUndefined();
    expect(output).toMatch(/^It is paid\.\n\{"total":12\}\n.*That is all\.$/s);
    const saved = [...output.matchAll(/saved as (tool-output\/s1\/[^/\]]+)\]/g)];
    expect(saved.map(([, path]) => readFileSync(call.at(path), "utf8"))).toEqual(["a,b", "12 EUR"]);
    expect(output).toContain("gone.txt could not be saved. It answered HTTP 404.");
    expect(output).toContain(`not fetched: ${other.url}/theirs`);
    expect(other.requests).toEqual([]);
  });

  it("has at most ten files", async () => {
    const { url } = await startA2aAgent((turn) => {
      turn.artifact(...Array.from({ length: 12 }, () => ({ raw: btoa("x") })));
      turn.status("COMPLETED");
    });
    const { output } = await callTo({ url }).run();
    expect(output.match(/File saved/g)).toHaveLength(10);
    expect(output).toContain("2 files left out");
  });

  it.each([
    ["FAILED", "billing failed at the task.\nNo ledger."],
    ["REJECTED", "billing rejected the task.\nNo ledger."],
    ["CANCELED", "billing cancelled the task.\nNo ledger."],
  ] as const)("is a failure if the task ends as %s", async (state, output) => {
    const { url } = await startA2aAgent((turn) => turn.status(state, "No ledger."));
    expect(await callTo({ url }).run()).toEqual({ output, failed: true });
  });

  it("also comes over HTTP+JSON", async () => {
    const agent = await startA2aAgent(completes);
    agent.card.supportedInterfaces[0].protocolBinding = "HTTP+JSON";
    const message = { messageId: "m", role: "ROLE_AGENT", parts: [{ text: "Paid." }] };
    agent.intercept = ({ request, response }) =>
      request.url === "/rpc/message:send" && response.end(JSON.stringify({ message }));
    expect(await callTo({ url: agent.url }).run()).toEqual({ output: "Paid." });
  });
});

describe("a remote agent's question", () => {
  const asksOnce = (turn: Turn) =>
    turn.isAnswer
      ? turn.status("COMPLETED", `Paid in ${turn.text}.`)
      : turn.status("INPUT_REQUIRED", "Which year?", { data: { options: ["2025", "2026"] } });

  it("is answered once, also if the step that sent the answer is repeated", async () => {
    const agent = await startA2aAgent((turn) => (turn.isAnswer ? turn.artifact("Thinking.") : asksOnce(turn)));
    const call = callTo({ url: agent.url });
    expect((await call.run()).later?.question).toMatchObject({ question: "Which year?", options: ["2025", "2026"] });
    const before = call.context.checkpoint;
    // The task still shows its question, which must not be asked again.
    expect((await call.resume(answer("2026"))).later).toMatchObject({ status: "working" });
    call.context.checkpoint = before;
    await call.resume(answer("2026"));
    expect(agent.turns.map(({ text }) => text)).toEqual(["Is 42 paid?", "2026"]);
  });

  it("keeps its answer through an outage, and its wait does not count against maxDuration", async () => {
    const agent = await startA2aAgent((turn) => (turn.isAnswer ? worksOn(turn) : asksOnce(turn)));
    const call = callTo({ url: agent.url });
    await call.run();
    setDate(Date.now() + 600 * MINUTE);
    let failures = 1;
    agent.intercept = ({ method, response }) => method === "SendMessage" && failures-- && response.writeHead(503).end();
    expect((await call.resume(answer("2026"))).later).toBeDefined();
    expect(agent.turns.at(-1)?.text).toBe("2026");
    expect(agent.cancelled).toEqual([]);
  });

  it("is told from the last one by the history, if the status has no message and no time", async () => {
    const agent = await startA2aAgent((turn) => turn.status("INPUT_REQUIRED", turn.isAnswer ? "Month?" : "Year?"));
    agent.intercept = async ({ response, handle }) => {
      const bare = (key: string, value: { state: string }) => (key === "status" ? { state: value.state } : value);
      return response.end(JSON.stringify(await handle(), bare));
    };
    const call = callTo({ url: agent.url });
    expect((await call.run()).later?.question?.question).toBe("Year?");
    expect((await call.follow(call.resume(answer("2026")))).later?.question?.question).toBe("Month?");
  });

  it("cancels the task if nobody answers", async () => {
    const agent = await startA2aAgent(asksOnce);
    const call = callTo({ url: agent.url });
    await call.run();
    expect(await call.resume({ outcome: "expired", output: "" })).toEqual({
      output: "Nobody answered the question of billing. billing cancelled the task.",
      failed: true,
    });
    expect(agent.cancelled).toHaveLength(1);
  });

  it("is not followed by others without end", async () => {
    const agent = await startA2aAgent((turn) => turn.status("INPUT_REQUIRED", "Sure?"));
    const call = callTo({ url: agent.url });
    let result = await call.run();
    while (result.later) result = await call.follow(call.resume(answer("Yes")));
    expect(result.output).toBe("billing asked more than 20 questions. billing cancelled the task.");
    expect(agent.turns).toHaveLength(21);
  });

  it("is not what AUTH_REQUIRED is: that is waited for, and nothing is sent", async () => {
    const agent = await startA2aAgent((turn) => turn.status("AUTH_REQUIRED", `Ask finance, ${SECRET}`));
    const call = callTo({ url: agent.url });
    await call.start();
    const { later } = await call.resume();
    expect(later?.question).toBeUndefined();
    expect(later?.status).toMatch(/^needs approval or sign-in on its side \(Ask finance/);
    expect(later?.status).not.toContain(SECRET);
    completes(agent.turns[0]);
    expect(await call.follow(call.resume())).toEqual({ output: "Paid." });
    expect(sends(agent)).toBe(1);
  });
});

describe("a thread's later task", () => {
  it("continues the context, unless the agent has forgotten it or has moved", async () => {
    const [agent, moved] = await Promise.all([startA2aAgent(completes), startA2aAgent(completes)]);
    const first = callTo({ url: agent.url });
    await first.run();
    const next = (url: string) => callTo({ url }, first.context.checkpoint).run();
    await next(agent.url);
    await next(moved.url);
    let refusals = 1;
    const error = { code: -32602, message: "Unknown context" };
    agent.intercept = ({ method, response }) =>
      method === "SendMessage" && refusals-- && response.end(JSON.stringify({ jsonrpc: "2.0", id: 1, error }));
    expect(await next(agent.url)).toEqual({ output: "Paid." });

    const contexts = [...agent.turns, ...moved.turns].map(({ contextId }) => contextId === agent.turns[0].contextId);
    expect(contexts).toEqual([true, true, false, false]);
  });
});

describe("a task whose reply was lost", () => {
  it("is found by its message's id", async () => {
    const agent = await startA2aAgent((turn) => {
      turn.artifact("Paid.");
      turn.status("COMPLETED");
    });
    agent.intercept = async ({ method, handle, response }) =>
      method === "SendMessage" && (await handle()) && response.destroy();
    expect(await callTo({ url: agent.url }).run()).toEqual({ output: "Paid." });
    expect(sends(agent)).toBe(1);
  });

  it("has an unknown outcome if the agent does not list it, and is not sent again", async () => {
    const agent = await startA2aAgent(completes);
    agent.intercept = ({ method, response }) => method === "SendMessage" && response.writeHead(504).end();
    await expect(callTo({ url: agent.url }).run()).rejects.toThrow(OutcomeUnknown);
    expect(sends(agent)).toBe(1);
  });
});

describe("an agent that is slow, dead, lying or endless", () => {
  it("gets no task if its card is late, missing, old or protected", async () => {
    const agent = await startA2aAgent(completes, { token: SECRET });
    const run = (changes: object) => callTo({ url: agent.url, token: SECRET, ...changes }).run();
    await expect(run({ token: "wrong" })).rejects.toThrow("HTTP 401. Check agents.billing.a2a.token");
    await expect(run({ url: `${agent.url}/team` })).rejects.toThrow(
      "/team/.well-known/agent-card.json gave no agent card",
    );
    agent.card.supportedInterfaces[0].protocolVersion = "0.3";
    await expect(run({})).rejects.toThrow("offers no A2A 1.0");
    agent.intercept = () => true;
    await expect(run({ timeout: "100ms" })).rejects.toThrow(
      "Nothing was sent to billing. It did not answer within 0.1s (agents.billing.a2a.timeout).",
    );
    expect(sends(agent)).toBe(0);
  });

  it("cannot send the bot to a host that the config does not name", async () => {
    const [agent, other] = await Promise.all([startA2aAgent(completes), bystander()]);
    agent.card.supportedInterfaces[0].url = other.url;
    await expect(callTo({ url: agent.url }).run()).rejects.toThrow(`set agents.billing.a2a.endpoint to ${other.url}`);
    const named = { url: agent.url, endpoint: `${agent.url}/rpc` };
    expect(await callTo(named).run()).toEqual({ output: "Paid." });
    agent.intercept = ({ response }) => response.writeHead(307, { location: other.url }).end();
    await expect(callTo(named).run()).rejects.toThrow("a host that agents.billing.a2a does not name");
    expect(other.requests).toEqual([]);
  });

  it("is cancelled after maxDuration", async () => {
    const agent = await startA2aAgent(worksOn);
    const call = callTo({ url: agent.url });
    await call.start();
    setDate(Date.now() + 121 * MINUTE);
    expect((await call.resume()).output).toBe(
      'The task was not done within 2h (agents.billing.a2a.maxDuration). Its last state was "working (Reading invoices)". billing cancelled the task.',
    );
    expect(agent.cancelled).toHaveLength(1);
  });

  it("is given five minutes to come back", async () => {
    const agent = await startA2aAgent(worksOn);
    const call = callTo({ url: agent.url });
    await call.start();
    agent.intercept = ({ response }) => response.destroy();
    expect((await call.resume()).later?.status).toBe("not answering");
    setDate(Date.now() + 4 * MINUTE);
    expect((await call.resume()).later).toBeDefined();
    vi.setSystemTime(Date.now() + 2 * MINUTE);
    expect(await call.resume()).toEqual({
      output: expect.stringMatching(/could not be followed. The connection failed.*could not be cancelled/),
      failed: true,
    });
  });

  it.each([
    ["another task", { result: { id: "other" } }, "a task other than the one asked for"],
    ["a forgotten task", { error: { code: -32001, message: `Unknown to ${SECRET}` } }, "It refused: Unknown to"],
    ["an endless answer", undefined, "It sent over 16 MB at once"],
  ])("fails the call with %s", async (_, reply, reason) => {
    const agent = await startA2aAgent(worksOn);
    agent.intercept = ({ method, response }) => {
      if (method !== "GetTask") return false;
      const pour = () => response.write(Buffer.alloc(2 ** 20, " "));
      if (reply) sendJson(response, 200, { jsonrpc: "2.0", id: 1, ...reply });
      else response.on("drain", pour).emit("drain");
      return true;
    };
    const result = await callTo({ url: agent.url }).run();
    expect(result).toEqual({ output: expect.stringContaining(reason), failed: true });
    expect(result.output).not.toContain(SECRET);
  });
});

describe("a remote agent's settings", () => {
  it("keep a task's id from a new address", async () => {
    const [agent, other] = await Promise.all([startA2aAgent(worksOn), bystander()]);
    const call = callTo({ url: agent.url });
    await call.start();
    await expect(call.task({ url: other.url }).resume()).rejects.toThrow("url has changed");
    expect(await call.task({ url: other.url }).cancel()).toContain("could not be cancelled");
    expect(other.requests).toEqual([]);
  });

  it("go through the environment's proxy", async () => {
    const [agent, proxy] = await Promise.all([startA2aAgent(completes), loopbackProxy()]);
    const url = `http://billing.invalid:${agent.port}`;
    expect(await callTo({ url, endpoint: `${url}/rpc` }).run()).toEqual({ output: "Paid." });
    expect(proxy.asked).toContain(`POST billing.invalid:${agent.port}`);
  });

  it("are checked by doctor, which also tries the token behind a public card", async () => {
    const agent = await startA2aAgent(completes);
    const diagnose = () => diagnoseRemoteAgent("billing", A2aSettings.parse({ url: agent.url }), redactor);
    expect(await diagnose()).toMatchObject({ status: "ok", detail: `"Billing" answers at ${agent.url}.` });
    agent.intercept = ({ method, response }) => method === "GetTask" && response.writeHead(401).end();
    expect(await diagnose()).toMatchObject({ status: "fail", detail: expect.stringContaining("a2a.token") });
    expect(agent.turns).toEqual([]);
  });

  const url = "https://billing.invalid";
  it.each([
    [{}, "exactly one of"],
    [{ prompt: "p", a2a: { url } }, "exactly one of"],
    [{ a2a: { url }, tools: [] }, "`tools` only applies"],
    [{ a2a: { url: "billing" } }, "Write an http"],
    [{ a2a: { url: "https://a:b@billing.invalid" } }, "not in the address"],
    [{ a2a: { url, token: "t", headers: { Authorization: "x" } } }, "either `token`"],
  ])("refuse %j", (entry, message) => {
    expect(MemberSettings.safeParse({ description: "d", ...entry }).error?.issues[0].message).toContain(message);
  });
});
