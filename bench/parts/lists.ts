import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { timelineTool } from "../../src/agent/tools/timeline.ts";
import { pause } from "../../src/base/async.ts";
import { sessionsToRead } from "../../src/cli/sessions-to-read.ts";
import { logOf } from "../../src/sessions/sessions.ts";
import { openStore } from "../../src/store/open.ts";
import { a2aCaller, messageOf } from "../../test/support/a2a-caller.ts";
import { readBody, sendJson, serve } from "../../test/support/http.ts";
import { count, median, options, repeat, timed } from "../measure.ts";
import { built, type Rig, type Setup, withBots } from "../rig.ts";
import { indexThreads, storeThreads, template } from "../stored-threads.ts";
import { FLAT, type Row, ratio } from "../table.ts";

const TRIES = options.quick ? 3 : 9;
const AT_ONCE = 10;
const TOKEN = "bench-token-0123456789";
/** The smaller list fills a page too. */
const PAGE = 20;
const LINEAR = ratio(12);

/** Reads a list once, and gives the milliseconds. It throws unless the answer is right. */
type Reading = (attempt: number) => Promise<number>;

interface Subject {
  /** What it has so many of. */
  items: string;
  usual: number;
  setup?: (size: number) => Setup;
  /** Gives a bot that many, and says how each list of them is read. */
  fill(rig: Rig, size: number): Promise<[name: string, target: Row["target"], read: Reading][]>;
}

function expectIn(answer: string, wanted: string): void {
  if (!answer.includes(wanted)) throw new Error(`"${wanted}" is not in: ${answer.slice(0, 400)}`);
}

const answerTime = (wanted: string, ask: () => Promise<string>) => timed(async () => expectIn(await ask(), wanted));

const command = async ({ folder }: Rig, ...args: string[]) =>
  (await promisify(execFile)(process.execPath, [built("cli/main.js"), ...args], { cwd: folder, env: {} })).stdout;

/** From the model's call of a tool to the request that brings it the result. */
async function toolTime({ model, run }: Rig, name: string, wanted: string): Promise<number> {
  const marks: number[] = [];
  model.script(({ results }) => {
    marks.push(performance.now());
    return results.length ? "Seen." : { calls: [{ name, args: {} }] };
  });
  await run("Look.");
  expectIn(model.requests[1].last, wanted);
  return marks[1] - marks[0];
}

const withA2a = (): Setup => ({
  config: ({ channels: [channel] }) => ({
    api: { tokens: { bench: { token: TOKEN, channels: [channel] } }, a2a: { channel } },
  }),
});

async function sendTasks(rig: Rig, size: number) {
  const agent = await a2aCaller(rig.url(), TOKEN);
  await repeat(size, (job) => agent.send(messageOf(`job ${job}`)), AT_ONCE);
  return agent;
}

const cards: Subject = {
  items: "open cards",
  usual: 50,
  setup: withA2a,
  async fill(rig, size) {
    const { chat, model, until } = rig;
    model.script(() => ({ calls: [{ name: "write_file", args: { path: "note.txt", content: "x" } }] }));
    await sendTasks(rig, size);
    await until(() => chat.messages.filter(({ controls }) => controls.includes("Approve")).length === size);
    const pending = async () => {
      const [asked, seen] = [performance.now(), chat.messages.length];
      await chat.slash("pending");
      const answer = await until(() => chat.messages.slice(seen).find(({ privateTo }) => privateTo));
      expectIn(answer.text, `${size} open cards`);
      return answer.history[0].at - asked;
    };
    const page = async () => {
      const headers = { authorization: `Bearer ${TOKEN}` };
      const body = await (await fetch(`${rig.url()}/v1/cards?limit=${PAGE}`, { headers })).json();
      return `${body.cards?.length} cards`;
    };
    return [
      ["`/pending`", LINEAR, pending],
      ["`threadhand status`", LINEAR, () => answerTime(`${size} open cards`, () => command(rig, "status"))],
      ["A page of `/v1/cards`", FLAT, () => answerTime(`${PAGE} cards`, page)],
    ];
  },
};

const tasks: Subject = {
  items: "tasks",
  usual: 50,
  setup: withA2a,
  async fill(rig, size) {
    const agent = await sendTasks(rig, size);
    const page = async () => {
      const { tasks, totalSize } = await agent.list({ pageSize: PAGE });
      return `${tasks.length} of ${totalSize}.`;
    };
    return [["A page of A2A's `ListTasks`", FLAT, () => answerTime(`${PAGE} of ${size}.`, page)]];
  },
};

