import { randomUUID } from "node:crypto";
import { readFile } from "node:fs/promises";
import { answeredWithin } from "../../base/deadline.ts";
import { packagePath } from "../../base/paths.ts";
import { oneLine } from "../../base/text.ts";
import { ConnectionLost } from "../workspace.ts";
import type { Connection } from "./backend.ts";

const START_MS = 30_000;
/** The other machine is not trusted to keep its answers short. */
const MOST_CHARS = 32 * 2 ** 20;

export type Word = string | number;

interface Ending {
  status: number;
  complaint: string;
}

export async function joined(pieces: AsyncIterable<string>): Promise<string> {
  let text = "";
  for await (const piece of pieces) {
    text += piece;
    if (text.length > MOST_CHARS) throw new Error("The remote workspace's answer is too long.");
  }
  return text;
}

/** One helper.sh on another machine. It serves one request at a time. */
export class Helper {
  closed = false;
  /** Its first character occurs nowhere else in it, which makes a token that is cut in two easy to find. */
  readonly #token = `\x1e${randomUUID()}`;
  readonly #output: AsyncIterator<string>;
  /** The next piece is always asked for, so that the end of an idle connection is noticed. */
  #next: Promise<string | undefined>;
  #unread = "";

  private constructor(readonly connection: Connection) {
    this.#output = connection.output[Symbol.asyncIterator]();
    this.#next = this.#pull();
  }

  /** Rejects with what the transport said, if the other side does not come up. */
  static async start(connection: Connection): Promise<Helper> {
    const helper = new Helper(connection);
    try {
      const script = await readFile(packagePath("src/workspace/remote/helper.sh"), "utf8");
      connection.write(Buffer.from(`${script}\0${helper.#token}\0`));
      // What a login prints comes before the token.
      await answeredWithin(joined(helper.#untilToken()), START_MS, "it");
      return helper;
    } catch (error) {
      helper.close();
      if (!(error instanceof ConnectionLost)) throw error;
      throw new Error(oneLine(await connection.complaint(), 600) || "It closed the connection.");
    }
  }

  /** Gives the answer's text as it comes. Whoever does not read it to its end must `close`. */
  async *request(words: Word[], input?: Uint8Array): AsyncGenerator<string, Ending> {
    if (words.some((word) => String(word).includes("\0"))) throw new Error("A NUL character cannot be sent.");
    this.connection.write(Buffer.from(`${[words.length, ...words].join("\0")}\0`));
    if (input?.length) this.connection.write(input);
    yield* this.#untilToken();
    const ending = await joined(this.#untilToken());
    return { status: Number.parseInt(ending, 10), complaint: oneLine(ending.slice(ending.indexOf(" ")), 400) };
  }

  /** For a short question to a helper that has just started. It is closed if that fails. */
  async ask(words: Word[]): Promise<string[]> {
    try {
      return (await answeredWithin(joined(this.request(words)), START_MS, "it")).split("\0").slice(0, -1);
    } catch (error) {
      this.close();
      throw error;
    }
  }

  /** Ends the command that is running, with its whole process tree. */
  interrupt(): void {
    this.connection.write(Buffer.from("\n"));
  }

  close(): void {
    this.closed = true;
    this.connection.close();
  }

  async #pull(): Promise<string | undefined> {
    const { done, value } = await this.#output.next().catch(() => ({ done: true, value: undefined }));
    this.closed ||= Boolean(done);
    return done ? undefined : value;
  }

  async *#untilToken(): AsyncGenerator<string> {
    for (;;) {
      const [text, found] = [this.#unread, this.#unread.indexOf(this.#token)];
      const last = text.lastIndexOf("\x1e");
      const end = found >= 0 ? found : last >= 0 && this.#token.startsWith(text.slice(last)) ? last : text.length;
      this.#unread = text.slice(found >= 0 ? end + this.#token.length : end);
      if (end > 0) yield text.slice(0, end);
      if (found >= 0) return;
      const piece = await this.#next;
      if (piece === undefined) throw new ConnectionLost("The connection to the remote workspace was lost.");
      this.#unread += piece;
      this.#next = this.#pull();
    }
  }
}
