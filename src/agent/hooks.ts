import type { Actor } from "./log/inputs.ts";
import type { Message } from "./messages.ts";
import type { Purpose } from "./meter.ts";
import type { ModelReply, ModelRequest } from "./models/model.ts";
import type { Decision, Effect } from "./permissions/effect.ts";
import type { ToolResult } from "./tools/tool.ts";

export interface RunInfo {
  run: string;
  session: string;
  channel: string;
  requester: Actor;
}

/** `member` is the team member at work, if it is not the leader. */
type FrameInfo = RunInfo & { member?: string };
type CallInfo = FrameInfo & { call: string; tool: string; args: unknown };

/** For each hook, what it is told and what it must return. */
interface Points {
  /** One period of work: from a run's start or resumption until it ends or parks on a card. */
  run: [RunInfo, unknown];
  /** One turn of one agent, with whatever routing or compaction it needs first. */
  step: [FrameInfo & { step: number }, unknown];
  modelCall: [
    FrameInfo & { call: string; purpose: Purpose; provider: string; model: string; request: ModelRequest },
    ModelReply,
  ];
  /** It can make a verdict stricter, never looser. */
  permission: [CallInfo & { effect: Effect }, Decision];
  tool: [CallInfo, ToolResult];
  /** Returns the summary that will replace `messages`. */
  compaction: [FrameInfo & { messages: readonly Message[] }, string];
  systemPrompt: [FrameInfo, string];
}

type Hooks = {
  [Point in keyof Points]?: (
    info: Points[Point][0],
    next: () => Promise<Points[Point][1]>,
  ) => Promise<Points[Point][1]>;
};

/** Each hook wraps the rest, first registered outermost. One that throws fails closed. */
export type Middleware = Hooks & {
  /** Its hooks hand every result on as it is. */
  onlyWatches?: boolean;
};

export function runHooks<Point extends keyof Points>(
  middleware: readonly Middleware[],
  point: Point,
  info: Points[Point][0],
  core: () => Promise<Points[Point][1]>,
): Promise<Points[Point][1]> {
  const from = async (index: number): Promise<Points[Point][1]> => {
    if (index === middleware.length) return core();
    const hooks: Hooks | undefined = middleware[index];
    const hook = hooks?.[point];
    if (!hook) return from(index + 1);
    let inner: Promise<Points[Point][1]> | undefined;
    const next = () => {
      // A second call gets the first one's result, so that no hook can run an effect twice.
      inner ??= from(index + 1);
      inner.catch(() => {});
      return inner;
    };
    try {
      return await hook(info, next);
    } finally {
      // A hook that returns early must not leave an effect running unrecorded.
      await inner?.catch(() => {});
    }
  };
  return from(0);
}