const turns: Subject = {
  items: "turns",
  usual: 30,
  async fill(rig, size) {
    const { thread } = await rig.run("Hello");
    await repeat(size - 1, () => rig.run("And what about the next one?", { thread }));
    await pause(500);
    await rig.stop();
    // Called directly, since a model's request would grow with the thread too.
    const read = async () => {
      const store = await openStore(rig);
      const sessions = sessionsToRead(store);
      const { value: session } = await sessions.headers.ids()[Symbol.asyncIterator]().next();
      const tool = timelineTool((id) => logOf(store, id).read());
      const page = async () => JSON.stringify(await tool.run({}, { session, outputChars: 2000 } as never));
      return answerTime(`of ${2 * size}.`, page).finally(() => store.close());
    };
    return [["A page of `timeline`", FLAT, read]];
  },
};

const messages: Subject = {
  items: "messages",
  usual: 300,
  async fill(rig, size) {
    for (let number = 1; number <= size; number++)
      rig.chat.say(`Note ${number}: the checkout service timed out again.`, { mention: false, deliver: false });
    return [["A page of `read_channel`", FLAT, () => toolTime(rig, "read_channel", `Note ${size}:`)]];
  },
};

const personOf = (number: number) => `slack:U0000000${number % 10}`;

const threads: Subject = {
  items: "threads",
  usual: 100,
  async fill(rig, size) {
    const log = await template(rig);
    const store = await openStore(rig);
    const { channels, users } = rig.chat;
    const byOneOfTen = (entry: string, number: number) => entry.replaceAll(users.ana, personOf(number));
    await storeThreads(store, log, size, () => ({ channel: channels[0] }), byOneOfTen);
    await indexThreads(store).finally(() => store.close());
    const erase = (attempt: number) => command(rig, "erase", "--user", personOf(attempt), "--yes");
    const erased = `in ${size / 10} threads`;
    return [["`threadhand erase` of a tenth", LINEAR, (attempt) => answerTime(erased, () => erase(attempt))]];
  },
};

/** An MCP server that has as many resources as its path says, and lists a hundred at a time. */
const serveResources = () =>
  serve(async (request, response) => {
    if (request.method !== "POST") return response.writeHead(405).end();
    const { id, method, params } = JSON.parse(String(await readBody(request)));
    if (id === undefined) return response.writeHead(202).end();
    const [size, from] = [Number(request.url?.slice(1)), Number(params?.cursor ?? 0)];
    const resource = (number: number) => ({ uri: `docs://page/${number}`, name: `Page ${number}` });
    const result = {
      initialize: {
        protocolVersion: "2025-11-25",
        capabilities: { resources: {} },
        serverInfo: { name: "docs", version: "1" },
      },
      "resources/templates/list": { resourceTemplates: [] },
      "resources/list": {
        resources: Array.from({ length: 100 }, (_, index) => resource(from + index)),
        nextCursor: from + 100 < size ? String(from + 100) : undefined,
      },
    }[method as string];
    const error = { code: -32601, message: "No such method" };
    sendJson(response, 200, { jsonrpc: "2.0", id, ...(result ? { result } : { error }) });
  });

const resourcesAt = (url: string): Subject => ({
  items: "resources",
  usual: 300,
  setup: (size) => ({ config: () => ({ mcp: { docs: { url: `${url}/${size}` } } }) }),
  fill: async (rig, size) => [
    ["MCP's `list_resources`", LINEAR, () => toolTime(rig, "docs__list_resources", `[${size - 200} more.`)],
  ],
});

/** One bot has the usual number and another ten times as many. They take turns, after one reading that is left out. */
function compare({ items, usual, setup, fill }: Subject): Promise<Row[]> {
  const sizes = [usual, usual * 10];
  return withBots(
    sizes.map((size) => ({ unpaced: true, ...setup?.(size) })),
    async (rigs) => {
      const [few, many] = await repeat(2, (index) => fill(rigs[index], sizes[index]));
      await pause(1000);
      return repeat(few.length, async (index) => {
        const [[name, target, small], [, , large]] = [few[index], many[index]];
        const pairs = await repeat(TRIES + 1, async (attempt) => [await small(attempt), await large(attempt)]);
        const [value, ours] = [0, 1].map((side) => median(pairs.slice(1).map((pair) => pair[side])));
        const other = { name: `${count(usual)} ${items}`, value };
        return { measure: `${name}, ${count(sizes[1])} ${items}`, unit: "ms", ours, other, target };
      });
    },
  );
}

export async function lists(): Promise<Row[]> {
  const server = await serveResources();
  const subjects = [cards, tasks, turns, messages, threads, resourcesAt(server.url)];
  return (await repeat(subjects.length, (index) => compare(subjects[index])).finally(server.close)).flat();
}
