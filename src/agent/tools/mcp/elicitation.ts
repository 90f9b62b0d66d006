import type { ElicitRequest, ElicitResult } from "@modelcontextprotocol/client";
import { z } from "zod";
import { MOST_FIELDS, readForm } from "../../../base/form.ts";
import type { Field } from "../../../base/form-text.ts";
import { MARK } from "../../../base/redact.ts";
import { clip, oneLine, showInvisible } from "../../../base/text.ts";
import type { InnerResult, Question } from "../tool.ts";

type Ask = (question: Question) => Promise<InnerResult>;
type Value = NonNullable<ElicitResult["content"]>[string];

const LONGEST_MESSAGE = 2000;
const LONGEST_URL = 2000;
const MOST_OPTIONS = 99;
/** How often a form is put again after an answer that does not fit it. */
const MOST_TRIES = 3;
const MOST_PAGES = 3;
const DECLINE = "Decline";

const Titled = z.array(z.object({ const: z.string(), title: z.string().optional() }));
const Choices = z.object({
  enum: z.array(z.string()).optional(),
  enumNames: z.array(z.string()).optional(),
  oneOf: Titled.optional(),
  anyOf: Titled.optional(),
});
const Property = Choices.extend({
  type: z.enum(["string", "number", "integer", "boolean", "array"]),
  title: z.string().optional(),
  description: z.string().optional(),
  format: z.enum(["email", "uri", "date", "date-time"]).optional().catch(undefined),
  default: z.unknown().optional(),
  items: Choices.optional(),
  minimum: z.number().optional(),
  maximum: z.number().optional(),
  minLength: z.number().optional(),
  maxLength: z.number().optional(),
  minItems: z.number().optional(),
  maxItems: z.number().optional(),
});
type Property = z.infer<typeof Property>;
const Schema = z.object({ properties: z.record(z.string(), Property), required: z.array(z.string()).default([]) });

/** Labels are matched in typed answers, so those that would read alike are numbered. */
function distinct(labels: string[]): string[] {
  const plain = labels.map((label) => oneLine(showInvisible(oneLine(label, 200)), 60) || "(blank)");
  const isClear = new Set(plain.map((label) => label.toLowerCase())).size === plain.length;
  return isClear ? plain : plain.map((label, index) => `${index + 1}. ${label}`);
}

function choicesOf(property: Property): { values: Value[]; labels: string[] } | undefined {
  if (property.type === "boolean") return { values: [true, false], labels: ["Yes", "No"] };
  const { enum: listed, enumNames, oneOf, anyOf = oneOf } = property.items ?? property;
  const values = anyOf?.map((each) => each.const) ?? listed;
  if (!values?.length) return undefined;
  if (values.length > MOST_OPTIONS) throw new Error(`A field may have ${MOST_OPTIONS} options.`);
  return { values, labels: distinct(values.map((value, at) => anyOf?.[at]?.title ?? enumNames?.[at] ?? value)) };
}

function fieldOf(label: string, property: Property, required: boolean): Field {
  const { type, description, format } = property;
  const choices = choicesOf(property);
  const defaults = [property.default ?? []].flat();
  const initial = defaults.flatMap((value) =>
    choices ? (choices.labels[choices.values.indexOf(value as Value)] ?? []) : clip(String(value), 1000),
  );
  return {
    label,
    required,
    hint: description && showInvisible(oneLine(description, 200)),
    options: choices?.labels,
    multiple: type === "array" || undefined,
    type: type === "number" || type === "integer" ? type : choices ? undefined : format,
    min: property.minimum ?? property.minItems ?? (choices ? undefined : property.minLength),
    max: property.maximum ?? property.maxItems ?? (choices ? undefined : property.maxLength),
    initial: initial.length ? initial : undefined,
  };
}

function typedValue(property: Property, given: string[]): Value | undefined {
  const choices = choicesOf(property);
  const values = given.map((each) => (choices ? choices.values[choices.labels.indexOf(each)] : each));
  if (!values.length || property.type === "array") return values.length ? values.map(String) : undefined;
  return property.type === "number" || property.type === "integer" ? Number(values[0]) : values[0];
}

