import { z } from "zod";
import { messageOf } from "../../../base/errors.ts";
import { grouped, oneLine } from "../../../base/text.ts";
import { formatDuration } from "../../../base/units.ts";
import { OutcomeUnknown } from "../../../workspace/workspace.ts";
import type { ToolContext, ToolResult } from "../../tools/tool.ts";
import { AgentConnection, Refused } from "./connection.ts";
import { Permissions } from "./permissions.ts";
import { type Program, prepareHome } from "./program.ts";
import type { AcpSettings } from "./settings.ts";
import { ReportedUsage } from "./usage.ts";
import { type Greeting, NewSession, TurnEnd, type Update } from "./wire.ts";

/** How long an agent may stay silent before it has a session. */
const START_MS = 120_000;
/** How long it gets to end its turn once it is cancelled. */
const CANCEL_MS = 3000;
const TICK_MS = 250;
const MOST_SAID = 1_000_000;

const Saved = z.object({ session: z.string(), dollars: z.number().optional() });

const UNFINISHED: Record<string, string> = {
  max_tokens: "reached its limit of tokens",
  max_turn_requests: "reached its limit of turns",
  refusal: "refused the task",
  cancelled: "gave up the task",
};

interface Agent {
  name: string;
  settings: AcpSettings;
  launch: unknown;
  program: Program;
}

/** One task for a coding agent: a process of its own, the thread's session with that agent, and one turn. */
export class AgentTask {
  #usage: ReportedUsage;
  #permissions: Permissions | undefined;
  #connection: AgentConnection | undefined;
  /** Set once the task has been sent. Updates before that replay the session's past. */
  #session: string | undefined;
  /** Why the bot has cancelled the turn. */
  #cancelled: string | undefined;
  readonly #clock = { silent: 0, worked: 0, cancelled: 0 };
  /** What the agent has said since its last action, or else before that. */
  #answer = "";
  #hasActed = false;
  #savedDollars = 0;
  readonly #notes: string[] = [];

  constructor(
    private readonly agent: Agent,
    private readonly context: ToolContext,
  ) {
    this.#usage = new ReportedUsage(agent.settings.price);
  }

