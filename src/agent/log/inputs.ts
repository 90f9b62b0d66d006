import { z } from "zod";
import { FileRef } from "../../workspace/files.ts";
import { Message } from "../messages.ts";
import { Requirement } from "../permissions/requirements.ts";
import { Job } from "./job.ts";

export const Actor = z.object({ id: z.string(), name: z.string(), timezone: z.string().optional() });
export type Actor = z.infer<typeof Actor>;

/** How the id of an actor starts that is a webhook or a schedule of the config. */
export const TRIGGER = "trigger:";

/** How the id of a remark ends that says what the voice model made of a spoken request. The rest is the request's id. */
export const PARAPHRASE = ":note";

const Attachment = z.object({ name: z.string(), mediaType: z.string(), bytes: z.number(), source: z.string() });

/** What the gateway has yet to fetch from the platform. A request is stored first, so that a restart cannot lose it. */
export const ToFetch = z.object({
  /** The chat message that asked, if one did, and when. */
  message: z.string().optional(),
  at: z.number(),
  /** What the thread said before. */
  history: z.boolean(),
  files: z.array(Attachment),
  repliesTo: z
    .object({
      id: z.string(),
      author: z.object({ id: z.string(), name: z.string().optional(), kind: z.enum(["person", "bot", "self"]) }),
      text: z.string(),
      files: z.array(Attachment),
    })
    .optional(),
});
export type ToFetch = z.infer<typeof ToFetch>;

const input = <Type extends string, Shape extends z.ZodRawShape>(type: Type, shape: Shape) =>
  z.object({ type: z.literal(type), id: z.string(), actor: Actor, ...shape });

/** What reaches a session from outside. Authority was checked before it was written. */
export const Input = z.discriminatedUnion("type", [
  /** `at` is when its chat message was written, which may be well before it was stored. A remark has it too. */
  input("job", {
    job: Job,
    at: z.number().optional(),
    toFetch: ToFetch.optional(),
    /** A chat message or an alert that came while the thread had work. It may withdraw cards, or get a side run. */
    whileBusy: z.boolean().optional(),
    /** It was said in a voice call, so it neither answers nor withdraws a card. */
    aloud: z.boolean().optional(),
  }),
  /** Completes the input `job`, whose run may now start. `problems` name the files that could not be saved. */
  input("fetched", { job: z.string(), files: z.array(FileRef), problems: z.array(z.string()) }),
  /** Said in the thread, but not to the bot. */
  input("remark", {
    text: z.string(),
    files: z.array(FileRef),
    person: z.boolean(),
    at: z.number().optional(),
    /** The start of the message that it replies to. */
    quote: z.string().optional(),
    /** It was said in a voice call, so the bot posts it. The bot's own words name whom they answer. */
    aloud: z.object({ requester: Actor.optional() }).optional(),
  }),
  input("vote", {
    request: z.string(),
    approve: z.boolean(),
    always: z.boolean().optional(),
    reason: z.string().optional(),
    /** How many approvers the config asks for now, if that is more than when the card was opened. */
    needed: z.number().optional(),
    /** The positions of the card's `requirements` that this person counts for. */
    meets: z.array(z.number()).optional(),
    /** What the click was checked against, if the config has come to name other approvers than the card does. */
    requirements: z.array(Requirement).optional(),
  }),
  /** Why an open card would not get its call run, as only the gateway can tell. Without `text`, that is over. */
  input("warning", { request: z.string(), topic: z.enum(["freeze", "unreachable"]), text: z.string().optional() }),
  input("answer", {
    request: z.string(),
    choices: z.array(z.number()),
    text: z.string().optional(),
    /** Of the run that the answer to an offer starts. In format 1, that is whoever answered. */
    requester: Actor.optional(),
  }),
  /** A click that was turned away. It changes nothing, and is kept for the audit trail. */
  input("refusal", { request: z.string(), action: z.string(), reason: z.string() }),
  /** Answers a call that waits. One that comes after the call's result changes nothing. */
  input("outcome", {
    call: z.string(),
    output: z.string(),
    failed: z.boolean().optional(),
    /** The ids that a call of `notify` reaches. */
    notify: z.array(z.string()).optional(),
  }),
  input("undelivered", { request: z.string(), reason: z.string() }),
  /** `job` is the id of the input that asked for the run; without it, whatever is running stops. */
  input("stop", { job: z.string().optional() }),
  /** A stop for a run that has ended: its offers are withdrawn, and the rest of its reply is not posted. */
  input("dismissal", { job: z.string() }),
  /** The chat message behind the input `job`, a request or a remark, was deleted. */
  input("deletion", { job: z.string() }),
  /** Something for the bot to say, such as a command's answer. */
  input("notice", {
    text: z.string(),
    /** It replaces the earlier notice of this topic. After the `last`, the next one is a new message. */
    topic: z.string().optional(),
    last: z.boolean().optional(),
    /** It tells of a voice call in the room `id`, and goes into the audit trail. */
    voice: z.object({ id: z.string(), requester: Actor, outcome: z.enum(["joined", "hearing", "left"]) }).optional(),
  }),
  /** The follow-up that this call set was due, and was turned away. */
  input("unstarted", { call: z.string(), reason: z.string() }),
  /** Earlier entries have been rewritten. `erasures` is the count that the session's header has from then on. */
  input("erasure", { erasures: z.number() }),
  /** A thumb on a message of the answer of `run`. Without `rating`, it was taken back. `at` is the platform's time. */
  input("feedback", {
    run: z.string(),
    message: z.string(),
    emoji: z.string(),
    rating: z.enum(["up", "down"]).optional(),
    at: z.number().optional(),
  }),
  input("fork", { messages: z.array(Message) }),
]);
export type Input = z.infer<typeof Input>;
export type InputOf<Type extends Input["type"]> = Extract<Input, { type: Type }>;
