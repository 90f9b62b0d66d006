import { describe, expect, it } from "vitest";
import { everything } from "../agent/tools/mcp-support.ts";
import { a2aCaller, messageOf } from "../support/a2a-caller.ts";
import { apiConfig, CI, withApi } from "../support/api.ts";
import { callsThenSays, PLATFORMS } from "../support/story.ts";
import { threadOf, until } from "../support/thread.ts";
import { shell, UNTIL_GO, write } from "../support/tools.ts";
import { rootsIn } from "../support/webhook.ts";

const [SUBMITTED, WORKING, INPUT, AUTH, COMPLETED, FAILED, CANCELED] = [
  "SUBMITTED",
  "WORKING",
  "INPUT_REQUIRED",
  "AUTH_REQUIRED",
  "COMPLETED",
  "FAILED",
  "CANCELED",
].map((state) => `TASK_STATE_${state}`);

const RELEASE = `
description: Tags a release
inputs:
  version: { pattern: '^\\d+\\.\\d+$' }
  track: { enum: [stable, beta], default: stable }
steps:
  - name: Tag {{version}}
    tool: shell
    with: { command: "echo {{version}} {{track}} >> tags" }
    signOff: true
`;
const defaults = { allow: ["shell"], mode: "bypass" };
const AT_ONCE = { returnImmediately: true };

const ask = (question: string, options: string[] = [], multi_select = false) => ({
  name: "ask_user",
  args: { question, options, multi_select },
});
const turnOf = ({ messages }) => messages.filter(({ role }) => role === "tool").length;
const threadAt = async (chat, position = 0) => threadOf(chat, await until(() => rootsIn(chat)[position]));
const idsOf = ({ tasks }) => tasks.map(({ id }) => id);

async function withA2a(...[platform, options = {}]: Parameters<typeof withApi>) {
  const world = await withApi(platform, { ...options, start: false });
  const { bot, chat } = world;
  bot.configure({ api: { a2a: { channel: chat.channels[0] } } });
  await bot.start();
  const stranger = await a2aCaller(bot.url, apiConfig(chat).tokens.other.token);
  return { ...world, agent: await a2aCaller(bot.url, CI), stranger };
}

/** One request without the SDK. A text is sent as it is. */
const open = (url: string, body: object | string, headers = {}) =>
  fetch(`${url}/a2a`, {
    method: "POST",
    headers: { authorization: `Bearer ${CI}`, "content-type": "application/json", "a2a-version": "1.0", ...headers },
    body: typeof body === "string" ? body : JSON.stringify({ jsonrpc: "2.0", id: 7, ...body }),
  });

async function post(...request: Parameters<typeof open>) {
  const response = await open(...request);
  return { status: response.status, headers: response.headers, ...(await response.json()) };
}

describe.each(PLATFORMS)("on %s", (platform) => {
  it("takes a task through the caller's answer and people's approval, across a kill", async () => {
    const { bot, chat, model, agent } = await withA2a(platform, { process: true });
    const turns = [{ calls: [ask("Which note?", ["a.md", "b.md"])] }, { calls: [write("b.md")] }, "Wrote **b.md**."];
    model.script((request) => turns[turnOf(request)]);
    const request = messageOf("Make a note.");
    const asked = await agent.send(request);
    const { id, contextId } = asked;
    expect(asked.status).toMatchObject({
      state: INPUT,
      message: { parts: [{ text: "Which note?\n- a.md\n- b.md" }, { data: { options: ["a.md", "b.md"] } }] },
    });
    const thread = await threadAt(chat);
    expect(thread.root.text).toContain("From the ci token: Make a note.");

    await agent.subscribe(id);
    await bot.restart();
    expect((await agent.send(request)).status).toEqual(asked.status);
    const answer = messageOf("b.md", { taskId: id, contextId });
    const stream = await agent.stream(answer);
    await until(() => stream.states().includes(AUTH));
    expect(model.requests[1].last).toContain("b.md");
    for (const parts of [[{ text: "Approve" }], [{ data: { approve: true, choices: [0] } }]])
      expect((await agent.send(messageOf(parts, { taskId: id }))).status.state).toBe(AUTH);
    expect(bot.file("b.md")).toBeUndefined();

    await thread.click("Approve", "ben");
    expect(await stream.ended).toBeUndefined();
    const artifact = { parts: [{ text: "Wrote **b.md**." }] };
    expect(stream.events.slice(-2)).toMatchObject([
      { artifactUpdate: { taskId: id, artifact, lastChunk: true } },
      { statusUpdate: { taskId: id, contextId, status: { state: COMPLETED } } },
    ]);
    expect(bot.file("b.md")).toBe("hi");
    const history = [request, { role: "ROLE_AGENT", messageId: asked.status.message.messageId }, answer];
    expect(await agent.send(answer)).toMatchObject({ id, artifacts: [artifact], history });
    expect([rootsIn(chat).length, model.requests.length]).toEqual([1, 3]);
  });
});

