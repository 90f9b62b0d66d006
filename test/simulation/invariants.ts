import assert from "node:assert/strict";
import { Entry } from "../../src/agent/log/events.ts";
import { fold } from "../../src/agent/log/fold.ts";
import { emptyState, type Run, type State } from "../../src/agent/log/state.ts";
import { AuditTrail } from "../../src/audit/trail.ts";
import { cardOfButton } from "../../src/channels/card-buttons.ts";
import { isCopy, screensIn, takeOver } from "../../src/channels/outbound/screen.ts";
import { Views } from "../../src/channels/outbound/views/views.ts";
import type { Row } from "../../src/ledger/entries.ts";
import { Ledger } from "../../src/ledger/ledger.ts";
import { Log } from "../../src/store/log.ts";
import { copiesSettle, nobodyIsNotifiedTwice } from "./card-invariants.ts";
import { followUpsComeOnce } from "./follow-up-invariants.ts";
import { freezesHold, rightPeopleDecide } from "./gate-invariants.ts";
import { indexIsWhole } from "./index-invariants.ts";
import { requestersWithdraw, sideRunsOnlyRead } from "./side-invariants.ts";
import { APPROVAL_TIMEOUT_MS, NEEDED, type World } from "./world.ts";

/** A thread as the disk has it. */
interface Thread {
  session: string;
  thread: string;
  state: State;
  entries: Entry[];
}

const repeats = <T>(all: T[]) => all.filter((each, index) => all.indexOf(each) !== index);
const sum = (all: number[]) => all.reduce((total, each) => total + each, 0);
const eventsOf = ({ entries }: Thread) => entries.flatMap(({ events = [] }) => events);
const none = (found: unknown[], what: string) => assert(!found.length, `${what}: ${JSON.stringify(found)}`);

async function threadsOf({ disk }: World): Promise<Thread[]> {
  const store = disk.open();
  const threads: Thread[] = [];
  for await (const key of store.keys("session:")) {
    const session = key.slice("session:".length);
    const { thread } = (await store.get(key)) as { thread: string };
    const [state, entries] = [emptyState(session), [] as Entry[]];
    for await (const entry of new Log(store, `log:${session}`, Entry).read()) {
      entries.push(entry);
      fold(state, entry);
    }
    threads.push({ session, thread, state, entries });
  }
  return threads;
}

function noInputLost({ deliveries, chat, logged, config }: World, threads: Thread[]): void {
  const inputs = threads.flatMap(({ entries }) => entries.flatMap((entry) => entry.inputs ?? []));
  const isStored = (id: string) => inputs.some((input) => input.id === id);
  const refusals = logged.some(({ msg }) => /not accepted|look-up failed/.test(msg));
  const lost = deliveries.filter(({ event, outcome, troubled }) => {
    if (event.type === "message" && config.closed && event.author.id === "chat:dee") return false;
    if (event.type === "click") return outcome && !outcome.notice && !isStored(`click:${event.id}`);
    if (event.type !== "message" || isStored(`message:${event.id}`) || troubled || refusals) return false;
    // Even one that no process heard is caught up on, if it is at the top of a channel.
    return outcome || (event.thread === event.id && chat.calls.some(({ call }) => call === "history"));
  });
  none(lost, "input lost");
  for (const { state, entries } of threads) {
    none(repeats(entries.flatMap((entry) => entry.inputs ?? []).map(({ id }) => id)), "input taken twice");
    const unfinished = state.runs.filter(({ end, joinedTo }) => !end && !joinedTo);
    none(
      unfinished.map(({ id }) => id),
      "run never finished",
    );
  }
}

function effectsAreSafe({ effects }: World, threads: Thread[]): void {
  // A Retry is a new call with the same arguments, so a runbook's calls are told apart by their ids.
  none(repeats(effects.map(({ token, call }) => (token.startsWith("r") ? call : token))), "effect twice");
  none(
    effects.filter(({ tool, approvers }) => approvers.size < NEEDED[tool]),
    "effect without approval",
  );
  const calls = threads.flatMap(({ state }) => [...state.calls.values()]);
  const possible = calls.filter((call) => call.startedAt !== undefined).map(({ id }) => id);
  none(
    effects.filter(({ call }) => !possible.includes(call)),
    "effect without a recorded intent",
  );
  const reported = calls.filter(({ name, result }) => name in NEEDED && result?.outcome === "ok").map(({ id }) => id);
  none(
    reported.filter((id) => !effects.some(({ call }) => call === id)),
    "success without an effect",
  );
}

function commandsRunToTheirEnd({ effects }: World, threads: Thread[]): void {
  for (const { state } of threads) {
    for (const { call, cut, lostLock } of effects) {
      const { run, result } = state.calls.get(call) ?? {};
      assert(!run || !cut || run.halt, `command killed halfway: ${call}`);
      const told = state.posts.some((post) => post.type === "notice" && post.text.includes("lost the lock"));
      assert(!lostLock || result?.outcome !== "ok" || told, `lost lock kept quiet: ${call}`);
    }
  }
}

