import { whySkipped } from "../format.ts";
import { type Hit, type Query, SearchFailed, type Skipped } from "../workspace.ts";
import { OperationFailed, type RemoteMachine } from "./machine.ts";

const FILES_PER_RUN = 512;
/** A line's number, then "=" and the byte of its first match, or ":" (a match) or "-" (context) and its own byte. */
const LINE = /^(\d+)([=:-])(\d+)$/;

interface Folder {
  machine: RemoteMachine;
  root: string;
  read(path: string): AsyncGenerator<Buffer>;
}

async function* hitsIn(
  { machine, root }: Folder,
  { pattern, context = 0 }: Query,
  files: string[],
  signal: AbortSignal,
) {
  // As in ripgrep, `$` matches before a carriage return, and `\w` and `\b` know all of Unicode.
  const words = [
    "search",
    root,
    `(*ANYCRLF)(*UCP)(?m)${pattern}`,
    Math.floor(context),
    ...files.map((file) => `./${file}`),
  ];
  const firstMatches = new Map<string, number>();
  let path: string | undefined;
  try {
    for await (const fields of machine.fieldsOf(words, { signal, strict: true })) {
      yield fields.flatMap((field): Hit | [] => {
        const [, line, sign, byte] = LINE.exec(field) ?? [];
        if (line === undefined) {
          path = files.find((file) => field === `name ./${file}`);
          firstMatches.clear();
        } else if (sign === "=") firstMatches.set(line, Number(byte));
        if (path === undefined || line === undefined || sign === "=") return [];
        const column = sign === ":" ? (firstMatches.get(line) ?? Number(byte)) - Number(byte) + 1 : undefined;
        return { path, line: Number(line), column };
      });
    }
  } catch (error) {
    throw error instanceof OperationFailed ? new SearchFailed(error.message.replace(/^grep: /, "")) : error;
  }
}

/** Only the start of a file that may not be plain text crosses the connection. */
export async function* searchRemotely(folder: Folder, query: Query, files: string[], signal: AbortSignal) {
  for (let at = 0; at < files.length; at += FILES_PER_RUN) {
    const batch = files.slice(at, at + FILES_PER_RUN);
    const paths = batch.map((path) => `./${path}`);
    const unusual = new Set(await folder.machine.call(["unusual", folder.root, ...paths], { signal }));
    const [plain, skipped]: [string[], Skipped[]] = [[], []];
    for (const path of batch) {
      const reason = unusual.has(`./${path}`) ? await whySkipped(folder.read(path)) : undefined;
      if (reason) skipped.push({ path, skipped: reason });
      else plain.push(path);
    }
    if (plain.length) yield* hitsIn(folder, query, plain, signal);
    yield skipped;
  }
}
