import fc from "fast-check";
import type { Job } from "../../src/agent/log/job.ts";
import { oneStep } from "../../src/agent/runbooks/definition.ts";
import type { ChatFault } from "./chat.ts";
import type { Crash, Outage } from "./disk.ts";
import { check } from "./invariants.ts";
import { MODEL_FAULTS, TASKS } from "./provider.ts";
import { APPROVAL_TIMEOUT_MS, APPROVERS, type Changeable, type Setting, World } from "./world.ts";

/** `pick` counts back from the newest of whatever the step needs, and wraps round. */
type Action =
  | { do: "say"; text: string; user: string; pick?: number; replying?: boolean }
  | { do: "runbook" | "soak" | "lose leases" | "nothing" }
  | { do: "drill"; user: string }
  | { do: "freeze" | "unfreeze"; args?: string; user: string }
  | { do: "interject"; text: string; user?: string; click?: "before" | "after"; replying?: boolean }
  | { do: "retry"; user: string; late?: boolean }
  | { do: "reconfigure"; change: Partial<Changeable> }
  | { do: "agree" | "deny"; user: string; pick: number; stale?: boolean }
  | { do: "stop" | "redeliver" | "delete" | "take back"; pick: number }
  | { do: "fail chat"; fault: ChatFault }
  | { do: "fail model"; faults: (typeof MODEL_FAULTS)[number][] }
  | { do: "fail disk"; outage: Outage }
  | { do: "crash"; crash: Crash }
  | { do: "kill" | "terminate"; graceMs: number; downMs: number };

export interface Schedule extends Setting {
  steps: (Action & { afterMs?: number })[];
}

const one = fc.constantFrom;
const pick = fc.nat(4);
const user = one("ana", "ben", "cy", "dee");
const downMs = one(200, 3000, 40_000);
const text = one(
  ...Object.keys(TASKS).map((task) => `do:${task}`),
  "/goal do:restart",
  "/plan do:chat",
  "stop",
  "help",
);
const chatFault = fc.oneof(
  fc.record({
    on: one("post", "post", "edit", "edit", "open", "remove", "upload", "find", "history", "person"),
    with: one("passing", "landed", "landed", 2000),
    times: one(1, 1, 2, 9),
  }),
  fc.record({ on: one("post", "edit"), with: one("landed", "refused"), times: one(1) }),
);

function step(weight: number, name: fc.Arbitrary<string>, fields = {}) {
  const afterMs = fc.oneof({ weight: 8, arbitrary: fc.nat(2500) }, { weight: 3, arbitrary: one(0, 5, 60, 6000) });
  return { weight, arbitrary: fc.record({ do: name, afterMs, ...fields }, { noNullPrototype: true }) };
}

const anyStep = fc.oneof(
  step(5, one("say"), {
    text,
    user,
    pick: fc.option(pick, { nil: undefined, freq: 3 }),
    replying: one(false, false, true),
  }),
  step(4, one("interject"), {
    text,
    user: fc.option(user, { nil: undefined, freq: 2 }),
    click: one(undefined, undefined, "before", "after"),
    replying: one(false, false, true),
  }),
  step(2, one("freeze", "freeze", "unfreeze"), { user, args: one("3s", "20s a drill", "20s", "") }),
  step(2, one("runbook", "soak")),
  step(2, one("drill"), { user }),
  step(3, one("retry"), { user, late: one(false, false, false, true) }),
  step(2, one("reconfigure"), {
    change: one({ target: "production" }, { closed: true }, { disabled: true }, { gated: true }, { gated: false }),
  }),
  step(2, one("lose leases")),
  step(5, one("agree", "agree", "deny"), { user, pick, stale: one(false, false, true) }),
  step(4, one("stop", "redeliver", "delete", "take back"), { pick }),
  step(3, one("fail chat"), { fault: chatFault }),
  step(1, one("fail model"), { faults: fc.array(one(...MODEL_FAULTS), { minLength: 1, maxLength: 4 }) }),
  step(3, one("fail disk"), {
    outage: fc.record({ skip: fc.nat(25), times: one(1, 1, 2, 3, 12), landed: fc.boolean(), reads: fc.boolean() }),
  }),
  step(3, one("crash"), { crash: fc.record({ skip: fc.nat(30), landed: fc.boolean(), downMs }) }),
  step(1, one("kill", "terminate"), { graceMs: one(0, 8000), downMs }),
);

