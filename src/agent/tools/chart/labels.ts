import { oneLine } from "../../../base/text.ts";

/** The font has Latin, Greek, Cyrillic, Armenian, Georgian, Hebrew and Arabic letters, punctuation, arrows and maths. */
const UNDRAWABLE =
  /[^ -~\u00a0-\u02af\u0384-\u03ff\u0400-\u04ff\u0531-\u0556\u0561-\u0587\u05d0-\u05ea\u060c\u061f\u0621-\u063a\u0640-\u064a\u0660-\u0669\u067e\u0686\u0698\u06a9\u06af\u06cc\u06f0-\u06f9\u10d0-\u10fa\u1e00-\u1ef9\u2010-\u2027\u2030\u20a0-\u20b5\u2122\u2190-\u22ff\u2713\u2717]/gu;

/** Makes texts drawable. One in a script that the font lacks becomes a number, which `key` explains. */
export class Labels {
  readonly #numbered: string[] = [];

  of(written: string): string {
    const text = oneLine(written.normalize(), 200);
    if (!text.match(UNDRAWABLE)?.some((character) => /\p{L}/u.test(character)))
      return text.replace(UNDRAWABLE, "").trim();
    if (!this.#numbered.includes(text)) this.#numbered.push(text);
    const rest = text.replace(UNDRAWABLE, "…").replace(/…[…\s]*…/g, "…");
    return `[${this.#numbered.indexOf(text) + 1}]${/[\p{L}\d]/u.test(rest) ? ` ${rest}` : ""}`;
  }

  get key(): string[] {
    return this.#numbered.map((text, index) => `[${index + 1}] ${text}`);
  }
}

/** An estimate that errs on the wide side. */
export function widthOf(text: string, size: number): number {
  const emOf = (letter: string) => {
    if (/[ijltfrI.,:;!|' ()[\]]/.test(letter)) return 0.32;
    if (/[mwMW%@…жмшщюыфЖМШЩЮЫФ]/.test(letter)) return 0.9;
    return /\p{Lu}/u.test(letter) ? 0.66 : 0.57;
  };
  return size * [...text].reduce((sum, letter) => sum + emOf(letter), 0);
}

/** Leaves out the middle, since names of pods and hosts differ at their end. */
export function clipToFit(text: string, size: number, width: number): string {
  let shown = text;
  for (let half = Math.floor(text.length / 2); half > 1 && widthOf(shown, size) > width; half--)
    shown = `${text.slice(0, half - 1)}…${text.slice(-half)}`;
  return shown;
}
