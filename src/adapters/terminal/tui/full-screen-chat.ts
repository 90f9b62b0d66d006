import { matchesKey, ScrollView } from "@earendil-works/pi-tui";
import type { State } from "../../../agent/log/state.ts";
import { KeyedMutex } from "../../../base/async.ts";
import { oneLine, plural } from "../../../base/text.ts";
import type { Choice } from "../../../channels/adapter.ts";
import { formatSpend } from "../../../ledger/spend.ts";
import { askedFor } from "../../../sessions/index/summary.ts";
import { commandIn, commandListIn, isExit, starterFor, statusLines } from "../chat.ts";
import { SPIN_MS, SPINNER } from "../screen.ts";
import { harmless, withStyle } from "../text.ts";
import { noticeBlock, typedBlock } from "./blocks.ts";
import { CardFocus } from "./card-focus.ts";
import type { CardPrompt } from "./card-prompt.ts";
import { completionFor, OWN_COMMANDS } from "./completion.ts";
import { createDisplay, takeTerminal } from "./display.ts";
import { layOut } from "./layout.ts";
import { clipped, component, dim, type Hint, hintLine, spread } from "./lines.ts";
import type { HeldThread, OpenThread } from "./open-thread.ts";
import { OpenThreads } from "./open-threads.ts";
import { TextBox } from "./text-box.ts";
import { ThreadList } from "./thread-list.ts";

interface FullScreenOptions {
  /** Locks a thread and starts its bot. Without an id, the thread is new. */
  hold(id?: string): Promise<HeldThread>;
  /** Markdown for the top of a new thread. */
  greeting: string;
  /** The demo's requests, which their numbers stand for. */
  starters: string[];
  workspace: string;
  mode: string;
  modelOf(state: State): string;
}

const KEYS = `**Keys**
- \`Enter\` Send. \`Ctrl-J\`, or \\\\ and then Enter, begins a new line.
- \`Tab\` Complete a command or a path. \`↑\` recalls a message.
- \`Esc\` Stop the run. \`Ctrl-C\` clears the text, or else stops the run, or else leaves.
- \`Shift-Tab\` Go between an open card and your message.
- \`Ctrl-O\` Unfold or fold all tool calls. A click does that for one.
- \`PgUp\` \`PgDn\` Scroll, as the wheel does. Drag over text to copy it.
- \`Ctrl-T\` List the threads. \`Ctrl-N\` starts one, while a run here goes on.
- \`Ctrl-D\` Leave. A card stays open, and a run is stopped.`;

const RECALLED = 100;
const DRAIN_MS = 300;
/** On a narrower line, the count of other threads would push out the model. */
const WAITING_FROM_COLUMNS = 60;

/** `chat --tui`: takes the keys, and shows the thread that they are for. */
export class FullScreenChat {
  readonly threads: OpenThreads;
  readonly #display = createDisplay();
  readonly #message = new TextBox(this.#display);
  readonly #scroll: ScrollView;
  readonly #list: ThreadList;
  readonly #focus = new CardFocus(this.#display, this.#message, () => this.#showEnd());
  /** What the person asks for is done in order, so that Esc stops the message before it. */
  readonly #inOrder = new KeyedMutex();
  #spinner: NodeJS.Timeout | undefined;
  /** They have asked once to leave while a run is at work. */
  #isLeaving = false;
  #leave = () => {};