function retriesAreChecked({ deliveries, effects }: World, { state }: Thread): void {
  for (const { id, input, offer, queuedAt, requester } of state.runs) {
    if (!offer) continue;
    // A click may be delivered again, and must have been allowed on one of those occasions.
    const clicks = deliveries.filter(({ event }) => event.type === "click" && `click:${event.id}` === input);
    const isDrill = JSON.stringify(offer.request).includes('"drill"');
    const mayAsk = clicks.filter(
      ({ event, config }) => !(config.closed && "user" in event && event.user === "chat:dee"),
    );
    assert(mayAsk.length, `retry by someone who may not ask: ${id}`);
    assert(!isDrill || mayAsk.some(({ config }) => !config.disabled), `retry of a disabled runbook: ${id}`);
    assert(queuedAt <= (offer.run.end?.at ?? 0) + APPROVAL_TIMEOUT_MS, `retry after its time: ${id}`);
    assert.equal(requester.id, offer.run.requester.id, "retry changed the requester");
  }
  const first = state.runs[0]?.requester.id.split(":")[1];
  const drills = effects.filter(({ tool, call }) => tool === "failing" && state.calls.has(call));
  none(
    drills.filter(({ approvers }) => [...approvers].filter((name) => name !== first).length < NEEDED.failing),
    "the requester made up a quorum",
  );
}

function oneResultEach({ provider }: World, threads: Thread[]): void {
  none(provider.violations, "malformed history");
  for (const thread of threads) {
    const idsOf = (type: string) => eventsOf(thread).flatMap((event) => (event.type === type ? event.call : []));
    assert.deepEqual(idsOf("tool.finished").sort(), [...thread.state.calls.keys()].sort(), "not one result a call");
    assert.deepEqual(idsOf("model.finished").sort(), idsOf("model.started").sort(), "not one result a model call");
  }
}

async function screenConverges({ chat, disk, logged }: World, { session, thread, state }: Thread): Promise<void> {
  const screen = await screensIn(disk.open()).get(session);
  const offers = [...state.cards.values()].some((card) => !card.settlement);
  assert(offers || (screen?.from ?? 0) === state.posts.length, `screen record unfinished: ${JSON.stringify(screen)}`);
  // Where the platform refused for good, all that is promised is a line in the log.
  const refused = chat.calls.some((each) => each.thread === thread && each.call === "post" && each.fault === "refused");
  if (refused && logged.some((line) => line.session === session && line.msg.includes("could not be delivered"))) return;

  const posted = chat.posted.filter(
    (each) =>
      each.thread === thread && !each.view.notify && !/not accepted|^You are not allowed to use/.test(each.view.text),
  );
  const shown = posted.filter(({ gone }) => !gone);
  // How much of a reply is shown after a deletion or a stop depends on how much was out by then.
  const repliesOf = ({ input }: Run) =>
    shown.filter(({ channel, id, view }) => {
      const isCard = view.card || /^\*\*(Carry out|Sign off)/.test(view.text);
      return !isCard && disk.data.get(`msg:${channel}:${id}`)?.includes(`"${input}"`);
    });
  const isLeftOut = (run: Run) => repliesOf(run).some(({ view }) => view.text.includes("was left out"));
  const cut = state.runs.filter((run) => run.deleted || ((run.halt || run.silencedBy) && isLeftOut(run)));
  // A stop that came while the last page was on its way left nothing out, so that answer must be whole.
  for (const run of state.runs) if (!cut.includes(run)) run.silencedBy = run.halt = undefined;
  const ofCut = cut.flatMap(repliesOf);
  const deleted = posted.filter(({ gone }) => gone === "deleted").map(({ view }) => JSON.stringify(view));
  const extra = shown.filter((each) => !ofCut.includes(each)).map(({ view }) => JSON.stringify(view));
  // Where a reply is divided depends on which of its parts were out before their cards.
  const attempted = [...disk.attempted].filter((each) => each.startsWith(`screen:${session} `));
  const marks = Object.fromEntries(attempted.map((each) => [each.split(" ")[1], { generation: 0 }]));
  const blank = { ...takeOver(undefined, ""), marks, recipients: screen?.recipients };
  for (const { key, content, postFrom, run, card } of new Views(chat.limits).of(state, undefined, blank)) {
    if (!("view" in content) || content.view.notify || isCopy(key) || (run && !card && cut.includes(run))) continue;
    const wanted = JSON.stringify(content.view);
    if (extra.includes(wanted)) extra.splice(extra.indexOf(wanted), 1);
    else assert(postFrom > 0 || deleted.includes(wanted), `message missing: ${wanted} from ${JSON.stringify(extra)}`);
  }
  none(extra, "message doubled or half written");

  // The same again without the bot's own idea of the views, in case that is what is wrong.
  const isReply = ({ view }) => !view.card && !/^\*\*(Carry out|Sign off)/.test(view.text);
  const words = shown.filter(isReply).flatMap(({ view }) => view.text.match(/(Start|End)\d{4}/g) ?? []);
  none(repeats(words), "text doubled");
  const answers = state.runs
    .filter((run) => !cut.includes(run))
    .flatMap(({ timeline }) => timeline.filter((item) => typeof item === "string"));
  const ends = answers.flatMap((answer) => answer.match(/End\d{4}/) ?? []);
  none(
    ends.filter((word) => !words.includes(word) && !deleted.join().includes(word)),
    "answer missing",
  );
  const isStale = ({ live, card }) => live || (card?.controls.length && cardOfButton(state, card.request)?.settlement);
  none(shown.map(({ view }) => view).filter(isStale), "still live");
}

