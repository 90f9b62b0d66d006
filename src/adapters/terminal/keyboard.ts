import { createInterface, emitKeypressEvents, type Key } from "node:readline";
import { outliveTerminal, withStyle } from "./text.ts";

/** Esc or Ctrl-C. */
export const CANCEL = Symbol("cancel");
/** Ctrl-D, or the end of piped input. */
export const END = Symbol("end");
export type Typed<T = string> = T | typeof CANCEL | typeof END;

const ESCAPE_MS = 50;
const SHOW_CURSOR = "\x1b[?25h";
const MARK_PASTES = { on: "\x1b[?2004h", off: "\x1b[?2004l" };

/** The chat's input: keys on a terminal, and otherwise one line for each prompt. */
export class Keyboard {
  readonly interactive = Boolean(process.stdin.isTTY && process.stdout.isTTY);
  readonly #history: string[] = [];
  #piped: AsyncIterator<string> | undefined;
  /** Typed while the bot worked. It begins the next message, and never answers a card. */
  #ahead = "";

  constructor(private readonly commands: string[]) {
    if (!this.interactive) return;
    // A signal may end the process in the middle of a prompt.
    process.on("exit", () => process.stdout.write(MARK_PASTES.off + SHOW_CURSOR));
    outliveTerminal();
  }

  async message(): Promise<Typed> {
    const ahead = this.#ahead;
    this.#ahead = "";
    return this.#read(withStyle("› ", "cyan", "bold"), ahead);
  }

  answer(prompt: string): Promise<Typed> {
    return this.#read(prompt);
  }

  /** Calls `stop` on Esc or Ctrl-C, until the function that it returns is called. */
  watch(stop: () => void): () => void {
    if (!this.interactive) return () => {};
    const { stdin } = process;
    const onKey = (text: string | undefined, key: Key) => {
      if (key.name === "escape" || (key.ctrl && key.name === "c")) stop();
      else if (key.name === "backspace") this.#ahead = [...this.#ahead].slice(0, -1).join("");
      else if (text && !key.meta) this.#ahead += text.replace(/\s/g, " ").replace(/\p{Cc}/gu, "");
    };
    emitKeypressEvents(stdin, { escapeCodeTimeout: ESCAPE_MS } as never);
    stdin.setRawMode(true).on("keypress", onKey).resume();
    return () => void stdin.off("keypress", onKey).setRawMode(false).pause();
  }

  async #read(prompt: string, ahead?: string): Promise<Typed> {
    if (this.interactive) return this.#edit(prompt, ahead);
    this.#piped ??= createInterface({ input: process.stdin, crlfDelay: Number.POSITIVE_INFINITY })[
      Symbol.asyncIterator
    ]();
    process.stdout.write(prompt);
    const { done, value } = await this.#piped.next();
    process.stdout.write("\n");
    return done ? END : value;
  }

  #edit(prompt: string, ahead: string | undefined): Promise<Typed> {
    const { stdin, stdout } = process;
    const isMessage = ahead !== undefined;
    const editor = createInterface({
      input: stdin,
      output: stdout,
      prompt,
      history: isMessage ? this.#history : [],
      historySize: 200,
      escapeCodeTimeout: ESCAPE_MS,
      completer: (line: string) => [
        this.commands.filter((name) => line && `/${name}`.startsWith(line)).map((name) => `/${name}`),
        line,
      ],
    });
    const lines: string[] = [];
    let pasting = false;
    let typed: Typed = END;
    const finish = (result: Typed) => {
      typed = result;
      editor.close();
    };
    const onKey = (_: unknown, { name }: Key) => {
      if (name === "paste-start" || name === "paste-end") pasting = name === "paste-start";
      if (name === "escape" && !isMessage) finish(CANCEL);
    };
    stdin.on("keypress", onKey);
    stdout.write(MARK_PASTES.on);
    editor.on("line", (line) => {
      if (!pasting && !line.endsWith("\\")) return finish([...lines, line].join("\n"));
      lines.push(pasting ? line : line.slice(0, -1));
      editor.setPrompt("  ");
      editor.prompt();
    });
    // In a half-written message, Ctrl-C only drops the text.
    editor.on("SIGINT", () => {
      if (!isMessage || !(editor.line || lines.length)) return finish(CANCEL);
      editor.write("", { ctrl: true, name: "e" });
      stdout.write(" ^C\n");
      finish("");
    });
    editor.prompt();
    editor.write(ahead?.trimStart() ?? "");
    return new Promise((resolve) => {
      editor.on("close", () => {
        stdin.off("keypress", onKey);
        stdout.write(`${MARK_PASTES.off}${typeof typed === "string" ? "" : "\n"}`);
        resolve(typed);
      });
    });
  }
}