export const schedules = fc
  .record({
    seed: fc.noShrink(fc.nat()),
    flavour: one("slack", "discord"),
    slowDisk: fc.boolean(),
    tight: one(false, false, false, true),
    pageLength: one(700),
    remindAfter: one("3s", "20s"),
    copies: fc.boolean(),
    steps: fc.tuple(
      step(1, one("say"), { text, user }).arbitrary,
      fc.array(anyStep, { minLength: 1, maxLength: 16, size: "max" }),
    ),
  })
  .map((schedule) => ({ ...schedule, steps: schedule.steps.flat() }) as Schedule);

const plain = { verify: {}, attempts: 1, signOff: false };
const steps = [
  { ...plain, name: "Prepare", do: "do:restart", verify: { review: "It is ready." }, attempts: 2, signOff: true },
  { ...plain, name: "Ship", tool: "deploy", with: { token: "{{token}}" } },
];
const runbook = (token: string): Job => ({
  type: "runbook",
  runbooks: [{ name: "release", description: "", inputs: { token: {} }, steps }],
  inputs: { token },
});

const soak = (token: string): Job => ({
  type: "runbook",
  runbooks: [
    {
      name: "soak",
      description: "",
      inputs: {},
      steps: [
        { ...plain, name: "Wait", wait: 15_000 },
        { ...plain, name: "Restart", tool: "restart", with: { token } },
      ],
    },
  ],
  inputs: {},
});

/** Its one step always fails, which leaves a Retry card. */
const drill = (token: string): Job => ({
  type: "runbook",
  runbooks: [oneStep("drill", "", { tool: "failing", with: { token } })],
  inputs: {},
});

/** Hands the job in itself, because `/run` would read a file. */
async function startRunbook({ app, chat }: World, user: string, jobOf: (token: string) => Job): Promise<void> {
  const id = `r${chat.said.length}x${chat.calls.length}`;
  const where = { channel: "chat:0", thread: id, title: "A runbook" };
  await app?.gateway?.startRun({ id, by: { person: `chat:${user}` }, job: jobOf(id), where, ownThread: true });
}

/** Sees the drills through to their Retry cards, and presses the newest. */
async function retry(world: World, user: string, late = false): Promise<void> {
  for (const card of openCards(world).filter(({ view }) => view.text.includes("failing")))
    for (const approver of APPROVERS) world.agree(card, approver);
  await world.clock.advance(4000);
  const offer = world.chat.posted.findLast(({ view }) => view.text.includes("What now?"));
  if (offer && late) await world.clock.advance(APPROVAL_TIMEOUT_MS);
  if (offer) world.agree(offer, user);
}

const ALERT = { id: "alert", author: { id: "chat:monitor", kind: "bot" as const }, text: "Disk full.", files: [] };

const openCards = ({ chat }: World) =>
  chat.posted.filter(({ view, gone }) => view.card?.controls.length && gone !== "removed");

/** Waits a while for a card or a long command, and writes in its thread: as `user`, or else as whoever began it. */
async function interject(world: World, { text, user, click, replying }: Action & { do: "interject" }): Promise<void> {
  const { chat, clock, effects } = world;
  const draining = () => effects.some(({ tool, cut }) => tool === "drain" && cut === undefined);
  for (let waited = 0; waited < 5000 && !openCards(world).length && !draining(); waited += 250)
    await clock.advance(250);
  const card = openCards(world).findLast(({ thread }) => thread);
  const thread = card?.thread ?? chat.said.findLast((each) => each.text === "do:drain")?.thread;
  const starter = chat.said.find((each) => each.thread === thread)?.author.id.split(":")[1] ?? "dee";
  if (card && click === "before") world.agree(card, "ben");
  world.say(text, user ?? starter, thread, 0, replying ? { repliesTo: ALERT } : {});
  if (card && click === "after") world.agree(card, "ben");
}

