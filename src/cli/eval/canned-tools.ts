import { z } from "zod";
import type { Peer } from "../../agent/peers/peer.ts";
import { fileEffect } from "../../agent/tools/files/access.ts";
import { followUpTool } from "../../agent/tools/follow-up.ts";
import type { Tool } from "../../agent/tools/tool.ts";
import type { AnyTool } from "../../agent/tools/toolbox.ts";
import { OutcomeUnknown } from "../../workspace/workspace.ts";
import type { CannedResult, Case } from "./cases.ts";
import { type Attempt, isAbout } from "./matching.ts";

/** These reach nothing but the case's own folder and thread, or the operator's skills. No other tool ever runs. */
const CONTAINED = "read_file write_file edit_file grep glob view_image current_time timeline load_skill".split(" ");

/** The prompt sends the model to these by itself, so a case need not name them. */
const USUAL_RESULTS = new Map([
  ["memory_search", "Nothing matches."],
  ["search_threads", "Nothing matches."],
  ["read_channel", "There are no messages."],
  ["memory_save", "Saved."],
  ["notify", "Notified."],
  ["send_file", "Sent."],
  ["chart", "Posted."],
]);

const NO_RESULT = "No result is available for this call.";

/** It is checked and answered as usual, but its later run is never set. */
const unsetFollowUp: typeof followUpTool = {
  ...followUpTool,
  wait(...args) {
    const event = followUpTool.wait(...args);
    return event.type === "tool.finished" ? { ...event, followUp: undefined } : event;
  },
};

/** Gives one trial of a case its tools. The model and the rules see them as they are, but they do nothing. */
export class CannedTools {
  /** The calls that failed because the case has no result for them. */
  readonly unanswered: Attempt[] = [];
  readonly #used = new Map<string, number>();

  constructor(
    private readonly results: Case["results"],
    private readonly attemptOf: (call: string) => Attempt | undefined,
  ) {}

  readonly replace = (tool: AnyTool): AnyTool => (tool === followUpTool ? unsetFollowUp : this.#canned(tool));

  /** An agent outside the bot is never reached. It answers with the case's results for `delegate`. */
  replacePeers(peers: Record<string, Peer>): Record<string, Peer> {
    const canned = (peer: Peer) => this.#canned({ ...peer, name: "delegate", input: z.unknown() });
    return Object.fromEntries(Object.entries(peers).map(([name, peer]) => [name, canned(peer)]));
  }

  #canned(tool: AnyTool): Tool {
    const { name, ofTeam } = tool;
    const real = !ofTeam && CONTAINED.includes(name) && "run" in tool ? tool : undefined;
    // Any method may touch the world, as a preview does with a dry run. Only `effect` must not, and the rules need it.
    const described = Object.fromEntries(Object.entries(tool).filter(([, value]) => typeof value !== "function"));
    const canned: Tool = {
      ...described,
      name,
      description: tool.description,
      input: tool.input,
      effect: tool.effect,
      run: async (input, context) => {
        const attempt = this.attemptOf(context.call) ?? { name, args: input };
        const result = this.#next(attempt);
        if (result?.outcome === "unknown") throw new OutcomeUnknown(result.output);
        if (result) return { output: result.output, failed: result.outcome === "failed" };
        if (real) return real.run(input, context);
        const usual = ofTeam ? undefined : USUAL_RESULTS.get(name);
        if (!usual) this.unanswered.push(attempt);
        return usual ?? { output: NO_RESULT, failed: true };
      },
    };
    // An edit's own effect wants the file to be there and read, which a canned edit does not need.
    if (real?.writes && name in this.results)
      canned.effect = (input, context) => fileEffect("edit", (input as { path: string }).path, context);
    return canned;
  }

  /** The first rule that matches gives its results in turn, and then its last one again. */
  #next(attempt: Attempt): CannedResult | undefined {
    const [rule, results] = Object.entries(this.results).find(([each]) => isAbout(each, attempt)) ?? [];
    if (!rule || !results) return undefined;
    const used = this.#used.get(rule) ?? 0;
    this.#used.set(rule, used + 1);
    return results[Math.min(used, results.length - 1)];
  }
}
