const simplify = (name: string) => name.toLowerCase().replace(/[-_\s]/g, "");

/** Edits between two words, where swapping neighbours counts as one. */
function distance(a: string, b: string): number {
  const rows = [Array.from({ length: b.length + 1 }, (_, j) => j)];
  const at = (i: number, j: number) => rows[i]?.[j] ?? Number.POSITIVE_INFINITY;
  for (let i = 1; i <= a.length; i++) {
    const row = [i];
    rows.push(row);
    for (let j = 1; j <= b.length; j++) {
      const swap = a[i - 1] === b[j - 2] && a[i - 2] === b[j - 1] ? at(i - 2, j - 2) + 1 : Number.POSITIVE_INFINITY;
      row.push(Math.min(at(i - 1, j) + 1, at(i, j - 1) + 1, at(i - 1, j - 1) + (a[i - 1] === b[j - 1] ? 0 : 1), swap));
    }
  }
  return at(a.length, b.length);
}

/** The name that `written` is probably a misspelling of. */
export function closest(written: string, names: string[], maxEdits?: number): string | undefined {
  const word = simplify(written).slice(0, 100);
  return names
    .map((name) => ({ name, edits: distance(word, simplify(name)) }))
    .filter(({ edits }) => edits <= (maxEdits ?? Math.max(1, Math.floor(word.length / 3))))
    .sort((a, b) => a.edits - b.edits)[0]?.name;
}

/** A sentence that names the likely choice, or else all of them. */
export function suggest(written: string, names: string[]): string {
  const likely = closest(written, names);
  return likely ? `Did you mean "${likely}"?` : `Use one of: ${names.join(", ")}.`;
}
