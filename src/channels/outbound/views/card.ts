import { type Card, type CardOf, isKind, memberOf, type State } from "../../../agent/log/state.ts";
import { attemptId } from "../../../agent/runbooks/progress.ts";
import { splitDryRun } from "../../../agent/tools/dry-run.ts";
import { type Field, ruleOf } from "../../../base/form-text.ts";
import { escapeMarkdown, fence, inlineCode } from "../../../base/markdown.ts";
import { formatDollars } from "../../../base/money.ts";
import { clip, head, oneLine, showInvisible } from "../../../base/text.ts";
import type { Control, Limits, View } from "../../adapter.ts";
import { closeFences } from "../markdown/blocks.ts";
import { statusOf, WORDS } from "./card-status.ts";
import { lines } from "./lines.ts";

const LONGEST_FOOTER = 300;
const TEXT_BESIDE_CODE = 600;
const LONGEST_GRANT = 120;
const LONGEST_LABEL = 70;
const LONGEST_HEADLINE = 120;

type CodeLimits = Pick<Limits, "code" | "measure">;

export interface CardView extends Pick<View, "text" | "code" | "footer"> {
  controls: Control[];
  /** The whole of what the card could show only in part. */
  attachment?: { name: string; text: string };
  /** A status that is too long for the footer, as markdown. */
  fullStatus?: string;
}

export const prose = (text: string, length: number) =>
  escapeMarkdown(clip(showInvisible(oneLine(text, length)), length));

function decide({ request }: Card, more: Control[] = []): Control[] {
  const { yes, no } = WORDS[request.kind];
  return [
    { type: "button", label: yes, action: "approve", style: "primary" },
    { type: "button", label: no, action: "deny", style: "danger" },
    ...more,
    { type: "text", label: `${no} with a reason…`, action: "deny", prompt: "Why not?" },
  ];
}

/** A grant is offered only if the card can show the whole rule. */
export const offeredGrant = (card: Card): string | undefined =>
  isKind(card, "approval") && spellOut(card.request.grant ?? "").length <= LONGEST_GRANT
    ? card.request.grant
    : undefined;

/** What `showInvisible` lets through but code must not hide. An odd space can make a command look like a comment. */
const DECEPTIVE = /(?! )[\p{Zs}\u2800]|(?!(?<=\p{Extended_Pictographic})\ufe0f)\p{Default_Ignorable_Code_Point}/gu;

const spellOut = (code: string) =>
  showInvisible(code).replace(DECEPTIVE, (character) => `\\u{${character.codePointAt(0)?.toString(16)}}`);

function memberBehind({ calls }: State, id = ""): string | undefined {
  const call = calls.get(id);
  return call && memberOf(call);
}

function approvalView(state: State, card: CardOf<"approval">, limits: CodeLimits): CardView {
  const { preview, reason, call } = card.request;
  const member = memberBehind(state, call);
  const grant = offeredGrant(card);
  const whole = spellOut(preview.code);
  const name = `${card.id}.${preview.language === "diff" ? "diff" : "txt"}`;
  const textOf = (open: boolean, fits: boolean) =>
    lines([
      `**${prose(preview.title, 150)}**`,
      `Requested by ${prose(card.run.requester.name, 40)}${member ? `, through the team member ${prose(member, 40)}` : ""}. ${prose(reason, 300)}`,
      whole !== preview.code && `⚠ Hidden characters are spelt out as ${inlineCode("\\u{…}")}.`,
      open && grant && `“Allow for this thread” adds the rule ${inlineCode(spellOut(grant))}.`,
      !fits &&
        `⚠ Only the start fits here. ${open ? "Before you decide, read" : "Read"} all of it in ${inlineCode(name)}.`,
    ]);
  // Whether the code is attached must not change when the card settles, so it is measured beside the longest text.
  const room = limits.code - Math.max(0, limits.measure(textOf(true, false)) - TEXT_BESIDE_CODE);
  const fits = whole.length <= Math.max(0, room);
  const always: Control[] = grant ? [{ type: "button", label: "Allow for this thread", action: "always" }] : [];
  return {
    text: textOf(!card.settlement, fits),
    code: whole
      ? { text: fits ? whole : `${head(whole, Math.max(0, room - 2))}\n…`, language: preview.language }
      : undefined,
    controls: decide(card, always),
    attachment: fits ? undefined : { name, text: whole },
  };
}

function fieldLine(field: Field): string {
  const { label, required, options, multiple, initial } = field;
  const notes = [
    required ? "required" : "optional",
    options && `${multiple ? "any" : "one"} of ${options.join(", ")}`,
    ruleOf(field),
    initial?.length && `now ${initial.join(", ")}`,
  ];
  return `- **${prose(label, 100)}**: ${prose(notes.filter(Boolean).join("; "), 1000)}`;
}

