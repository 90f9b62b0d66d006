import type { Matches } from "./segments.ts";

const DOCUMENTS_PER_SESSION = 3;

/** How much a set of terms says, by its bits. A term counts for more, the fewer sessions have it. */
function weightsOf(bitsOfSessions: Uint16Array, sessions: number, terms: number): Float64Array {
  const counts = new Uint32Array(1 << terms);
  for (const bits of bitsOfSessions) counts[bits] = (counts[bits] ?? 0) + 1;
  const rarities = Array.from({ length: terms }, (_, i) => {
    const having = counts.reduce((sum, count, bits) => (bits & (1 << i) ? sum + count : sum), 0);
    return Math.log(1 + sessions / Math.max(1, having));
  });
  return Float64Array.from(counts, (_, bits) =>
    rarities.reduce((sum, rarity, i) => sum + ((bits >> i) & 1) * rarity, 0),
  );
}

/**
 * The `most` sessions that best fit the terms, each as the numbers of its best documents. Terms that stand in one document
 * count for more than those spread over a thread, and of equal sessions the later comes first. With no terms, all fit.
 */
export function rank({ first, seconds, bits }: Matches, terms: number, most: number) {
  const bitsOf = new Uint16Array(bits.length);
  const lastOf = new Uint32Array(bits.length);
  let sessions = 0;
  for (let number = 0; number < bits.length; number++) {
    const [session = 0, time = 0] = [first[number], seconds[number]];
    if (!time) continue;
    if (!lastOf[session]) sessions++;
    bitsOf[session] = (bitsOf[session] ?? 0) | (bits[number] ?? 0);
    lastOf[session] = Math.max(lastOf[session] ?? 0, time);
  }
  const weights = weightsOf(bitsOf, sessions, terms);
  const weightOf = (some: number | undefined) => weights[some ?? 0] ?? 0;
  const bestOf = new Float32Array(bits.length);
  for (let number = 0; number < bits.length; number++) {
    const session = first[number] ?? 0;
    if (bits[number]) bestOf[session] = Math.max(bestOf[session] ?? 0, weightOf(bits[number]));
  }

  let top: { session: number; score: number }[] = [];
  const trim = () => {
    top = top.sort((a, b) => b.score - a.score || b.session - a.session).slice(0, most);
    return top[most - 1]?.score ?? 0;
  };
  for (let session = bits.length - 1, least = 0; session >= 0; session--) {
    if (!lastOf[session] || (terms && !bitsOf[session])) continue;
    const fit = Math.round(100 * (weightOf(bitsOf[session]) + (bestOf[session] ?? 0) / 2));
    const score = fit * 2 ** 32 + (lastOf[session] ?? 0);
    if (score > least && top.push({ session, score }) === most * 2) least = trim();
  }
  trim();

  const documentsOf = new Map(top.map(({ session }): [number, number[]] => [session, []]));
  for (let number = bits.length - 1; number >= 0; number--) {
    if (seconds[number] && (bits[number] || !terms)) documentsOf.get(first[number] ?? 0)?.push(number);
  }
  return {
    sessions: Array.from(documentsOf.values(), (numbers) =>
      numbers.sort((a, b) => weightOf(bits[b]) - weightOf(bits[a])).slice(0, DOCUMENTS_PER_SESSION),
    ),
    weightOf,
  };
}