it("gives each question one answer, from the caller or from an approver", async () => {
  const { bot, chat, model, agent, stranger, ci } = await withA2a("slack");
  const questions = [ask("Where?", ["eu", "us", "asia"], true), ask("Why?"), ask("Sure?", ["Yes", "No"])];
  const calls = [...questions, write("a.md")];
  model.script((request) => (calls[turnOf(request)] ? { calls: [calls[turnOf(request)]] } : "Done."));
  const stream = await agent.stream(messageOf("Ask me."));
  expect([await stream.ended, stream.states().at(-1)]).toEqual([undefined, INPUT]);
  const taskId = stream.task.id;
  const choose = (...choices: unknown[]) => messageOf([{ data: { choices } }], { taskId });
  const questionOf = (task) => task.status.message.parts[1].data.question;

  await expect(stranger.send(choose("eu"))).rejects.toThrow("no such task");
  await expect(agent.send(choose("mars"))).rejects.toThrow("of the question's options");
  await expect(agent.send({ ...choose("eu"), contextId: "another" })).rejects.toThrow("not in that context");
  await expect(agent.send(messageOf("x".repeat(4001), { taskId }))).rejects.toThrow("4000 characters");
  const first = choose("eu", 2);
  const twice = await Promise.all([agent.send(first), agent.send(first)]);
  expect([...twice, await agent.send(first)].map(questionOf)).toEqual(["Why?", "Why?", "Why?"]);
  expect(model.requests[1].last).toMatch(/eu.*asia/s);
  expect(questionOf(await agent.send(messageOf("For speed.", { taskId })))).toBe("Sure?");
  expect(model.requests[2].last).toContain("For speed.");
  await expect(agent.send(choose(0, 1))).rejects.toThrow("one of the question's options");

  const again = await agent.subscribe(taskId);
  const thread = await threadAt(chat);
  await thread.click("No");
  await until(() => again.states().includes(AUTH));
  await agent.send(messageOf("Yes", { taskId }));
  await thread.click("Deny");
  expect([await again.ended, again.states()[0], again.states().at(-1)]).toEqual([undefined, INPUT, COMPLETED]);
  expect(bot.file("a.md")).toBeUndefined();
  const { history } = await agent.get(taskId, { historyLength: 4 });
  expect(history.map(({ parts }) => parts[0].text)).toEqual(["eu\nasia", "Why?", "For speed.", "Sure?\n- Yes\n- No"]);
  await until(async () => JSON.stringify(await ci.get(`/audit?run=${taskId}`)).includes("Only people can decide"));
  await expect(agent.send(messageOf("More.", { taskId }))).rejects.toThrow("has ended");
});

it("lets the caller fill in an MCP server's form", async () => {
  const { model, agent } = await withA2a("slack", {
    config: { mcp: { demo: everything }, defaults: { allow: ["demo__*"] } },
  });
  model.script(callsThenSays([{ name: "demo__trigger-elicitation-request" }]));
  const { id: taskId, status } = await agent.send(messageOf("Sign me up."));
  expect(status.message.parts).toMatchObject([
    { text: expect.stringMatching(/^Integer: .*1 to 100/m) },
    { data: { form: expect.arrayContaining([expect.objectContaining({ label: "String", required: true })]) } },
  ]);
  await expect(agent.send(messageOf("Integer: 3", { taskId }))).rejects.toThrow("“String” is required");
  expect((await agent.send(messageOf("String: Ana\nInteger: 3", { taskId }))).status.state).toBe(COMPLETED);
  expect(model.requests[1].last).toContain('"integer": 3');
});

