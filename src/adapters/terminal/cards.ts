import { type Field, formText } from "../../base/form-text.ts";
import { showInvisible } from "../../base/text.ts";
import type { Action, Choice, Control } from "../../channels/adapter.ts";
import { CANCEL, type Keyboard, type Typed } from "./keyboard.ts";
import type { TerminalScreen } from "./screen.ts";
import { withStyle } from "./text.ts";

type Options = Extract<Control, { type: "options" }>;
type Button = Extract<Control, { type: "button" }>;

const KEYS: Partial<Record<Action, RegExp>> = {
  approve: /^(?:y|yes|approve)$/i,
  always: /^(?:a|always)$/i,
  deny: /^(?:n|no|deny)(?:[\s,:]+(.*))?$/is,
};
export const LETTERS: Partial<Record<Action, string>> = { approve: "y", always: "a", deny: "n" };
const OTHER = -1;

/** What a card's controls offer: buttons, or else options, one's own words (`open`) or both. */
export const offerOf = (controls: Control[]) => ({
  buttons: controls.filter((control) => control.type === "button"),
  options: controls.find((control) => control.type === "options"),
  open: controls.some(({ type }) => type === "text"),
  form: controls.find((control) => control.type === "text")?.form,
});

/** The button that a typed line names, if any. */
export function buttonIn(typed: string, buttons: Button[]): Choice | undefined {
  for (const { action } of buttons) {
    const match = KEYS[action]?.exec(typed.trim());
    if (match) return { action, text: match[1] };
  }
  return undefined;
}

/** The positions of the options that a typed line names, if that is all it does. */
export function optionsIn(typed: string, { labels, multiple }: Options): number[] | undefined {
  const text = typed.trim();
  // An option's own text comes first, since it may itself be a number.
  const choices = labels.includes(text) ? [labels.indexOf(text)] : text.split(/[\s,]+/).map((word) => Number(word) - 1);
  const valid = choices.every((index) => labels[index] !== undefined) && (multiple || choices.length === 1);
  return valid ? choices : undefined;
}

/** Asks for what a card's controls offer. */
export function askFor(controls: Control[], screen: TerminalScreen, keyboard: Keyboard): Promise<Typed<Choice>> {
  const { buttons, options, open, form } = offerOf(controls);
  if (buttons.length) return decide(buttons, screen, keyboard);
  if (form) return fillIn(form, keyboard);
  if (!options) return typeAnswer(keyboard);
  return keyboard.interactive ? pick(options, open, keyboard) : pickByNumber(options, screen, keyboard);
}

/** There is no default, so a stray Enter decides nothing. */
async function decide(buttons: Button[], screen: TerminalScreen, keyboard: Keyboard) {
  const menu = buttons.map(({ action, label }) => `${withStyle(`[${LETTERS[action]}]`, "cyan", "bold")} ${label}`);
  for (;;) {
    const typed = await keyboard.answer(`${menu.join("  ")} ${withStyle("›", "cyan", "bold")} `);
    if (typeof typed !== "string") return typed;
    const choice = buttonIn(typed, buttons);
    if (choice) return choice;
    screen.line("Type a letter, then Enter. After n you may add a reason. Esc stops the run.", "dim");
  }
}

async function typeAnswer(keyboard: Keyboard): Promise<Typed<Choice>> {
  const typed = await keyboard.answer(`Your answer ${withStyle("›", "cyan", "bold")} `);
  if (typeof typed !== "string") return typed;
  return typed.trim() ? { action: "answer", text: typed } : typeAnswer(keyboard);
}

/** Asks field by field. Enter alone keeps a field's initial value. */
async function fillIn(fields: Field[], keyboard: Keyboard): Promise<Typed<Choice>> {
  const prompt = (text: string) => keyboard.answer(`${showInvisible(text)} ${withStyle("›", "cyan", "bold")} `);
  const wanted = await prompt("Fill it in? [y] Yes  [n] Decline");
  if (typeof wanted !== "string") return wanted;
  if (KEYS.deny?.test(wanted.trim())) return { action: "answer", choices: [0] };
  const values: string[][] = [];
  for (const { label, initial = [] } of fields) {
    const typed = await prompt(label);
    if (typeof typed !== "string") return typed;
    values.push(typed.trim() ? [typed] : initial);
  }
  return { action: "answer", text: formText(fields, values) };
}

async function pick({ labels, multiple }: Options, open: boolean, keyboard: Keyboard): Promise<Typed<Choice>> {
  const clack = await import("@clack/prompts");
  const options = labels.map((label, value) => ({ value, label: showInvisible(label) }));
  options.push({ value: OTHER, label: open ? "Something else…" : "Not now" });
  const asked = { message: multiple ? "Pick any" : "Pick one", options, maxItems: 12 };
  const picked = multiple ? await clack.multiselect(asked) : await clack.select(asked);
  if (typeof picked === "symbol") return CANCEL;
  const all = [picked].flat();
  const choices = all.filter((value) => value !== OTHER);
  if (!all.includes(OTHER)) return { action: "answer", choices };
  const typed = open ? await typeAnswer(keyboard) : CANCEL;
  return typeof typed === "symbol" ? typed : { ...typed, choices };
}

async function pickByNumber(options: Options, screen: TerminalScreen, keyboard: Keyboard): Promise<Typed<Choice>> {
  for (const [index, label] of options.labels.entries()) screen.line(`  ${index + 1}. ${label}`);
  const typed = await typeAnswer(keyboard);
  if (typeof typed === "symbol") return typed;
  const choices = optionsIn(typed.text ?? "", options);
  return choices ? { action: "answer", choices } : typed;
}
