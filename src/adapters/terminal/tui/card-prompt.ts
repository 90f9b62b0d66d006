import type { TUI } from "@earendil-works/pi-tui";
import type { Card } from "../../../agent/log/state.ts";
import { problemOf } from "../../../base/form.ts";
import { type Field, type FormValues, formText, helpFor, initialValues } from "../../../base/form-text.ts";
import type { Choice, Control } from "../../../channels/adapter.ts";
import { summariseCard } from "../../../sessions/index/summary.ts";
import { offerOf } from "../cards.ts";
import { ChoicePrompt } from "./choice-prompt.ts";

const listOf = (labels: string[], multiple = false) => ({ type: "options", labels, multiple }) as const;

/** Asks for a card's answer: in one step or, for a form, field by field. */
export class CardPrompt {
  step: ChoicePrompt;
  /** What to do with the step's answer. It gives the card's answer, once that is whole. */
  #next: (choice: Choice) => Choice | undefined = (choice) => choice;
  readonly #offer: ReturnType<typeof offerOf>;
  readonly #fields: Field[];
  readonly #values: FormValues;

  constructor(
    private readonly display: TUI,
    readonly card: Card,
    controls: Control[],
  ) {
    this.#offer = offerOf(controls);
    this.#fields = this.#offer.form ?? [];
    this.#values = initialValues(this.#fields);
    this.step = this.#offer.form
      ? this.#menu(false)
      : new ChoicePrompt(display, { ...this.#offer, title: summariseCard(card).title });
  }

  /** Gives the card's answer, if this key completes it. */
  press(data: string): Choice | undefined {
    const choice = this.step.press(data);
    return choice && this.#next(choice);
  }

  /** Before and after a form's fields. The card's own options, such as Decline, come last. */
  #menu(isFilled: boolean): ChoicePrompt {
    const own = isFilled ? ["Send", "Change it"] : ["Fill it in"];
    this.#next = ({ choices: [picked = 0] = [] }) => {
      if (picked >= own.length) return { action: "answer", choices: [picked - own.length] };
      if (isFilled && picked === 0) return { action: "answer", text: formText(this.#fields, this.#values) };
      this.step = this.#field(0);
      return undefined;
    };
    return new ChoicePrompt(this.display, {
      title: summariseCard(this.card).title,
      notes: isFilled ? this.#fields.map(({ label }, at) => `${label}: ${this.#values[at]?.join(", ")}`) : [],
      options: listOf([...own, ...(this.#offer.options?.labels ?? [])]),
    });
  }

  #field(position: number): ChoicePrompt {
    const field = this.#fields[position];
    if (!field) return this.#menu(true);
    const { label, required, options, multiple } = field;
    const before = this.#values[position] ?? [];
    const givenBy = ({ choices = [], text }: Choice) => {
      const given = text ? [text] : choices.flatMap((index) => options?.[index] ?? []);
      return given.length ? given : before;
    };
    this.#next = (choice) => {
      this.#values[position] = givenBy(choice);
      this.step = this.#field(position + 1);
      return undefined;
    };
    const ifEmpty = before.length ? `keeps ${before.join(", ")}` : required ? undefined : "leaves it out";
    return new ChoicePrompt(this.display, {
      title: `${label} (${position + 1} of ${this.#fields.length})`,
      notes: [helpFor(field) || [], ifEmpty ? `Enter alone ${ifEmpty}.` : []].flat(),
      options: options && listOf(options, multiple),
      open: !options,
      mayBeEmpty: ifEmpty !== undefined,
      problemWith: (choice) => problemOf(field, givenBy(choice)),
    });
  }
}
