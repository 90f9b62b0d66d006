/** One character to match as it is, or a wildcard. */
type Token = { is: string } | "?" | "*" | "**" | "**/";

export interface Glob {
  tokens: Token[];
  /** The stretches between wildcards. Looking for them first spares most texts the slow match. */
  literals: string[];
}

export const escapeGlob = (text: string): string => text.replace(/[\\*?]/g, "\\$&");

const tokensOf = (pattern: string): Token[] =>
  (pattern.match(/\\[\\*?]|(?<=^|\/)\*\*\/|\*+|./gsu) ?? []).map((piece): Token => {
    if (piece === "?" || piece === "*" || piece === "**/") return piece;
    if (piece.startsWith("*")) return "**";
    return { is: piece.replace(/^\\(?=.)/, "") };
  });

export function parseGlob(pattern: string): Glob {
  const tokens = tokensOf(pattern);
  const spelled = tokens.map((token) => (typeof token === "string" ? "\0" : token.is)).join("");
  return { tokens, literals: spelled.split("\0") };
}

export const hasWildcard = (glob: Glob): boolean => glob.tokens.some((token) => typeof token === "string");

/** The places in a glob that `text` can lead to. Following them all at once means that nothing backtracks. */
function follow({ tokens }: Glob, text: string, starStopsAt?: string): Set<number> {
  const enter = (places: Set<number>, place: number) => {
    places.add(place);
    const token = tokens[place];
    if (typeof token === "string" && token !== "?") enter(places, place + 1);
  };
  let places = new Set<number>();
  enter(places, 0);
  for (const character of text) {
    const next = new Set<number>();
    for (const place of places) {
      const token = tokens[place];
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
  text.startsWith(glob.literals[0] ?? "") &&
  text.endsWith(glob.literals.at(-1) ?? "") &&
  glob.literals.every((literal) => text.includes(literal)) &&
  follow(glob, text, starStopsAt).has(glob.tokens.length);

/** Whether some text that begins with `beginning` would match. */
export const couldMatch = (glob: Glob, beginning: string): boolean => follow(glob, beginning).size > 0;
