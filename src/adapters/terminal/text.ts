import { styleText } from "node:util";
import { showInvisible } from "../../base/text.ts";

export type Style = Extract<Parameters<typeof styleText>[0], string>;

// Joiners and variation marks stay, since emoji and several scripts need them.
const CONTROLS = /(?![\n\t])[\p{Cc}\u2028-\u202e\u2066-\u2069]/gu;

/** Spells out control characters, so that a terminal shows them instead of acting on them. */
export const harmless = (text: string): string => text.replaceAll("\r", "").replace(CONTROLS, showInvisible);

/** One line of JSON. JSON.stringify alone lets through the controls above 0x7e. */
export const jsonLine = (value: object): string =>
  JSON.stringify(value).replace(CONTROLS, (control) => `\\u${control.charCodeAt(0).toString(16).padStart(4, "0")}`);

const coloured = process.stdout.isTTY && process.stdout.hasColors();

export const withStyle = (text: string, ...styles: Style[]): string =>
  coloured && text ? styles.reduce((styled, style) => styleText(style, styled), text) : text;

/** Once its window is closed, a terminal fails every read and write. The process must live on to stop its run. */
export function outliveTerminal(): void {
  for (const stream of [process.stdin, process.stdout, process.stderr]) {
    stream.removeAllListeners("error").on("error", () => {});
  }
}