async function ledgerAddsUp({ disk, provider }: World, threads: Thread[]): Promise<void> {
  const ledger = new Ledger(disk.open(), { timezone: "UTC" });
  const rows: Row[] = [];
  for (const day of await ledger.read(await ledger.dates())) {
    none([...day.reservations.keys()], "reservation left open");
    for await (const row of day.rows()) rows.push(row);
  }
  none(repeats(rows.map(({ call }) => call)), "model call counted twice");
  for (const { session, thread, state } of threads) {
    const ours = rows.filter((row) => row.thread === thread);
    assert.equal(sum(ours.map(({ cost }) => cost ?? 0)), state.spend.cost, "ledger and thread disagree");
    const billed = provider.calls.filter((call) => call.thread === session && call.billed);
    assert(ours.length >= billed.length, "billed call not counted");
    const exact = ours.filter(({ estimated }) => !estimated);
    const isTrue = ({ usage, cost }: Row) =>
      billed.some(({ serial }) => serial === usage.input && cost === (serial * 3 + 50 * 15) * 1000);
    none(
      exact.filter((row) => !isTrue(row)),
      "row that the provider never billed",
    );
  }
}

async function auditIsWhole({ disk }: World, threads: Thread[]): Promise<void> {
  const trail = new AuditTrail(disk.open());
  const verdict = await trail.verify();
  assert(verdict.intact, `audit trail broken: ${JSON.stringify(verdict)}`);
  const audited: unknown[] = [];
  for await (const { kind, call } of trail.records()) if (kind === "tool" && call) audited.push(call);
  const calls = threads.flatMap(({ state }) => [...state.calls.keys()]);
  assert.deepEqual(audited.sort(), calls.sort(), "not each call audited once");
}

/** With nothing to do the bot does nothing, and once it is stopped it touches nothing. */
async function comesToRest(world: World): Promise<void> {
  const { app, clock, chat, disk, logged } = world;
  const wakes = [...disk.data.keys()].filter((key) => key.startsWith("wake:"));
  // The expiry timer of a card that was settled long ago may have fired just now.
  if (wakes.length) await clock.advance(1000);
  none(
    wakes.filter((key) => disk.data.has(key)),
    "wake left pending",
  );
  const pacer = app?.gateway?.pacedAdapters.get("chat")?.pacer;
  assert.deepEqual([pacer?.backlog, pacer?.reservedEdits], [0, 0], "the pacer still waits or has an edit reserved");
  const isInjected = ({ msg, err }) =>
    !err || /disk I\/O|It failed|Too many|gateway closed|is closed/.test(`${msg} ${err.message}`);
  none(
    logged.filter((line) => !isInjected(line)),
    "unexpected error",
  );
  assert(clock.fired < 20_000, "busy loop");

  let stopped = false;
  void app?.stop().then(() => {
    stopped = true;
  });
  await clock.advance(100);
  assert(stopped, "an idle bot is slow to stop");
  const before = [disk.calls, chat.calls.length];
  await clock.advance(600_000);
  assert.deepEqual([disk.calls, chat.calls.length], before, "work after stop");
}

export async function check(world: World): Promise<void> {
  const threads = await threadsOf(world);
  effectsAreSafe(world, threads);
  commandsRunToTheirEnd(world, threads);
  for (const thread of threads) retriesAreChecked(world, thread);
  for (const thread of threads) sideRunsOnlyRead(world, thread);
  for (const thread of threads) requestersWithdraw(world, thread);
  for (const thread of threads) rightPeopleDecide(world, thread);
  await freezesHold(world);
  for (const thread of threads) followUpsComeOnce(world, thread);
  noInputLost(world, threads);
  oneResultEach(world, threads);
  for (const thread of threads) await screenConverges(world, thread);
  for (const { state } of threads) copiesSettle(world, state);
  nobodyIsNotifiedTwice(
    world,
    threads.map(({ state }) => state),
  );
  await ledgerAddsUp(world, threads);
  await auditIsWhole(world, threads);
  await comesToRest(world);
  await indexIsWhole(world, await threadsOf(world));
}