function questionView(state: State, { request }: CardOf<"question">): CardView {
  const { question, options, multiple, call, form } = request;
  const member = memberBehind(state, call);
  // Controls clip their labels, so options that would look alike there are spelt out and numbered.
  const unclear = options.some((option) => option.length > LONGEST_LABEL) || new Set(options).size < options.length;
  const list = unclear ? options.map((option, index) => `${index + 1}. ${prose(option, 1000)}`).join("\n") : "";
  const labels = options.map((option) => showInvisible(oneLine(option, 1000)));
  const choices: Control[] = labels.length ? [{ type: "options", labels, multiple }] : [];
  return {
    text: [
      `❓ ${member ? `**${prose(member, 40)} asks:** ` : ""}${lines(escapeMarkdown(question).split("\n"))}`,
      list,
      form?.map(fieldLine).join("\n"),
    ]
      .filter(Boolean)
      .join("\n\n"),
    controls: form
      ? [{ type: "text", label: "Fill in…", action: "answer", prompt: "Your answer", form }, ...choices]
      : [
          ...choices,
          {
            type: "text",
            label: labels.length ? "Something else…" : "Answer…",
            action: "answer",
            prompt: "Your answer",
          },
        ],
  };
}

function bodyOf(state: State, card: Card, limits: CodeLimits): CardView {
  const { request } = card;
  switch (request.kind) {
    case "approval":
      return approvalView(state, { ...card, request }, limits);
    case "question":
      return questionView(state, { ...card, request });
    case "plan":
      return { text: `**Carry out this plan?**\n\n${closeFences(request.text)}`, controls: decide(card) };
    case "sign-off": {
      // A fixed call's result is a tool's raw output, not a model's markdown.
      const show = card.run.frames.get(attemptId(request.step, 1))?.fixed ? fence : closeFences;
      return { text: `**Sign off “${prose(request.name, 150)}”?**\n\n${show(request.text)}`, controls: decide(card) };
    }
    case "budget": {
      const { label, cap, spent, needed, extra } = request.shortfall;
      const text = lines([
        `**This run has reached ${prose(label, 150)}.**`,
        `${formatDollars(spent)} of ${formatDollars(cap)} is spent, and the next call could cost up to ${formatDollars(needed)}.`,
        `Allowing more adds ${formatDollars(extra)}, and the run goes on where it stopped.`,
      ]);
      return { text, controls: decide(card).filter(({ type }) => type === "button") };
    }
    case "offer": {
      const labels = request.options.map(({ label }) => label);
      const { side, requester } = card.run;
      const question = side
        ? `Queue it as a run of its own for ${prose(requester.name, 40)}, with the usual approvals?`
        : "What now?";
      return {
        text: `${prose(request.text, 300)} ${question}`,
        controls: [{ type: "options", labels, multiple: false }],
      };
    }
  }
}

/** The card's status, and then the notes. */
export function footerOf(card: Card, notes: string[] = []): string | undefined {
  const footer = [statusOf(card), ...notes].filter(Boolean).join(" · ");
  return footer ? clip(showInvisible(oneLine(footer, LONGEST_FOOTER)), LONGEST_FOOTER) : undefined;
}

/** What the card is about, in one line of markdown. It is all the text that a settled card keeps. */
export function headlineOf({ request }: Card): string {
  switch (request.kind) {
    case "approval": {
      const { title, language } = request.preview;
      const { code } = splitDryRun(request.preview);
      // A diff's title names its file, and its first line would say no more.
      const start = language === "diff" ? "" : oneLine(spellOut(head(code, 1000)), LONGEST_HEADLINE);
      return `**${prose(title, 150)}**${start && ` ${inlineCode(start)}`}`;
    }
    case "question":
      return `❓ ${prose(request.question, 200)}`;
    case "plan":
      return "**Carry out this plan?**";
    case "sign-off":
      return `**Sign off “${prose(request.name, 150)}”?**`;
    case "budget":
      return `**This run has reached ${prose(request.shortfall.label, 150)}.**`;
    case "offer":
      return prose(request.text, 300);
  }
}

export function cardView(state: State, card: Card, limits: CodeLimits): CardView {
  const body = bodyOf(state, card, limits);
  const status = statusOf(card);
  const isCut = status !== undefined && showInvisible(status).length > LONGEST_FOOTER;
  return {
    ...body,
    controls: card.settlement ? [] : body.controls,
    footer: footerOf(card),
    // Only a denial's reason is for everybody to read; a long answer is for the model.
    fullStatus:
      isCut && card.settlement?.result === "denied"
        ? lines(escapeMarkdown(showInvisible(status)).split("\n"))
        : undefined,
  };
}

function subjectOf({ request }: Card): string {
  switch (request.kind) {
    case "approval":
      return request.preview.title;
    case "question":
      return request.question;
    case "plan":
    case "sign-off":
    case "budget":
    case "offer":
      return "";
  }
}

/** An open card in one line of markdown, or none if there is nothing to tell. */
export function summaryOf(card: Card): string {
  const summary = [subjectOf(card), statusOf(card)].flatMap((text) => (text ? prose(text, 150) : [])).join(" · ");
  return summary && `⏸ ${summary}`;
}
