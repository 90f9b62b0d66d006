import { z } from "zod";
import type { Middleware as FullMiddleware, RunInfo as FullRunInfo } from "../agent/hooks.ts";
import { type Message, textOf } from "../agent/messages.ts";
import type { ToolResult } from "../agent/tools/tool.ts";
import { SetupError } from "../base/errors.ts";
import { suggest } from "../base/suggest.ts";

interface RunInfo {
  run: string;
  channel: string;
  requester: { id: string; name: string };
  /** The team member at work, if it is not the leader. */
  member?: string;
}

type CallInfo = RunInfo & { call: string; tool: string; args: unknown };
type Said = { role: "user" | "assistant" | "tool"; text: string };
type Verdict = { verdict: "allow" | "ask" | "deny"; reason: string };
type Output = { output: string; failed?: boolean };

/** It can refuse the work, by throwing or by not calling `next`. What it returns is ignored. */
type Watcher<Info, Result = void> = (info: Info, next: () => Promise<Result>) => unknown;
/** What it returns is used in place of what `next` gives. */
type Changer<Info, Result> = (info: Info, next: () => Promise<Result>) => Result | Promise<Result>;

/**
 * Each hook wraps the work that `next` does, and the first middleware is outermost. If a hook throws, that work counts
 * as failed or denied.
 *
 * @example
 * const freeze: Middleware = {
 *   permission: ({ tool }, next) => (tool === "shell" ? { verdict: "deny", reason: "Change freeze." } : next()),
 * };
 */
export interface Middleware {
  /** Wraps a run until it ends or waits on a card, and again when it goes on. */
  run?: Watcher<RunInfo>;
  /** Wraps one turn of an agent. */
  step?: Watcher<RunInfo & { step: number }>;
  systemPrompt?: Changer<RunInfo, string>;
  modelCall?: Watcher<RunInfo & { model: string; system: string; messages: Said[] }, { text: string; failed: boolean }>;
  /** It can make a verdict stricter, never looser. */
  permission?: Changer<CallInfo, Verdict>;
  tool?: Changer<CallInfo, Output>;
  /** Gives the summary that will replace `messages`. */
  compaction?: Changer<RunInfo & { messages: Said[] }, string>;
}

const HOOKS = ["run", "step", "systemPrompt", "modelCall", "permission", "tool", "compaction"];

const Output = z.object({ output: z.string(), failed: z.boolean().optional() });

const runInfo = ({ run, channel, requester: { id, name }, member }: FullRunInfo & { member?: string }): RunInfo => ({
  run,
  channel,
  requester: { id, name },
  ...(member && { member }),
});

function callInfo(info: FullRunInfo & Omit<CallInfo, keyof RunInfo>): CallInfo {
  return { ...runInfo(info), call: info.call, tool: info.tool, args: structuredClone(info.args) };
}

function said(message: Message): Said {
  if (message.role === "tool") return { role: "tool", text: message.results.map(({ output }) => output).join("\n") };
  return { role: message.role, text: message.role === "user" ? message.text : textOf(message.parts) };
}

function text(result: unknown): string {
  if (typeof result !== "string") throw new Error("it returned no text");
  return result;
}

/** `next` as a hook sees it. A hook that does not await it must not bring the process down. */
const narrowed =
  <Full, Narrow>(next: () => Promise<Full>, narrow: (full: Full) => Narrow) =>
  () => {
    const result = next().then(narrow);
    result.catch(() => {});
    return result;
  };

const nothing = () => {};

/** Hooks get copies of a few plain fields, so the core stays free to change, and no hook can alter its state. */
export function fullMiddleware(hooks: Middleware): FullMiddleware {
  // A misspelt guard would guard nothing. An instance of a class may have other members.
  const stray =
    Object.getPrototypeOf(hooks) === Object.prototype && Object.keys(hooks).find((key) => !HOOKS.includes(key));
  if (stray) throw new SetupError(`There is no hook named ${stray}.`, suggest(stray, HOOKS));
  const [run, step, systemPrompt, modelCall, permission, tool, compaction] = [
    hooks.run?.bind(hooks),
    hooks.step?.bind(hooks),
    hooks.systemPrompt?.bind(hooks),
    hooks.modelCall?.bind(hooks),
    hooks.permission?.bind(hooks),
    hooks.tool?.bind(hooks),
    hooks.compaction?.bind(hooks),
  ];
  const full: FullMiddleware = {};
  if (run) full.run = async (info, next) => run(runInfo(info), narrowed(next, nothing));
  if (step) full.step = async (info, next) => step({ ...runInfo(info), step: info.step }, narrowed(next, nothing));
  if (systemPrompt) full.systemPrompt = async (info, next) => text(await systemPrompt(runInfo(info), next));
  if (modelCall) {
    full.modelCall = async (info, next) => {
      const { model, request } = info;
      let called = false;
      const call = () => {
        called = true;
        return next();
      };
      await modelCall(
        { ...runInfo(info), model, system: request.system, messages: request.messages.map(said) },
        narrowed(call, ({ parts, failure }) => ({ text: textOf(parts), failed: failure !== undefined })),
      );
      if (!called) throw new Error("it did not let the call go on");
      return next();
    };
  }
  if (permission) {
    full.permission = async (info, next) => {
      const ours = narrowed(next, ({ verdict, reason }) => ({ verdict, reason }));
      const { verdict, reason } = await permission(callInfo(info), ours);
      return { verdict, reason };
    };
  }
  if (tool) {
    full.tool = async (info, next) => {
      let original: ToolResult | undefined;
      const result = narrowed(next, (whole) => {
        original = whole;
        return { output: whole.output, failed: whole.failed };
      });
      const { data } = Output.safeParse(await tool(callInfo(info), result));
      if (!data) throw new Error("A tool hook returned no output.");
      // A result that the hook turned into a failure must not leave its image or file behind.
      return { ...(data.failed && !original?.failed ? undefined : original), output: data.output, failed: data.failed };
    };
  }
  if (compaction) {
    full.compaction = async (info, next) =>
      text(await compaction({ ...runInfo(info), messages: info.messages.map(said) }, next));
  }
  return full;
}