/** "Decline" is a person's no. Without any answer, as when the card expires or nobody may be asked, it is "cancel". */
async function confirm(ask: Ask, question: string, yes: string): Promise<ElicitResult> {
  const { answer } = await ask({ question, options: [yes, DECLINE] });
  if (!answer) return { action: "cancel" };
  const [said = ""] = answer.picks.length ? answer.picks : [answer.text];
  return { action: said === yes || /^(y|yes|ok|done|accept)[.!]?$/i.test(said.trim()) ? "accept" : "decline" };
}

async function fillIn(ask: Ask, message: string, { properties, required }: z.infer<typeof Schema>) {
  const entries = Object.entries(properties);
  if (entries.length > MOST_FIELDS) throw new Error(`A form may have ${MOST_FIELDS} fields.`);
  const labels = distinct(entries.map(([name, { title }]) => (title || name).replaceAll(":", " ")));
  const form = entries.map(([name, property], at) => fieldOf(labels[at] ?? name, property, required.includes(name)));
  const [only] = form;
  // One choice takes one tap, and needs no dialog.
  const buttons = form.length === 1 && !only?.multiple && !only?.options?.includes(DECLINE) ? only?.options : undefined;
  const intro = buttons ? [message, only?.hint ?? only?.label].join("\n") : message;
  let problems: string[] = [];
  for (let tries = 0; tries < MOST_TRIES; tries++) {
    const question = [intro, ...problems].join("\n");
    const { answer } = await ask(
      buttons ? { question, options: [...buttons, DECLINE] } : { question, options: [DECLINE], form },
    );
    if (!answer) break;
    const text = answer.picks[0] ?? answer.text ?? "";
    if (text.trim().toLowerCase() === DECLINE.toLowerCase()) return { action: "decline" } as const;
    const read = readForm(form, text);
    problems = text.includes(MARK) ? ["That held a secret, which a form never passes on."] : read.problems;
    if (problems.length) continue;
    const filled = entries.flatMap(([name, property], at) => {
      const value = typedValue(property, read.values[at] ?? []);
      return value === undefined ? [] : [[name, value] as const];
    });
    return { action: "accept", content: Object.fromEntries(filled) } as const;
  }
  return { action: "cancel" } as const;
}

/** Puts a server's request for input before people. It throws, with words for the server, if no card could show it. */
export async function elicit(params: ElicitRequest["params"], ask: Ask): Promise<ElicitResult> {
  const message = clip(params.message.trim(), LONGEST_MESSAGE) || "It needs an answer.";
  if (params.mode === "url") {
    const url = z
      .url({ protocol: /^https?$/ })
      .max(LONGEST_URL)
      .safeParse(params.url).data;
    if (!url) throw new Error(`Give an http or https address of at most ${LONGEST_URL} characters.`);
    const { host, href } = new URL(url);
    return confirm(
      ask,
      `${message}\nIt wants you to open this page on ${host}. Do so only if you trust it:\n${href}`,
      "Done",
    );
  }
  const schema = Schema.parse(params.requestedSchema);
  if (Object.keys(schema.properties).length) return fillIn(ask, message, schema);
  const { action } = await confirm(ask, message, "Accept");
  return action === "accept" ? { action, content: {} } : { action };
}

const Pages = z.object({
  elicitations: z
    .array(z.object({ message: z.string().default(""), url: z.string() }))
    .min(1)
    .max(MOST_PAGES),
});

/**
 * For a call that a server turns down until somebody has visited its pages. It gives the words for the model, which makes
 * the call again itself: the server may have done part of the work, and a second call must meet the policy too.
 */
export async function askToVisit(data: unknown, ask: Ask): Promise<string> {
  const pages = Pages.safeParse(data).data?.elicitations;
  if (!pages) return `It did not name 1 to ${MOST_PAGES} pages, so nobody was asked.`;
  for (const page of pages) {
    const { action } = await elicit({ ...page, mode: "url", elicitationId: "" }, ask);
    if (action !== "accept") return action === "decline" ? "The person declined." : "Nobody answered.";
  }
  return "The person says that this is done, so make the call again.";
}