  async run(task: string): Promise<ToolResult> {
    const { agent, context } = this;
    const { name, program, launch } = agent;
    const cap = await context.spend?.(this.#usage.spend);
    if (cap) throw new Error(`${name} was not started, because ${cap} is used up.`);
    await prepareHome(program);
    const { root } = await context.workspace.disk();
    if (context.signal.aborted) throw new Error(`${name} was not started.`);

    const permissions = new Permissions({ name, launch, root, giveUp: (why) => this.#cancel(why) }, context);
    const connection = new AgentConnection(name, program, context, {
      heard: () => (this.#clock.silent = 0),
      update: (update) => this.#take(update),
      permission: (request, signal) => permissions.decide(request, signal),
    });
    [this.#permissions, this.#connection] = [permissions, connection];
    const stop = () => this.#cancel("The call was stopped.");
    context.signal.addEventListener("abort", stop);
    const timer = setInterval(() => this.#tick(), TICK_MS);
    const end = await this.#converse(connection, root, task).catch((error: Error) => error);
    clearInterval(timer);
    context.signal.removeEventListener("abort", stop);
    permissions.end(end instanceof Error || end.stopReason === "cancelled");
    await connection.close();

    if (!(end instanceof Error)) this.#usage.end(end);
    void context.spend?.(this.#usage.spend);
    if (this.#session && this.#savedDollars !== this.#usage.sessionDollars) await this.#save(this.#session);
    if (end instanceof OutcomeUnknown) throw end;
    return this.#resultOf(end, connection.lastWords, permissions.refusals);
  }

  async #converse(connection: AgentConnection, cwd: string, task: string): Promise<TurnEnd> {
    const greeting = await connection.greet();
    const place = { cwd, mcpServers: [] };
    const sessionId =
      (await this.#resume(connection, greeting, place)) ??
      (await connection.request("session/new", place, NewSession)).sessionId;
    await this.#save(sessionId);
    if (this.#cancelled) throw new Error(this.#cancelled);
    this.#session = sessionId;
    // An agent would take this for one of its own commands, some of which install programs unasked.
    const text = /^\s*[/$!]/.test(task) ? `Task: ${task}` : task;
    return connection.request("session/prompt", { sessionId, prompt: [{ type: "text", text }] }, TurnEnd);
  }

  /** Gives the session of the thread's last task for this agent, if the agent can take that up. */
  async #resume(connection: AgentConnection, { agentCapabilities: can }: Greeting, place: object) {
    const saved = Saved.safeParse(this.context.earlierCheckpoint?.()).data;
    if (!saved) return undefined;
    const method = can?.sessionCapabilities?.resume ? "session/resume" : can?.loadSession && "session/load";
    try {
      if (!method) throw new Refused();
      await connection.request(method, { ...place, sessionId: saved.session }, z.unknown());
      this.#usage = new ReportedUsage(this.agent.settings.price, saved.dollars);
      return saved.session;
    } catch (error) {
      if (error instanceof Refused) {
        this.#notes.push(`${this.agent.name} could not resume its session, so it knew nothing of its earlier tasks.`);
        return undefined;
      }
      // A session that breaks the agent would otherwise break every later task.
      if (!this.#cancelled) await this.context.save?.({});
      throw error;
    }
  }

  async #save(session: string): Promise<void> {
    this.#savedDollars = this.#usage.sessionDollars;
    await this.context.save?.({ session, dollars: this.#savedDollars });
  }

  /** The session's total is saved with each figure that counts, or a task after a crash would be charged it again. */
  async #report(session: string): Promise<void> {
    const cap = await this.context.spend?.(this.#usage.spend);
    if (cap) this.#cancel(`It has used up ${cap}.`);
    if (this.#savedDollars !== this.#usage.sessionDollars) await this.#save(session);
  }

  #take(update: Update): void {
    const { progress, redactor } = this.context;
    const showLine = (text: string) => progress?.(`\n${oneLine(redactor.text(text), 200)}\n`);
    if (!this.#session) return;
    switch (update.sessionUpdate) {
      case "agent_message_chunk":
        this.#answer = (this.#hasActed ? "" : this.#answer) + update.content.text;
        this.#hasActed = false;
        progress?.(update.content.text);
        if (this.#answer.length <= MOST_SAID) break;
        this.#answer = "";
        this.#connection?.fail(`said more than ${grouped(MOST_SAID)} characters at once`);
        break;
      case "tool_call":
        this.#hasActed = true;
        if (update.title) showLine(`> ${update.title}`);
        this.#permissions?.note(update);
        break;
      case "tool_call_update":
        this.#permissions?.note(update);
        break;
      case "plan": {
        const at = update.entries.findIndex(({ status }) => status === "in_progress");
        if (at >= 0) showLine(`Step ${at + 1} of ${update.entries.length}: ${update.entries[at]?.content}`);
        break;
      }
      case "usage_update":
        this.#usage.update(update);
        this.#report(this.#session).catch((error) => this.#cancel(messageOf(error)));
    }
  }

  #cancel(why: string): void {
    if (this.#cancelled) return;
    this.#cancelled = why;
    if (this.#session) this.#connection?.cancel(this.#session);
    else this.#connection?.fail("was cancelled");
    this.#permissions?.cancel();
  }

  /** Time is counted in ticks, so that a bot which was itself held up does not blame the agent. */
  #tick(): void {
    const [clock, { name, settings }] = [this.#clock, this.agent];
    if (this.#cancelled) {
      clock.cancelled += TICK_MS;
      if (clock.cancelled >= CANCEL_MS) this.#connection?.fail("was cancelled");
      return;
    }
    if (this.#permissions?.undecided) return;
    clock.silent += TICK_MS;
    clock.worked += TICK_MS;
    const patience = this.#session ? settings.timeout : Math.min(settings.timeout, START_MS);
    const key = `agents.${name}.acp`;
    if (clock.silent > patience) {
      const fix = this.#session ? `The limit is ${key}.timeout.` : `Check that ${key}.args make it speak the protocol.`;
      this.#cancel(`It was silent for ${formatDuration(patience)}. ${fix}`);
    }
    if (clock.worked > settings.maxDuration)
      this.#cancel(`It was not done after ${formatDuration(settings.maxDuration)}. The limit is ${key}.maxDuration.`);
  }

  #problemOf(end: TurnEnd | Error): string | undefined {
    const { name } = this.agent;
    if (!(end instanceof Error) && end.stopReason === "end_turn" && !this.#cancelled) return undefined;
    if (this.#cancelled) return `${name} was cancelled. ${this.#cancelled}`;
    if (end instanceof Error) return messageOf(end);
    return `${name} ${Object.hasOwn(UNFINISHED, end.stopReason) ? UNFINISHED[end.stopReason] : "did not finish"}.`;
  }

  #resultOf(end: TurnEnd | Error, lastWords: string, refusals: string[]): ToolResult {
    const { name } = this.agent;
    const [problem, answer] = [this.#problemOf(end), this.#answer.trim()];
    const parts = problem
      ? [problem, answer && `It last said:\n${answer}`, lastWords]
      : [answer || `${name} gave no answer.`];
    if (refusals.length > 0) parts.push(`These requests of ${name} did not run:\n${refusals.join("\n")}`);
    if (problem && this.#session)
      this.#notes.push(`Part of its work may be done. A further task for ${name} resumes its session, if it can.`);
    const note = this.#notes.length > 0 ? `[${this.#notes.join(" ")}]` : undefined;
    return { output: parts.filter(Boolean).join("\n\n"), failed: problem !== undefined, note };
  }
}
