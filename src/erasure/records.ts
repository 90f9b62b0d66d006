import { freezeChangesIn } from "../agent/permissions/freeze.ts";
import { erasedLinks } from "../audit/erasures.ts";
import type { Link } from "../audit/link.ts";
import { parsePerson } from "../audit/people.ts";
import type { AuditRecord } from "../audit/records.ts";
import { memoriesIn } from "../memory/memory.ts";
import type { Store } from "../store/store.ts";
import { episodesIn } from "../triggers/episodes.ts";
import { schedulesIn } from "../triggers/schedules.ts";
import { ERASED, type Phrases } from "./phrases.ts";
import { isAt, type Subject } from "./subject.ts";
import type { Findings } from "./survey.ts";
import { blank, editArguments } from "./texts.ts";

/** One change to a record, which has not been made yet. */
type Change = () => Promise<void>;

/** What holds the words outside the threads' logs. It changes nothing itself. */
export async function recordsOf(store: Store, subject: Subject, { threads }: Findings, phrases: Phrases) {
  const isSubject = (person: string) => parsePerson(person).id === subject.user;
  // A memory names neither its thread nor its author's id. The call that saved it does, and outlives the thread.
  const saved = new Set<string>();

  function erasedRecord(record: AuditRecord, link: Link): AuditRecord {
    const { requester, by, kind, outcome, args, rule, reason } = record;
    const known = threads[link.session];
    const isOwn = isSubject(requester) || isAt(subject, link);
    const decided = by.some(isSubject);
    if (!isOwn && !decided && !(known && link.upTo > known.from)) return record;
    const erasedArgs = isOwn && args !== undefined ? ERASED : editArguments(args, phrases.removeFrom);
    if (["memory_save", "schedule_add"].includes(record.subject)) {
      const textOf = (each: unknown) => String(Object(each).text ?? Object(each).prompt).trim();
      if (textOf(args) !== textOf(erasedArgs) && outcome === "ok") saved.add(`${link.channel} ${textOf(args)}`);
    }
    // The reason is what the decider wrote or, if there was none, why the call ran or the start of its result.
    const isTyped = kind === "vote" || (kind === "tool" && outcome === "denied" && by.length > 0);
    const isOwnReason = isTyped ? decided || isAt(subject, link) : isOwn && kind === "tool";
    return {
      ...record,
      args: erasedArgs,
      rule: rule && phrases.removeFrom(rule),
      reason: reason && (isOwnReason ? blank(reason) : phrases.removeFrom(reason)),
    };
  }
  const audit = await erasedLinks(store, erasedRecord);
  const isSaved = (key: string, text: string) =>
    saved.has(`${decodeURIComponent(key.slice(0, key.indexOf(":")))} ${text.trim()}`);

  const memories: Change[] = [];
  for await (const id of memoriesIn(store).ids()) {
    const memory = await memoriesIn(store).get(id);
    if (memory && (isSaved(id, memory.text) || phrases.areQuotedIn(memory.text)))
      memories.push(() => memoriesIn(store).delete(id));
  }

  const schedules: Change[] = [];
  for await (const id of schedulesIn(store).ids()) {
    const schedule = await schedulesIn(store).get(id);
    if (schedule && (schedule.by.id === subject.user || isSaved(id, schedule.prompt)))
      schedules.push(() => schedulesIn(store).delete(id));
  }

  const others: Change[] = [];
  const freezes = freezeChangesIn(store);
  for (let position = 0, change = await freezes.get(0); change; change = await freezes.get(++position)) {
    const [at, erased] = [position, { ...change, reason: ERASED }];
    if (change.reason && change.reason !== ERASED && (change.by.id === subject.user || isAt(subject, change)))
      others.push(() => freezes.replace(at, erased));
  }
  for await (const id of subject.place ? episodesIn(store).ids() : []) {
    const episode = await episodesIn(store).get(id);
    const summary = episode && phrases.areQuotedIn(episode.summary) && phrases.removeFrom(episode.summary);
    if (summary) others.push(() => episodesIn(store).set(id, { ...episode, summary }));
  }
  return { audit, memories, schedules, others };
}
