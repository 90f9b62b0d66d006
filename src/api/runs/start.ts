import { belongsTo } from "../../agent/log/fold-inputs.ts";
import type { Job } from "../../agent/log/job.ts";
import { KeyedMutex } from "../../base/async.ts";
import { SetupError } from "../../base/errors.ts";
import { canonicalJson, digest, randomId } from "../../base/ids.ts";
import { escapeMarkdown } from "../../base/markdown.ts";
import { clip, showInvisible } from "../../base/text.ts";
import { Refusal } from "../../channels/inbound/refusal.ts";
import { policyOf } from "../../channels/policy.ts";
import type { Session } from "../../sessions/session.ts";
import type { Caller } from "../caller.ts";
import type { ApiDeps } from "../deps.ts";
import { notFound, Problem, requireActive } from "../problem.ts";
import type { RunDetail } from "../shapes.ts";
import { Visibility } from "../visibility.ts";
import { runDetailOf, whereOf } from "./read.ts";
import { requestsIn, type StoredRequest } from "./requests.ts";

/** With its escapes, this still fits one message on every platform. */
const LONGEST_OPENING = 800;

export type Work = { prompt: string } | { runbook: string; inputs?: Record<string, string> };

/** With `thread`, the run goes into that one of the caller's threads in the channel. Otherwise it opens a thread. */
export type NewRun = Work & { channel: string; thread?: string };

/** What makes a request the same as an earlier one of its caller. */
interface RequestKey {
  /** What the caller knows it as. */
  name: string;
  value: string;
  /** It ends the id of the job's input. */
  idSuffix?: string;
}

const storedKeyOf = (caller: Caller, { name, value }: RequestKey) => digest(caller.id) + digest(`${name} ${value}`);

/** A request that is sent again while its first try is under way waits for that one. */
const sameKey = new KeyedMutex();

/** A program cannot be asked for an input that it left out, so that is a mistake too. */
async function jobOf({ runbookFolder, config }: ApiDeps, request: NewRun): Promise<Job> {
  if ("prompt" in request) return { type: "message", text: request.prompt, files: [] };
  const { runbook, inputs = {}, channel } = request;
  const job = await runbookFolder.job(runbook, inputs, policyOf(config(), channel).disable).catch((error) => {
    throw error instanceof SetupError ? new Problem(422, error.message) : error;
  });
  const missing = Object.entries(job.runbooks[0]?.inputs ?? {}).flatMap(([name, input]) =>
    Object.hasOwn(inputs, name) || input.default !== undefined ? [] : name,
  );
  if (missing.length) throw new Problem(422, `${runbook} needs ${missing.join(", ")}. Add it under \`inputs\`.`);
  return job;
}

function titleOf(work: Work): string {
  if ("prompt" in work) return work.prompt;
  return [`/run ${work.runbook}`, ...Object.entries(work.inputs ?? {}).map((pair) => pair.join("="))].join(" ");
}

/** The thread that a request names, once it is clear that the caller may ask there. */
async function threadOf(deps: ApiDeps, caller: Caller, { channel, thread }: NewRun): Promise<Session | undefined> {
  const visibility = new Visibility(deps, caller);
  if (!(await visibility.maySee({ channel, privacy: "channel" }))) {
    const fix =
      caller.kind === "token" ? `Its channels are ${caller.channels.join(", ")}.` : "Name one that you can read.";
    throw new Problem(
      403,
      `${caller.kind === "token" ? "This token" : "You"} may not start runs in that channel. ${fix}`,
    );
  }
  if (thread === undefined) return undefined;
  const session = await deps.sessions.open(thread);
  if (session?.place.channel !== channel || !(await visibility.maySeeSession(session))) throw notFound("thread");
  return session;
}

function runOf(session: Session, input: string): RunDetail | undefined {
  const { runs } = session.state;
  const run = runs.find((each) => each.input === input) ?? runs.find((each) => belongsTo(each, input));
  return run && runDetailOf(run, whereOf(session.id, session.header));
}

interface Attempt {
  id: string;
  job: Job;
  session: Session | undefined;
  onAccepted?(session: Session): Promise<void>;
}

async function submit(deps: ApiDeps, caller: Caller, request: NewRun, attempt: Attempt): Promise<RunDetail> {
  const { gateway, redactor } = deps;
  const { id, job, onAccepted } = attempt;
  const { channel } = request;
  const { name } = caller.kind === "token" ? caller : await gateway.accessTo(channel).asker(caller.id, false);
  const title = redactor.text(titleOf(request));
  const opening = escapeMarkdown(clip(showInvisible(`From ${name}: ${title}`), LONGEST_OPENING));
  const { session } = await gateway.startRun({
    id,
    by: caller.kind === "token" ? { trigger: { id: caller.id, name } } : { person: caller.id },
    job,
    where: attempt.session ?? { channel, title, opening },
    ownThread: request.thread === undefined,
    async before(session) {
      await onAccepted?.(session);
      // Nothing else in the thread would show what was asked.
      const actor = { id: caller.id, name };
      return request.thread === undefined ? [] : [{ type: "notice", id: `asked:${id}`, actor, text: opening }];
    },
  });
  const run = runOf(session, id);
  if (!run) throw new Error(`The request ${id} was stored, but is no run.`);
  return run;
}

/** Each step can be made again after a crash: the key's record fixes the id from which the thread and the job are named. */
async function startOnce(
  deps: ApiDeps,
  caller: Caller,
  request: NewRun,
  given: RequestKey,
  named?: Session,
): Promise<RunDetail> {
  const requests = requestsIn(deps.store);
  const key = storedKeyOf(caller, given);
  const content = digest(canonicalJson(request));
  const earlier = await requests.get(key);
  if (earlier && earlier.content !== content)
    throw new Problem(422, `This ${given.name} was used for another request. Give each request one of its own.`);
  const session = earlier?.session === undefined ? named : await deps.sessions.open(earlier.session);
  if (earlier?.session && !session)
    throw new Problem(410, `This ${given.name} started a run whose thread has been removed since. Use a new one.`);
  const started = earlier && session && runOf(session, earlier.id);
  if (started) return started;

  requireActive(deps);
  const job = await jobOf(deps, request);
  const stored: StoredRequest = earlier ?? { at: Date.now(), id: `api:${randomId()}${given.idSuffix ?? ""}`, content };
  if (!earlier && !(await requests.create(key, stored))) return startOnce(deps, caller, request, given, named);
  let accepted = false;
  const onAccepted = ({ id }: Session) => {
    accepted = true;
    return requests.set(key, { ...stored, session: id });
  };
  return submit(deps, caller, request, { id: stored.id, job, session, onAccepted }).catch(async (error) => {
    // A request that was turned away has opened nothing, so its key is free for the corrected one.
    if (error instanceof Refusal && !earlier && !accepted) await requests.delete(key);
    throw error;
  });
}

/** Resolves once the run is stored. One caller's requests with one `key` are one thread and one run, however often they are sent. */
export async function startApiRun(
  deps: ApiDeps,
  caller: Caller,
  request: NewRun,
  key?: RequestKey,
): Promise<RunDetail> {
  const session = await threadOf(deps, caller, request);
  if (key) return sameKey.run(() => startOnce(deps, caller, request, key, session), storedKeyOf(caller, key));
  requireActive(deps);
  return submit(deps, caller, request, { id: `api:${randomId()}`, job: await jobOf(deps, request), session });
}