  constructor(
    first: HeldThread,
    private readonly options: FullScreenOptions,
  ) {
    this.threads = new OpenThreads(first, options.hold, () => this.#update());
    this.#list = new ThreadList(this.#display, this.threads);
    const scrollback = component((width) => this.#current.scrollback.render(width));
    scrollback.handleMouse = (event) => this.#current.scrollback.handleMouse(event);
    this.#scroll = new ScrollView(scrollback, { follow: "end", primary: true });
    const input = component((width) => this.#inputLines(width));
    input.handleInput = (data) => this.#press(data);
    layOut(this.#display, {
      header: component((width) => this.#headerLines(width)),
      list: this.#list.view,
      scroll: this.#scroll,
      input,
      footer: component((width) => [this.#statusLine(width), hintLine(this.#hints(), width)]),
      isPicking: () => this.#list.search !== undefined,
    });
    this.#display.setFocus(input);
    this.#message.onSubmit = (text) => this.#submit(text);
  }

  /** Resolves when the person leaves or `ended` does, with the terminal as it was before. */
  async talk(ended: Promise<unknown>): Promise<void> {
    const restore = takeTerminal(this.#display);
    try {
      this.#arrive();
      this.#do(() => this.#list.load());
      await new Promise<unknown>((resolve) => {
        this.#leave = () => resolve(undefined);
        process.stdin.once("end", resolve);
        void ended.then(resolve);
      });
      // What the terminal still sends, such as a key's release, would otherwise reach the shell.
      await this.#display.terminal.drainInput(DRAIN_MS);
    } finally {
      restore();
    }
    await this.#inOrder.run(async () => {});
  }

  get #current(): OpenThread {
    return this.threads.current;
  }

  get #isCardCut(): boolean {
    return this.#current.scrollback.cardRows >= this.#scroll.viewportHeight;
  }

  #do(action: (thread: OpenThread) => Promise<unknown>): void {
    void this.#inOrder
      .run(() => action(this.#current))
      .catch((error) => this.#current.report(error))
      .then(() => this.#update());
  }

  #update(): void {
    this.#focus.update(this.#current);
    clearTimeout(this.#spinner);
    if (this.#current.isWorking) this.#spinner = setTimeout(() => this.#update(), SPIN_MS).unref();
    this.#display.requestRender();
  }

  #showEnd(): void {
    this.#scroll.scrollToEnd();
    this.#display.requestRender();
  }

  /** Sets the screen up for the current thread. */
  #arrive(): void {
    const { held, scrollback } = this.#current;
    const { exists, state } = held.directThread;
    if (!exists) scrollback.add(noticeBlock(this.options.greeting));
    for (const run of state.runs.slice(-RECALLED)) this.#message.addToHistory(harmless(askedFor(run)));
    this.#message.completeWith(completionFor(held.adapter, this.options.workspace));
    this.#update();
    this.#showEnd();
  }

  async #goTo(id?: string): Promise<void> {
    const from = this.#current;
    if (id === undefined ? !from.held.directThread.exists : id === from.id) return;
    await this.threads.show(id);
    this.#arrive();
    await this.threads.closeIdle();
    await this.#list.load();
  }

  #press(data: string): void {
    const is = (key: Parameters<typeof matchesKey>[1]) => matchesKey(data, key);
    const { search } = this.#list;
    const prompt = search ? undefined : this.#focus.asking;
    const box = search ?? prompt?.step.box ?? this.#message;
    const wasLeaving = this.#isLeaving;
    this.#isLeaving = false;

    if (is("ctrl+c") && !box.isEmpty) box.setText("");
    else if (is("ctrl+d") && box.isEmpty) this.#askToLeave(wasLeaving);
    else if (is("ctrl+t") && !search) this.#openList();
    else if (is("ctrl+n")) this.#pick(undefined);
    else if (is("ctrl+o")) this.#current.scrollback.toggleFolding();
    else if (is("ctrl+l")) this.#display.requestRender(true);
    else if (search) this.#pressInList(data, is("escape") || is("ctrl+c") || is("ctrl+t"));
    else if (box.isShowingAutocomplete()) box.handleInput(data);
    else if (is("shift+tab")) this.#focus.toggle();
    else if (is("escape") || is("ctrl+c")) this.#cancel(is("ctrl+c"), wasLeaving);
    else if (prompt) this.#pressAtCard(prompt, data);
    else box.handleInput(data);
    if (!prompt) this.#focus.awaitQuiet();
  }

  #openList(): void {
    this.#list.open();
    this.#do(() => this.#list.load());
  }

  #pick(id: string | undefined): void {
    this.#closeList();
    this.#do(() => this.#goTo(id));
  }

  /** The list may have hidden a card, which must be seen before it takes keys. */
  #closeList(): void {
    this.#list.search = undefined;
    if (this.#focus.asking) this.#focus.phase = "waiting";
    this.#focus.awaitQuiet();
  }

  #pressInList(data: string, closes: boolean): void {
    const picked = closes ? undefined : this.#list.press(data);
    if (closes) this.#closeList();
    else if (picked) this.#pick(picked);
  }

  #cancel(mayLeave: boolean, wasLeaving: boolean): void {
    if (this.#current.held.directThread.busy || !(mayLeave || this.#focus.asking)) {
      this.#do(({ held }) => held.directThread.stop());
    } else if (this.#focus.asking) this.#focus.toggle();
    else this.#askToLeave(wasLeaving);
  }

  #askToLeave(again: boolean): void {
    this.#isLeaving = !again && this.threads.all.some(({ isWorking }) => isWorking);
    if (!this.#isLeaving) this.#leave();
  }

  #pressAtCard(prompt: CardPrompt, data: string): void {
    const typed = prompt.step.box.getText().trim();
    const names = [...this.#current.held.adapter.commands, ...OWN_COMMANDS].map(({ name }) => `/${name}`);
    if (matchesKey(data, "enter") && names.includes(typed.split(/\s/, 1)[0] ?? "")) {
      prompt.step.box.setText("");
      this.#submit(typed);
      return;
    }
    const choice = prompt.press(data);
    if (choice) this.#decide(prompt, choice);
  }

  #decide(prompt: CardPrompt, choice: Choice): void {
    const thread = this.#current;
    this.#focus.phase = "sent";
    this.#showEnd();
    this.#do(async () => {
      let isTaken = false;
      try {
        isTaken = await thread.decide(prompt.card, choice);
      } finally {
        if (!isTaken && this.#focus.prompt === prompt) this.#focus.phase = "asking";
      }
    });
  }

  #submit(text: string): void {
    if (!text) return;
    this.#message.addToHistory(text);
    this.#showEnd();
    if (isExit(text)) this.#leave();
    else if (/^\/threads$/i.test(text)) this.#openList();
    else if (/^\/new$/i.test(text)) this.#pick(undefined);
    else this.#do((thread) => this.#send(text, thread).finally(() => thread.follow()));
  }

  async #send(text: string, { held: { directThread, adapter }, scrollback }: OpenThread): Promise<void> {
    const command = commandIn(text, adapter);
    if (!command) return directThread.say(starterFor(text, this.options.starters) ?? text);
    let fork: string | undefined;
    adapter.onView = ({ thread }, _, id) => {
      if (!thread) fork = id;
    };
    const answer = await directThread.command(...command);
    if (!answer) return;
    const own = OWN_COMMANDS.map(({ name, description }) => `- \`/${name}\` ${description}`);
    const help = ["**Commands**", ...commandListIn(answer), ...own, "", KEYS].join("\n");
    scrollback.add(typedBlock(text));
    scrollback.add(noticeBlock(command[0] === "help" ? help : answer));
    if (fork) await this.#goTo(fork);
  }

  #headerLines(width: number): string[] {
    const title = this.#list.search ? "Threads" : this.#list.title;
    return [clipped(`${withStyle("Threadhand", "cyan", "bold")} ${dim("·")} ${title}`, width), dim("─".repeat(width))];
  }

  #inputLines(width: number): string[] {
    const { search } = this.#list;
    const { asking, prompt, phase } = this.#focus;
    if (search) return search.lines(width, "Type to search the titles");
    if (asking) {
      const isCut = this.#isCardCut;
      // Sizes are known only once this frame is laid out.
      setImmediate(() => isCut !== this.#isCardCut && this.#display.requestRender());
      const warning = withStyle("↑ The card is longer than this. PgUp shows the rest.", "yellow");
      const above = isCut ? [clipped(warning, width)] : [];
      return [...above, ...asking.step.render(width)];
    }
    const { isWorking, held } = this.#current;
    const above: string[] = [];
    if (prompt && phase !== "sent") {
      const staysHere = phase === "left" || !this.#message.isEmpty;
      above.push(
        withStyle(`A card is waiting.${staysHere ? " Shift-Tab goes to it, and your text is kept." : ""}`, "yellow"),
      );
    } else if (isWorking) {
      const [status = "", ...output] = statusLines(held.directThread.state).map((line) => harmless(oneLine(line, 200)));
      const spinner = withStyle(SPINNER.charAt(Math.floor(Date.now() / SPIN_MS) % SPINNER.length), "cyan");
      above.push(`${spinner} ${status}`, ...output.map((line) => dim(`  ${line}`)));
    }
    const placeholder = held.directThread.busy ? "Add to this run, or wait" : "Ask something, or type / for commands";
    return [...above.map((line) => clipped(line, width)), ...this.#message.lines(width, placeholder)];
  }

  #statusLine(width: number): string {
    const { state } = this.#current.held.directThread;
    const { waiting } = this.#list;
    const left = dim(harmless(`${oneLine(this.options.modelOf(state), 80)} · mode ${this.options.mode}`));
    const others =
      waiting && width >= WAITING_FROM_COLUMNS
        ? withStyle(`${plural(waiting, "other thread")} waiting  `, "yellow")
        : "";
    return spread(left, others + dim(state.spend.calls ? formatSpend(state.spend) : "nothing spent"), width);
  }

  /** The keys that matter now, the most needed first. */
  #hints(): Hint[] {
    const { held, scrollback } = this.#current;
    const { asking } = this.#focus;
    const { busy } = held.directThread;
    if (this.#isLeaving) return [["Ctrl-D", "again stops the work and leaves"]];
    if (this.#list.search)
      return [
        ["↑↓", "pick"],
        ["Enter", "open"],
        ["Esc", "back"],
        ["Ctrl-N", "new thread"],
      ];
    if (asking) {
      const more: Hint[] = [
        ["Shift-Tab", "write a message"],
        ["PgUp", "scroll"],
      ];
      return [...asking.step.hints, ["Esc", busy ? "stop the run" : "not now"], ...more];
    }
    if (this.#message.isShowingAutocomplete())
      return [
        ["↑↓", "pick"],
        ["Tab", "complete"],
        ["Esc", "close"],
      ];
    const typing: Hint[] = this.#message.isEmpty
      ? []
      : [
          ["Enter", "send"],
          ["Ctrl-J", "new line"],
        ];
    return [
      ...(busy ? [["Esc", "stop"] satisfies Hint] : []),
      ...typing,
      ["/help", "keys"],
      ["Ctrl-T", "threads"],
      ["Ctrl-O", scrollback.unfolded ? "fold" : "unfold"],
      ["Ctrl-D", "leave"],
      ["Ctrl-N", "new thread"],
      ["PgUp", "scroll"],
    ];
  }
}
