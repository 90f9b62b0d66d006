import type { Actor } from "../agent/log/inputs.ts";
import { platformOf } from "../base/place.ts";
import { type MaySee, seenAnywhereBy } from "../channels/pending/visibility.ts";
import { summarise } from "../sessions/index/summary.ts";
import type { Session } from "../sessions/session.ts";
import type { Caller } from "./caller.ts";
import type { ApiDeps } from "./deps.ts";

/**
 * The one rule for what a caller may see: what was asked for by a requester who `counts`, in a place that they `maySee`.
 * A person sees what they could read in chat, and a token only its own work in its own channels. It remembers its
 * answers, so make one for each request.
 */
export class Visibility {
  readonly maySee: MaySee;
  /** Something was left out because a look-up failed. */
  unchecked = false;

  constructor(
    private readonly deps: ApiDeps,
    readonly caller: Caller,
  ) {
    const { gateway, log } = deps;
    const onError = (error: unknown) => {
      if (!this.unchecked) log.warn({ err: error }, "something was left out because a look-up failed");
      this.unchecked = true;
    };
    const seen = seenAnywhereBy(caller.id, (channel) => gateway.pacedAdapterOf(channel).adapter, onError);
    this.maySee = async (source) =>
      caller.kind === "token"
        ? caller.channels.includes(source.channel)
        : gateway.pacedAdapters.has(platformOf(source.channel)) && seen(source);
  }

  counts({ id }: Pick<Actor, "id">): boolean {
    return this.caller.kind === "person" || id === this.caller.id;
  }

  async maySeeSession(session: Session): Promise<boolean> {
    if (!session.state.runs.some(({ requester }) => this.counts(requester)) && this.caller.kind === "token")
      return false;
    return this.maySee(summarise(session, await this.deps.index.summaries.get(session.id)));
  }
}
