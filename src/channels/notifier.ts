import type { InputOf } from "../agent/log/inputs.ts";
import { callsForGateway } from "../agent/waits.ts";
import { bareId, platformOf } from "../base/place.ts";
import { oneLine } from "../base/text.ts";
import { BOT, type Inbox } from "../sessions/inbox.ts";
import type { Session } from "../sessions/session.ts";
import type { Adapter } from "./adapter.ts";
import { MOST_NOTIFIED, nameOf } from "./names.ts";
import type { Policy } from "./policy.ts";

interface NotifierDeps {
  inbox: Inbox;
  adapterOf(channel: string): Adapter;
  policyOf(channel: string): Policy;
}

interface Reachable {
  id: string;
  name?: string;
}

const OUT_OF_REACH =
  "Only people who took part in this thread, or whom the `notify` key lists, can be reached. Name others in your answer.";

const describe = (all: Reachable[]) =>
  all.map(({ id, name }) => (name ? `${oneLine(name, 80)} (${id})` : id)).join(", ");

/** A name or id without the marks of a mention, as in `@ana`, `<@U1|ana>`, `<@&12>` or `<!subteam^S1>`. */
const unmarked = (written: string) =>
  written
    .trim()
    .replace(/^<(?:@[!&]?|!subteam\^)([^|>]*)(?:\|[^>]*)?>$/, "$1")
    .replace(/^@/, "")
    .toLowerCase();

/** An id comes before a name, which anybody can choose, and a whole name before a first name. */
function matchesOf(written: string, reachable: Reachable[]): Reachable[] {
  const wanted = unmarked(written);
  const ways: ((each: Reachable) => (string | undefined)[])[] = [
    ({ id }) => [id, bareId(id)],
    ({ name }) => [name],
    ({ name }) => [name?.split(" ")[0]],
  ];
  const found = ways.map((way) => reachable.filter((each) => way(each).some((text) => text?.toLowerCase() === wanted)));
  return found.find((matches) => matches.length) ?? [];
}

function outcomeOf(people: string[], reachable: Reachable[]): Pick<InputOf<"outcome">, "output" | "failed" | "notify"> {
  const reached = new Set<Reachable>();
  const problems = people.flatMap((written) => {
    const [match, ...others] = matchesOf(written, reachable);
    const name = JSON.stringify(oneLine(written, 100));
    if (!match) return `${name} cannot be notified from here.`;
    if (others.length) return `${name} may be any of ${describe([match, ...others])}. Give the id.`;
    reached.add(match);
    return [];
  });
  const within = problems.length ? [`Within reach: ${describe(reachable) || "nobody"}.`, OUT_OF_REACH] : [];
  const done = reached.size ? `Notified ${describe([...reached])}.` : "Nobody was notified.";
  const output = [done, ...problems, ...within].join(" ");
  return reached.size ? { output, notify: [...reached].map(({ id }) => id) } : { output, failed: true };
}

/** Answers the calls of `notify`. The answer puts the message into the log, so it is posted once, like any other. */
export class Notifier {
  constructor(private readonly deps: NotifierDeps) {}

  async answer(session: Session): Promise<void> {
    for (const { id, wait } of callsForGateway(session.state)) {
      if (wait.on.kind !== "notifying") continue;
      const outcome = outcomeOf(wait.on.people, await this.#reachable(session));
      await this.deps.inbox.submit(session, [
        { type: "outcome", id: `outcome:${id}`, actor: BOT, call: id, ...outcome },
      ]);
    }
  }

  async #reachable({ place: { channel }, header, state }: Session): Promise<Reachable[]> {
    const adapter = this.deps.adapterOf(channel);
    // Nobody else can read a direct message, and a mention would add a person to a private thread.
    const isOpen = !header.direct && !header.private;
    const voters = [...state.cards.values()].flatMap((card) => [...card.approvers, ...(card.settlement?.by ?? [])]);
    const inThread = [...new Set([...(isOpen ? voters.map(({ id }) => id) : []), ...state.people])];
    const ids = new Set([...(isOpen ? this.deps.policyOf(channel).notify : []), ...inThread.slice(-MOST_NOTIFIED)]);
    const ours = [...ids].filter((id) => platformOf(id) === adapter.platform);
    return Promise.all(ours.map(async (id) => ({ id, name: await nameOf(adapter, id, channel) })));
  }
}
