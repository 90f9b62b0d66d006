import type { Logger } from "pino";
import { waitAtMost } from "../base/deadline.ts";
import type { Queue } from "../scheduler/scheduler.ts";
import type { SessionBus } from "../sessions/bus.ts";
import type { Workspace } from "../workspace/local/local-workspace.ts";
import type { Adapter } from "./adapter.ts";
import { CatchUp } from "./inbound/catch-up.ts";
import type { Command } from "./inbound/commands/command.ts";
import { EventRouter } from "./inbound/event-router.ts";
import { Fetcher } from "./inbound/fetcher.ts";
import { BOT, Intake, type IntakeParts } from "./inbound/intake.ts";
import { Missed } from "./inbound/missed.ts";
import { runStarter, type StartRun } from "./inbound/start-run.ts";
import type { IsPosting } from "./inbound/stops.ts";
import { PacedAdapter } from "./outbound/paced-adapter.ts";
import { screensIn } from "./outbound/screen.ts";
import { ScreenSync } from "./outbound/screen-sync.ts";
import type { Policy } from "./policy.ts";

const SETTLING_MS = 500;

export interface GatewayParts extends Omit<IntakeParts, "pacedAdapters"> {
  adapters: Adapter[];
  /** Those that the config names. */
  channels: string[];
  paints: Queue;
  fetches: Queue;
  sessionBus: SessionBus;
  log: Logger;
  commandsOf(intake: Intake, isPosting: IsPosting): Command[];
  policyOf(channel: string): Policy;
  workspaceOf(channel: string): Workspace;
  /** A platform's connection cannot come back. */
  failed(error: Error): void;
}

/** The half that holds the chat connections: events go from here into the logs, and views from the logs to the screen. */
export class Gateway {
  readonly pacedAdapters: ReadonlyMap<string, PacedAdapter>;
  readonly intake: Intake;
  readonly startRun: StartRun;
  readonly screenSync: ScreenSync;
  readonly #fetcher: Fetcher;
  readonly #platforms: { pacedAdapter: PacedAdapter; router: EventRouter; catchUp: CatchUp; missed: Missed }[];
  readonly #closing = new AbortController();
  readonly #commands: Command[];

  constructor(private readonly parts: GatewayParts) {
    const { store, sessions, adapters, redactor, limits, policyOf, workspaceOf } = parts;
    const pacedAdapters = new Map(adapters.map((adapter) => [adapter.platform, new PacedAdapter(adapter)]));
    const intake = new Intake({ ...parts, pacedAdapters });
    const isPosting: IsPosting = (session, run) => this.screenSync.isPosting(session, run);
    const commands = parts.commandsOf(intake, isPosting);
    const fetcher = new Fetcher({
      queue: parts.fetches,
      sessions,
      intake,
      readerOf: (channel) => ({
        pacedAdapter: intake.pacedAdapterOf(channel),
        limits,
        log: parts.log,
        policyOf,
        workspaceOf,
      }),
    });
    const startRun = runStarter({ intake, sessions, fetcher, limits, log: parts.log, policyOf });
    this.#fetcher = fetcher;
    this.startRun = startRun;
    this.pacedAdapters = pacedAdapters;
    this.intake = intake;
    this.#commands = commands;
    this.screenSync = new ScreenSync({
      ...parts,
      pacedAdapters,
      screens: screensIn(store),
      readFile: (channel, { path }) => workspaceOf(channel).readBytes(path),
      notify: (session, id, text) => intake.notify(session, id, text),
      undelivered: (session, request, reason) =>
        intake.submit(session, [{ type: "undelivered", id: `undelivered:${request}`, actor: BOT, request, reason }]),
    });
    this.#platforms = [...pacedAdapters.values()].map((pacedAdapter) => {
      const log = parts.log.child({ platform: pacedAdapter.adapter.platform });
      const missed = new Missed(store, parts.sessions, pacedAdapter.adapter.platform, this.#closing.signal);
      const router = new EventRouter(
        { ...parts, pacedAdapter, intake, startRun, isPosting, commands, log },
        redactor,
        (place) => catchUp.note(place),
        (message) => missed.refused(message),
      );
      const catchUp: CatchUp = new CatchUp(
        store,
        pacedAdapter,
        async (message) => (await missed.includes(message)) && router.receive({ type: "message", ...message }),
        log,
      );
      return { pacedAdapter, router, catchUp, missed };
    });
  }

  async start(): Promise<void> {
    const { failed, log } = this.parts;
    const commands = this.#commands.map(({ name, description }) => ({ name, description }));
    await Promise.all(
      this.#platforms.map(async ({ pacedAdapter: { adapter }, router, catchUp, missed }) => {
        const [ranBefore] = await Promise.all([catchUp.load(this.parts.channels), missed.load()]);
        await adapter.start({ receive: router.receive, commands, failed, reconnected: () => void catchUp.read() });
        log.info({ platform: adapter.platform }, "connected");
        if (ranBefore) void catchUp.read();
      }),
    );
    await Promise.all([this.screenSync.start(), this.#fetcher.start()]);
  }

  /** Lets the screens catch up for `graceMs`, then disconnects. */
  async stop(graceMs: number): Promise<void> {
    this.#fetcher.stop();
    await this.screenSync.stop(graceMs);
    await Promise.allSettled(
      this.#platforms.map(async ({ pacedAdapter, router, catchUp }) => {
        await Promise.all([catchUp.stop(), pacedAdapter.adapter.stop()]);
        await waitAtMost(SETTLING_MS, router.settled());
      }),
    );
    this.#closing.abort();
  }
}
