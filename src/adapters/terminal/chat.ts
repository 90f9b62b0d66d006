import { type Card, isKind, isOpen, type State } from "../../agent/log/state.ts";
import { requirementsOf } from "../../agent/log/votes.ts";
import { countsRequester } from "../../agent/permissions/requirements.ts";
import { messageOf, SetupError } from "../../base/errors.ts";
import { clip, oneLine, plural } from "../../base/text.ts";
import { cardView } from "../../channels/outbound/views/card.ts";
import { statusOf } from "../../channels/outbound/views/card-status.ts";
import { activityOf } from "../../channels/outbound/views/reply.ts";
import { elapsedOf, lastLinesOf } from "../../channels/outbound/views/running.ts";
import type { DirectAdapter } from "../direct/adapter.ts";
import { summaryOf } from "../direct/event-stream.ts";
import type { DirectThread } from "../direct/thread.ts";
import { askFor } from "./cards.ts";
import { CANCEL, END, Keyboard } from "./keyboard.ts";
import { describeCall, type TerminalScreen } from "./screen.ts";

/** Leaves room for the elapsed time on a line of 80 columns. */
const LONGEST_ACTIVITY = 54;
const KEYS = `- \`/exit\` Leave, as Ctrl-D does

Esc or Ctrl-C stops a run. Tab completes a command, and ↑ recalls a message. End a line with \\\\ to go on in the next.`;

/** The command that a text calls, if any. As in chat, "/tmp is full" is a message. */
export function commandIn(text: string, { commands }: DirectAdapter): [name: string, args: string] | undefined {
  const [, slash, word = "", args = ""] = /^(\/?)([a-z]+)(?:\s+(.*))?$/is.exec(text.trim()) ?? [];
  const name = word.toLowerCase();
  const known = commands.some((command) => command.name === name);
  return (slash ? known || !args : ["cost", "help", "stop"].includes(name) && !args) ? [name, args] : undefined;
}

export const isExit = (text: string): boolean => /^\/?(exit|quit)$/i.test(text.trim());

/** The demo's request that a number stands for. */
export const starterFor = (text: string, starters: string[]): string | undefined =>
  /^\d$/.test(text) ? starters[Number(text) - 1] : undefined;

/** The list in the answer to /help. The rest of it is about mentions and reactions. */
export const commandListIn = (help = ""): string[] => help.match(/^- .*/gm) ?? [];

/** An offer, such as Retry, stays open after its run has ended. */
export const latestOffer = ({ runs }: State): Card | undefined =>
  runs.at(-1)?.cards.findLast((card) => isOpen(card) && isKind(card, "offer"));

export function statusLines(state: State): string[] {
  const { active } = state;
  const running = active?.timeline.findLast((item) => typeof item !== "string" && item.startedAt && !item.result);
  const call = typeof running === "object" && describeCall({ tool: running.name, args: running.args });
  const activity =
    call || (active ? activityOf(state, active) : "").replace(/^(Working|Paused|Waiting for a[np]).*/, "");
  const status = [clip(activity || "Working…", LONGEST_ACTIVITY), active && elapsedOf(active)?.time, "Esc stops"]
    .filter(Boolean)
    .join(" · ");
  return [status, ...(active ? lastLinesOf(active) : [])];
}

/** The interactive chat: a prompt, the run, its cards, and a prompt again. */
export class TerminalChat {
  readonly #keyboard: Keyboard;
  readonly #offered = new Set<Card>();

  constructor(
    private readonly directThread: DirectThread,
    private readonly adapter: DirectAdapter,
    private readonly screen: TerminalScreen,
    /** The demo's requests, which their numbers stand for. */
    private readonly starters: string[],
  ) {
    this.#keyboard = new Keyboard([...adapter.commands.map(({ name }) => name), "exit"]);
    directThread.onEvent = (event) => screen.show(event, directThread.state);
    adapter.onView = ({ thread }, _, id) => {
      if (!thread) screen.markdown(`Open the new thread with \`threadhand chat --resume ${id}\`.`);
    };
  }

  /** Resolves when the person leaves. A card that is open then stays open. */
  async talk(): Promise<void> {
    const { screen } = this;
    this.#recap();
    while (await this.#work()) {
      screen.gap();
      const typed = await this.#keyboard.message();
      screen.prompted();
      if (typeof typed !== "string" || isExit(typed)) return;
      if (!typed.trim()) continue;
      await this.#send(typed.trim()).catch((error) => {
        if (!(error instanceof SetupError)) throw error;
        screen.line(error.message, "red");
      });
    }
  }

  #recap(): void {
    const last = this.directThread.state.runs.findLast(({ job, joinedTo }) => job.type === "message" && !joinedTo);
    if (last?.job.type !== "message") return;
    this.screen.gap();
    this.screen.line(`› ${oneLine(last.job.text, 300)}`, "dim");
    if (last.end) this.screen.markdown(summaryOf(last).answer);
  }

  async #send(text: string): Promise<void> {
    const starter = starterFor(text, this.starters);
    if (starter) this.screen.line(`  ${starter}`, "dim");
    const command = commandIn(text, this.adapter);
    if (!command) return this.directThread.say(starter ?? text);
    const answer = await this.directThread.command(...command);
    if (command[0] === "help") this.screen.markdown([...commandListIn(answer), KEYS].join("\n"));
    else if (answer) this.screen.markdown(answer);
  }

  /** Follows the runs and asks for each card, until nothing is left. False if the input ended at a card. */
  async #work(): Promise<boolean> {
    for (;;) {
      const card = (await this.#follow()) ?? this.#offer();
      if (!card) return true;
      if (!(await this.#settle(card))) return false;
    }
  }

  async #follow(): Promise<Card | undefined> {
    const { directThread, screen } = this;
    const stop = () => void directThread.stop().catch((error) => screen.line(messageOf(error), "red"));
    const ends = [this.#keyboard.watch(stop), screen.spin(() => statusLines(directThread.state))];
    return directThread.untilIdleOrCard().finally(() => {
      for (const end of ends) end();
    });
  }

  /** An offer is shown only once. */
  #offer(): Card | undefined {
    const card = latestOffer(this.directThread.state);
    if (!card || this.#offered.has(card)) return undefined;
    this.#offered.add(card);
    return card;
  }

  async #settle(card: Card): Promise<boolean> {
    const { directThread, screen } = this;
    const { text, code, controls } = cardView(directThread.state, card, this.adapter.limits);
    screen.markdown(text);
    if (code) screen.code(code.text, code.language);
    const reason = whyNotAlone(card, this.adapter.operator.id);
    if (reason) {
      screen.line(`${reason} Ask in a shared channel.`, "yellow");
      await directThread.giveUp(card, reason);
      return true;
    }
    const choice = await askFor(controls, screen, this.#keyboard);
    screen.prompted();
    if (choice === CANCEL) await directThread.stop();
    if (typeof choice === "symbol") return choice !== END;
    const refusal = await directThread.decide(card, choice);
    if (refusal) screen.markdown(refusal);
    else if (!this.#keyboard.interactive) screen.line(statusOf(card) ?? "", "dim");
    return true;
  }
}

/** Why the terminal's one person cannot pass this card. */
export function whyNotAlone(card: Card, operator: string): string | undefined {
  const unmet = requirementsOf(card).find(
    (each) => !countsRequester(each) || each.approvers?.includes(operator) === false,
  );
  if (!unmet) return undefined;
  const who = countsRequester(unmet)
    ? `one of ${unmet.approvers?.join(", ")}`
    : `${plural(unmet.needed, "approver")} besides the requester`;
  return `It needs ${who}, and a terminal has only one person.`;
}
