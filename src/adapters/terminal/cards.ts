import { problemOf } from "../../base/form.ts";
import { chosenIn, type Field, type FormValues, formText } from "../../base/form-text.ts";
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
const FILL_OR_DECLINE: Button[] = [
  { type: "button", action: "approve", label: "Fill it in" },
  { type: "button", action: "deny", label: "Decline" },
];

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
export function optionsIn(typed: string, { labels, multiple }: Options, byNumber = true): number[] | undefined {
  const text = typed.trim();
  const positionOf = (word: string) => (byNumber ? Number(word) - 1 : labels.indexOf(word));
  // An option's own text comes first, since it may itself be a number.
  const choices = labels.includes(text) ? [labels.indexOf(text)] : text.split(/[\s,]+/).map(positionOf);
  const valid = choices.every((index) => labels[index] !== undefined) && (multiple || choices.length === 1);
  return valid ? choices : undefined;
}

/** Asks for what a card's controls offer. */
export function askFor(controls: Control[], screen: TerminalScreen, keyboard: Keyboard): Promise<Typed<Choice>> {
  const { buttons, options, open, form } = offerOf(controls);
  if (buttons.length) return decide(buttons, screen, keyboard, " After n you may add a reason.");
  if (form) return fillIn(form, screen, keyboard);
  if (!options) return typeAnswer(keyboard);
  return keyboard.interactive ? pick(options, open, keyboard) : pickByNumber(options, screen, keyboard);
}

/** There is no default, so a stray Enter decides nothing. */
async function decide(buttons: Button[], screen: TerminalScreen, keyboard: Keyboard, note = "") {
  const menu = buttons.map(({ action, label }) => `${withStyle(`[${LETTERS[action]}]`, "cyan", "bold")} ${label}`);
  for (;;) {
    const typed = await keyboard.answer(`${menu.join("  ")} ${withStyle("›", "cyan", "bold")} `);
    if (typeof typed !== "string") return typed;
    const choice = buttonIn(typed, buttons);
    if (choice) return choice;
    screen.line(`Type a letter, then Enter.${note} Esc stops the run.`, "dim");
  }
}

async function typeAnswer(keyboard: Keyboard): Promise<Typed<Choice>> {
  const typed = await keyboard.answer(`Your answer ${withStyle("›", "cyan", "bold")} `);
  if (typeof typed !== "string") return typed;
  return typed.trim() ? { action: "answer", text: typed } : typeAnswer(keyboard);
}

/** Asks field by field, and each until it fits. Enter alone keeps a field's initial value. */
async function fillIn(fields: Field[], screen: TerminalScreen, keyboard: Keyboard): Promise<Typed<Choice>> {
  const wanted = await decide(FILL_OR_DECLINE, screen, keyboard);
  if (typeof wanted === "symbol") return wanted;
  if (wanted.action === "deny") return { action: "answer", choices: [0] };
  const values: FormValues = [];
  for (const field of fields) {
    const given = await askField(field, screen, keyboard);
    if (typeof given === "symbol") return given;
    values.push(given);
  }
  return { action: "answer", text: formText(fields, values) };
}

async function askField(field: Field, screen: TerminalScreen, keyboard: Keyboard): Promise<Typed<string[]>> {
  const { label, hint, initial = [] } = field;
  if (hint) screen.line(hint, "dim");
  for (;;) {
    const typed = await keyboard.answer(`${showInvisible(label)} ${withStyle("›", "cyan", "bold")} `);
    if (typeof typed !== "string") return typed;
    const given = typed.trim() ? chosenIn(field, typed) : initial;
    const problem = problemOf(field, given);
    if (!problem) return given;
    screen.line(problem, "yellow");
  }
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