it("keeps a context in one thread, and lists and cancels only the token's own tasks", async () => {
  const { bot, chat, model, agent, stranger, ci } = await withA2a("slack", { config: { defaults } });
  model.script(() => "It is 42.");
  const done = await agent.send(messageOf([{ text: "Remember this." }, { data: { answer: 42 } }]));
  const { contextId } = done;
  const elsewhere = (await ci.post("/runs", { channel: chat.channels[1], prompt: "Not a task." })).body;
  await ci.reaches(elsewhere.id, "completed");

  model.script(callsThenSays([shell(UNTIL_GO)]));
  const working = await agent.stream(messageOf("Now wait.", { contextId }));
  const { id } = working.task;
  await until(() => bot.file("began") === "" && JSON.stringify(working.events).includes("Calling shell."));
  expect(JSON.stringify(model.requests.at(-1).messages)).toContain(String.raw`Remember this.\n\n{\"answer\":42}`);
  const queued = await agent.send(messageOf("And then.", { contextId }), AT_ONCE);
  expect(queued).toMatchObject({ contextId, status: { state: SUBMITTED } });
  await expect(agent.send(messageOf("Hurry.", { taskId: id }))).rejects.toThrow("no open question");

  await until(async () => (await agent.list()).totalSize === 3);
  const page = await agent.list({ pageSize: 2 });
  const rest = await agent.list({ pageToken: page.nextPageToken, includeArtifacts: true, historyLength: 0 });
  expect([idsOf(page), page.totalSize]).toEqual([[queued.id, id], 3]);
  expect(rest).toEqual({ tasks: [{ ...done, history: undefined }], pageSize: 50, totalSize: 3 });
  expect(idsOf(await agent.list({ contextId, status: WORKING }))).toEqual([id]);
  expect(idsOf(await agent.list({ statusTimestampAfter: queued.status.timestamp }))).toEqual([queued.id]);
  for (const query of [{}, { contextId }]) expect(idsOf(await stranger.list(query))).toEqual([]);
  for (const call of [stranger.get, stranger.cancel, stranger.subscribe])
    await expect(call(id)).rejects.toThrow("no such task");
  await expect(stranger.send(messageOf("Mine.", { contextId }))).rejects.toThrow("no such context");
  await expect(agent.get(elsewhere.id)).rejects.toThrow("no such task");

  for (const each of [queued.id, id, id]) expect((await agent.cancel(each)).status.state).toBe(CANCELED);
  expect([await working.ended, working.states().at(-1)]).toEqual([undefined, CANCELED]);
  await (await threadAt(chat)).shows("Stopped by the ci token");
  expect(idsOf(await agent.list({ status: CANCELED })).sort()).toEqual([id, queued.id].sort());
  await expect(agent.cancel(done.id)).rejects.toThrow("already ended");
  await expect(agent.subscribe(done.id)).rejects.toThrow("has ended");

  const fresh = await agent.send(messageOf("Wait too."), AT_ONCE);
  await until(async () => idsOf(await agent.list()).includes(fresh.id));
  const cut = await agent.subscribe(fresh.id);
  bot.configure({ api: { tokens: { ci: { token: "a-new-token-0123456789" } } } });
  await bot.reload();
  bot.write("go", "");
  expect(String(await cut.ended)).toContain("Send a token");
  expect(cut.states()).not.toContain(COMPLETED);
});

it("lists the channel's runbooks on its card, and runs them", async () => {
  const { bot, chat, agent } = await withA2a("slack", {
    files: { "runbooks/release.yaml": RELEASE, "runbooks/hidden.yaml": RELEASE, "runbooks/broken.yaml": "steps: 1" },
    config: { defaults: { ...defaults, disable: ["hidden"] } },
  });
  const card = () => fetch(`${bot.url}/.well-known/agent-card.json`);
  expect(await (await card()).json()).toMatchObject({
    supportedInterfaces: [{ url: `${bot.url}/a2a`, protocolBinding: "JSONRPC", protocolVersion: "1.0" }],
    securitySchemes: { bearer: { httpAuthSecurityScheme: { scheme: "Bearer" } } },
    skills: [
      { id: "ask" },
      {
        name: "release",
        description: expect.stringContaining("one of stable, beta"),
        examples: ["/run release version=VERSION"],
      },
    ],
  });

  const first = await agent.send(messageOf([{ data: { runbook: "release", inputs: { version: "1.10" } } }]));
  expect(first.status).toMatchObject({ state: AUTH, message: { parts: [{}, { data: { kind: "sign-off" } }] } });
  await (await threadAt(chat)).click("Sign off");
  expect((await agent.reaches(first.id, COMPLETED)).metadata.steps).toMatchObject([{ name: "Tag 1.10" }]);
  const second = await agent.stream(messageOf("/run release version=2.0 track=beta"));
  await (await threadAt(chat, 1)).click("Reject");
  await second.ended;
  expect(second.states().at(-1)).toBe(CANCELED);
  expect(bot.file("tags")).toBe("1.10 stable\n2.0 beta\n");

  bot.configure({ api: { url: "https://bot.example.com" } });
  await bot.reload();
  expect((await (await card()).json()).supportedInterfaces[0].url).toBe("https://bot.example.com/a2a");
  bot.configure({ api: { a2a: { channel: chat.channels[1] } } });
  await bot.reload();
  const authorization = `Bearer ${apiConfig(chat).tokens.other.token}`;
  expect((await post(bot.url, { method: "ListTasks" }, { authorization })).status).toBe(403);
  bot.configure({ api: { a2a: undefined } });
  await bot.reload();
  expect([(await card()).status, (await fetch(`${bot.url}/a2a`, { method: "POST" })).status]).toEqual([404, 404]);
});

