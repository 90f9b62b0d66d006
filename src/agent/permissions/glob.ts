/** One character to match as it is, or a wildcard. */
type Token = { is: string } | "?" | "*" | "**" | "**/";
export type Glob = Token[];

export const escapeGlob = (text: string): string => text.replace(/[\\*?]/g, "\\$&");

export const parseGlob = (pattern: string): Glob =>
  (pattern.match(/\\[\\*?]|(?<=^|\/)\*\*\/|\*+|./gsu) ?? []).map((piece): Token => {
    if (piece === "?" || piece === "*" || piece === "**/") return piece;
    if (piece.startsWith("*")) return "**";
    return { is: piece.replace(/^\\(?=.)/, "") };
  });

export const hasWildcard = (glob: Glob): boolean => glob.some((token) => typeof token === "string");

/** The places in `glob` that `text` can lead to. Following them all at once means that nothing backtracks. */
function follow(glob: Glob, text: string, starStopsAt?: string): Set<number> {
  const enter = (places: Set<number>, place: number) => {
    places.add(place);
    const token = glob[place];
    if (typeof token === "string" && token !== "?") enter(places, place + 1);
  };
  let places = new Set<number>();
  enter(places, 0);
  for (const character of text) {
    const next = new Set<number>();
    for (const place of places) {
      const token = glob[place];
      if (token === "**/") {
        next.add(place);
        if (character === "/") enter(next, place + 1);
      } else if (token === "**" || (token === "*" && character !== starStopsAt)) enter(next, place);
      else if (token === "?" ? character !== starStopsAt : typeof token === "object" && token.is === character) {
        enter(next, place + 1);
      }
    }
    places = next;
    if (places.size === 0) break;
  }
  return places;
}

export const matches = (glob: Glob, text: string, starStopsAt?: string): boolean =>
  follow(glob, text, starStopsAt).has(glob.length);

/** Whether some text that begins with `beginning` would match. */
export const couldMatch = (glob: Glob, beginning: string): boolean => follow(glob, beginning).size > 0;
