/** Takes in all of a process's output as it comes, and gives what is kept of it. */
export type Capture = (pieces: AsyncIterable<string>) => Promise<string>;

const END_CHARS = 10_000;

/** Keeps whole lines from both ends, so that no secret is cut in two before it is redacted. */
export const bothEnds: Capture = async (pieces) => {
  let [first, last, length] = ["", "", 0];
  for await (const piece of pieces) {
    if (length <= 2 * END_CHARS) first += piece;
    last = (last + piece).slice(-END_CHARS);
    length += piece.length;
  }
  if (length <= 2 * END_CHARS) return first;
  const start = first.slice(0, first.lastIndexOf("\n", END_CHARS) + 1);
  const end = last.includes("\n") ? last.slice(last.indexOf("\n")) : "";
  return `${start}# ${length - start.length - end.length} characters left out${end}`;
};