function act(world: World, action: Action): unknown {
  const { chat, disk, provider, deliveries } = world;
  const among = <T>(all: T[]) =>
    "pick" in action ? all.at(-1 - ((action.pick ?? Number.NaN) % all.length)) : undefined;
  switch (action.do) {
    case "say": {
      const thread = action.pick === undefined ? undefined : among(chat.said)?.thread;
      // A reply is stored before what it replies to is fetched.
      return world.say(action.text, action.user, thread, 0, action.replying ? { repliesTo: ALERT } : {});
    }
    case "nothing":
      return undefined;
    case "interject":
      return interject(world, action);
    case "freeze":
    case "unfreeze": {
      const { user, args = "" } = action;
      const where = { channel: "chat:0", direct: false };
      return world.deliver({
        type: "command",
        id: `f${deliveries.length}`,
        user: `chat:${user}`,
        name: action.do,
        args,
        ...where,
      });
    }
    case "runbook":
      return void startRunbook(world, "dee", runbook).catch(() => {});
    case "soak":
      return void startRunbook(world, "dee", soak).catch(() => {});
    case "drill":
      return void startRunbook(world, action.user, drill).catch(() => {});
    case "retry":
      return retry(world, action.user, action.late);
    case "reconfigure":
      world.config = { ...world.config, ...action.change };
      return world.terminate(8000, 200);
    case "lose leases":
      return world.loseLeases();
    case "take back": {
      const { channel, id } = among(chat.said) ?? {};
      return channel && id && world.deliver({ type: "deleted", channel, message: id });
    }
    case "agree":
    case "deny": {
      const card = among(action.stale ? chat.posted.filter(({ view }) => view.card) : openCards(world));
      if (action.do === "agree") return card && world.agree(card, action.user);
      return card && world.click(card, action.user, { action: "deny" });
    }
    case "stop": {
      const { channel, id } = among([...chat.shown(), ...chat.said]) ?? {};
      return channel && id && world.deliver({ type: "stop", user: `chat:ana`, channel, message: id });
    }
    case "redeliver":
      return deliveries.length && world.deliver((among(deliveries) ?? deliveries[0]).event);
    case "delete": {
      const message = among(chat.shown());
      if (!message) return undefined;
      message.gone = "deleted";
      return world.deliver({ type: "deleted", channel: message.channel, message: message.id });
    }
    case "fail chat":
      return chat.faults.push({ ...action.fault });
    case "fail model":
      return provider.faults.push(...action.faults);
    case "fail disk":
      return disk.outages.push({ ...action.outage });
    case "crash":
      return disk.crashes.push({ ...action.crash });
    case "kill":
      return world.kill(action.downMs);
    case "terminate":
      return world.terminate(action.graceMs, action.downMs);
  }
}

// Longer than any wait of the bot's, of which the longest is for Slack's budget of a minute.
const QUIET_MS = 70_000;
const ROUND_MS = 5000;
const MOST_ROUNDS = 400;

/** People go on answering cards, and the planned faults go on striking, until nothing has happened for a long time. */
async function playOut(world: World): Promise<void> {
  const { clock, chat, provider } = world;
  const activity = () => `${chat.calls.length} ${provider.calls.length} ${world.starts} ${Boolean(world.app)}`;
  const clicks = new Map<unknown, number>();
  for (let round = 0, quietMs = 0; quietMs < QUIET_MS; round++) {
    if (round === MOST_ROUNDS) throw new Error("never comes to rest");
    const before = activity();
    for (const card of openCards(world)) {
      // An offer to try again could go on for ever, and a card that cannot be edited keeps its buttons.
      const times = clicks.get(card) ?? 0;
      if (times > 20 || card.view.text.includes("What now?") || !chat.listener) continue;
      clicks.set(card, card.gone ? times + 3 : times + 1);
      world.agree(card, APPROVERS[times % APPROVERS.length]);
    }
    await clock.advance(ROUND_MS);
    // If the bot did not hear that a card was deleted, its run waits for it to expire.
    const expiring = openCards(world).some(
      ({ gone, history }) => gone && clock.now - history[0].at < APPROVAL_TIMEOUT_MS,
    );
    quietMs = before === activity() && world.app && !expiring ? quietMs + ROUND_MS : 0;
    // Faults that are still waiting for their call would only strike a heartbeat.
    if (quietMs === 3 * ROUND_MS) world.disk.crashes = world.disk.outages = [];
  }
}

/** Plays a schedule to its end, and throws if an invariant is broken. `tamper` may change the world first. */
export function play(schedule: Schedule, tamper?: (world: World) => void): Promise<World> {
  const world = new World(schedule);
  tamper?.(world);
  return world.clock.install(async () => {
    world.start();
    await world.clock.advance(300);
    for (const action of schedule.steps) {
      await world.clock.advance(action.afterMs ?? 0);
      await act(world, action);
    }
    await playOut(world);
    await check(world);
    return world;
  });
}