it("turns bad requests away with the protocol's codes, before a thread opens", async () => {
  const { bot, chat, model } = await withA2a("slack", {
    files: { "runbooks/release.yaml": RELEASE },
    config: { limits: { messageChars: 50, runsPerPersonPerMinute: 1 } },
  });
  const send = (said: string | object[], rest = {}, configuration = {}) => ({
    method: "SendMessage",
    params: { message: messageOf(said, rest), configuration },
  });
  const cases: [object | string, number, string][] = [
    ["{", -32700, "not valid JSON"],
    ["[]", -32600, "one object"],
    [{ method: "message/send" }, -32601, "method"],
    [{ method: "SendMessage" }, -32602, "message: Missing"],
    [send("Hi", { messageId: "" }), -32602, "messageId"],
    [send([null]), -32602, "parts[0]"],
    [send([{ text: {} }]), -32602, "Expected text"],
    [send(" "), -32602, "empty"],
    [send("x".repeat(51)), -32602, "50 characters"],
    [send([{ url: `${bot.url}/file` }]), -32005, "Files are not taken"],
    [send("Hi", { contextId: "mine" }), -32602, "no such context"],
    [send("Hi", { taskId: "mine" }), -32001, "no such task"],
    [send("Hi", {}, { taskPushNotificationConfig: { url: bot.url } }), -32003, "Poll"],
    [send("/run release"), -32602, "release needs version"],
    [send("/run release 1.0"), -32602, "I cannot read 1.0"],
    [send([{ data: { runbook: "release", inputs: { version: 1.1 } } }]), -32602, "Give text"],
    [{ ...send("/run relaese"), method: "SendStreamingMessage" }, -32602, 'Did you mean "release"'],
    [{ method: "GetTask", params: { id: "../x" } }, -32001, "no such task"],
    [{ method: "GetTask", params: { id: "x", historyLength: -1 } }, -32602, "historyLength"],
    [{ method: "ListTasks", params: { pageSize: 101 } }, -32602, "pageSize"],
    [{ method: "ListTasks", params: { status: "DONE" } }, -32602, "status"],
    [{ method: "ListTasks", params: { pageToken: "x" } }, -32602, "cursor"],
    [{ method: "CreateTaskPushNotificationConfig" }, -32003, "Poll"],
    [{ method: "GetExtendedAgentCard" }, -32004, "one card"],
  ];
  for (const [body, code, message] of cases) {
    const error = { code, message: expect.stringContaining(message) };
    expect(await post(bot.url, body)).toMatchObject({ status: 200, id: typeof body === "string" ? null : 7, error });
  }
  for (const version of ["", "0.3"])
    expect((await post(bot.url, send("Hi"), { "a2a-version": version })).error.code).toBe(-32009);
  const refused = await post(bot.url, send("Hi"), { authorization: "Bearer wrong" });
  expect([refused.status, refused.headers.get("www-authenticate")]).toEqual([401, "Bearer"]);
  expect((await post(bot.url, send("x".repeat(2 ** 20)))).status).toBe(413);
  expect((await fetch(`${bot.url}/a2a`)).status).toBe(405);
  expect(rootsIn(chat)).toEqual([]);

  model.script(() => ({ status: 401 }));
  const request = send("Hi", { messageId: "one" });
  const [first, second] = await Promise.all([post(bot.url, request), post(bot.url, request)]);
  expect(first.result.task).toMatchObject({ id: second.result.task.id, status: { state: FAILED, message: {} } });
  expect((await post(bot.url, send("Else", { messageId: "one" }))).error.message).toContain("messageId was used");
  const limited = await post(bot.url, send("Else"));
  expect([limited.status, limited.headers.get("retry-after")]).toEqual([429, "60"]);
  expect(rootsIn(chat)).toHaveLength(1);
});

it("limits a token's streams, and frees one whose caller has left", async () => {
  const { bot, model, agent } = await withA2a("slack");
  model.script(callsThenSays([write("a.md")]));
  const { id } = await agent.send(messageOf("Make a note."));
  const request = { method: "SubscribeToTask", params: { id } };
  const streams = await Promise.all(Array.from({ length: 100 }, () => open(bot.url, request)));
  expect(await post(bot.url, request)).toMatchObject({ status: 429, error: { code: -32603 } });
  await streams[0].body?.cancel();
  await until(async () => (await open(bot.url, request)).ok);
  await agent.cancel(id);
  expect(await streams[1].text()).toContain(CANCELED);
});
