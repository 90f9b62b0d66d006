import type { Logger } from "pino";
import type { Deciders } from "../agent/permissions/settings.ts";
import { waitAtMost } from "../base/deadline.ts";
import type { Limiter } from "../base/limiter.ts";
import { type Place, platformOf } from "../base/place.ts";
import type { Redactor } from "../base/redact.ts";
import type { Ledger } from "../ledger/ledger.ts";
import type { Queue } from "../scheduler/scheduler.ts";
import type { SessionBus } from "../sessions/bus.ts";
import type { Inbox } from "../sessions/inbox.ts";
import type { SessionIndex } from "../sessions/index/session-index.ts";
import type { Sessions } from "../sessions/sessions.ts";
import { readRestoredAt } from "../store/restore.ts";
import type { Store } from "../store/store.ts";
import { readBytes, type Workspace } from "../workspace/workspace.ts";
import type { Adapter, ChatMessage, Listener } from "./adapter.ts";
import { recipientsFinder } from "./card-recipients.ts";
import type { NativeCommand } from "./command-options.ts";
import { Access } from "./inbound/access.ts";
import { Admission } from "./inbound/admission.ts";
import { askHandler } from "./inbound/ask-about.ts";
import { Attachments } from "./inbound/attachments.ts";
import { CatchUp } from "./inbound/catch-up.ts";
import { clickHandler } from "./inbound/clicks.ts";
import type { Command } from "./inbound/commands/command.ts";
import { nativeCommand } from "./inbound/commands/native.ts";
import { pendingCommand } from "./inbound/commands/pending.ts";
import { threadCommands } from "./inbound/commands/thread.ts";
import { cardDecider, type DecideCard } from "./inbound/decide-card.ts";
import { EventRouter, type Handlers } from "./inbound/event-router.ts";
import { feedbackHandler } from "./inbound/feedback.ts";
import { Fetcher } from "./inbound/fetcher.ts";
import { formDrafts } from "./inbound/form-drafts.ts";
import { History } from "./inbound/history.ts";
import { type HandleMessage, messageHandler } from "./inbound/messages.ts";
import { Refusal } from "./inbound/refusal.ts";
import { slashCommandHandler } from "./inbound/slash-commands.ts";
import { runStarter, type StartRun } from "./inbound/start-run.ts";
import { deletionHandler, type IsPosting, stopHandler } from "./inbound/stops.ts";
import { ThreadOpener } from "./inbound/thread-opener.ts";
import { Notifier } from "./notifier.ts";
import { PacedAdapter } from "./outbound/paced-adapter.ts";
import { screensIn } from "./outbound/screen.ts";
import { ScreenSync } from "./outbound/screen-sync.ts";
import { HomePage } from "./pending/home.ts";
import type { PendingCardsDeps } from "./pending/pending-cards.ts";
import type { Policy } from "./policy.ts";
import { ChatReader } from "./reading/chat-reader.ts";
import type { LimitSettings } from "./settings.ts";

// At a stop, the time for events that were already received to be stored or refused.
const IDLE_WAIT_MS = 500;

interface GatewayDeps {
  adapters: Adapter[];
  /** The channels that the config names. */
  channels(): string[];
  settings: { limits: LimitSettings; tools: Record<string, Deciders> };
  store: Store;
  sessions: Sessions;
  index: SessionIndex;
  ledger: Ledger;
  sessionBus: SessionBus;
  inbox: Inbox;
  syncQueue: Queue;
  fetches: Queue;
  limiter: Limiter;
  redactor: Redactor;
  log: Logger;
  /** All commands, given those that the gateway makes itself. */
  commandsWith(ownCommands: Command[]): Command[];
  /** The handler of the trigger that waits for this message, if one does. */
  triggerFor(message: ChatMessage): HandleMessage | undefined;
  policyOf(channel: string): Policy;
  workspaceOf(channel: string, session: string): Workspace;
  /** A platform's connection cannot come back. */
  failed(error: Error): void;
}

/** The half that holds the chat connections: events go from here into the logs, and views from the logs to the screen. */
export class Gateway {
  readonly pacedAdapters: ReadonlyMap<string, PacedAdapter>;
  readonly admission: Admission;
  readonly threadOpener: ThreadOpener;
  readonly startRun: StartRun;
  readonly decide: DecideCard;
  readonly pending: PendingCardsDeps;
  readonly screenSync: ScreenSync;
  readonly #fetcher: Fetcher;
  readonly #home: Listener["home"];
  readonly #commands: NativeCommand[];
  /** When the store was last restored from a backup, or 0. It is read at the start. */
  #restoredAt = 0;
  readonly #platforms: { pacedAdapter: PacedAdapter; router: EventRouter; catchUp: CatchUp }[];

  constructor(private readonly deps: GatewayDeps) {
    const { settings, store, sessions, inbox, redactor, log, policyOf, workspaceOf } = deps;
    const { pacedAdapterOf, accessTo } = this;
    const restoredAt = () => this.#restoredAt;
    this.pacedAdapters = new Map(deps.adapters.map((adapter) => [adapter.platform, new PacedAdapter(adapter)]));

    this.screenSync = new ScreenSync({
      sessions,
      sessionBus: deps.sessionBus,
      screens: screensIn(store),
      syncQueue: deps.syncQueue,
      restoredAt,
      pacedAdapters: this.pacedAdapters,
      log,
      recipientsOf: recipientsFinder({ inbox, accessTo, adapterOf: (channel) => pacedAdapterOf(channel).adapter }),
      readFile: ({ id, place }, { path }) => readBytes(workspaceOf(place.channel, id), path),
      inbox,
    });
    const isPosting: IsPosting = (session, run) => this.screenSync.isPosting(session, run);

    const admission = new Admission(deps.limiter, settings);
    const threadOpener = new ThreadOpener(store, sessions, redactor, pacedAdapterOf);
    const attachments = new Attachments(pacedAdapterOf, workspaceOf, () => settings.limits.attachmentMb);
    const history = new History(pacedAdapterOf, accessTo, attachments, log);
    const chatReader = new ChatReader({ inbox, redactor, pacedAdapters: this.pacedAdapters, pacedAdapterOf, policyOf });
    const notifier = new Notifier({ inbox, policyOf, adapterOf: (channel) => pacedAdapterOf(channel).adapter });
    const fetcher = new Fetcher({ queue: deps.fetches, sessions, inbox, history, attachments, chatReader, notifier });
    const startRun = runStarter({ sessions, inbox, admission, threadOpener, fetcher, pacedAdapterOf, accessTo });
    const adapterOf = (channel: string) => pacedAdapterOf(channel).adapter;
    const pending = {
      index: deps.index,
      sessions,
      screens: screensIn(store),
      adapters: this.pacedAdapters,
      adapterOf,
      log,
    };
    this.#home = (user, direct) => new HomePage({ ...pending, ledger: deps.ledger, accessTo }, user, direct).build();
    const commands = deps.commandsWith([
      ...threadCommands({ inbox, admission, threadOpener, isPosting, pacedAdapterOf }),
      pendingCommand(pending),
    ]);
    const decide = cardDecider({ inbox, startRun, log, earlierMessages: this.#earlierMessages, accessTo });
    const handlers: Handlers = {
      message: messageHandler({
        sessions,
        inbox,
        admission,
        threadOpener,
        history,
        startRun,
        commands,
        accessTo,
        restoredAt,
        isShownInChannel: async ({ id }) => (await screensIn(store).get(id))?.channelForRuns !== undefined,
      }),
      command: slashCommandHandler({ sessions, admission, startRun, commands, accessTo }),
      click: clickHandler({ policyOf, sessions, decide }),
      ask: askHandler({ sessions, startRun, accessTo }),
      stop: stopHandler({ sessions, inbox, isPosting, pacedAdapterOf, accessTo }),
      feedback: feedbackHandler({ sessions, inbox, pacedAdapterOf, accessTo }),
      deleted: deletionHandler(sessions, inbox, this.screenSync),
    };
    this.admission = admission;
    this.threadOpener = threadOpener;
    this.startRun = startRun;
    this.decide = decide;
    this.pending = pending;
    this.#fetcher = fetcher;
    this.#commands = commands.map((command) => nativeCommand(command, accessTo));

    this.#platforms = [...this.pacedAdapters].map(([platform, pacedAdapter]) => {
      const log = deps.log.child({ platform });
      const router: EventRouter = new EventRouter({
        pacedAdapter,
        handlers,
        commands,
        redactor,
        log,
        triggerFor: deps.triggerFor,
        onAsked: (place) => catchUp.noteAsked(place),
        onRefused: (message) => catchUp.noteRefused(message),
      });
      const catchUp = new CatchUp({
        store,
        sessions,
        pacedAdapter,
        log,
        restoredAt,
        deliver: (message) => router.receive({ type: "message", ...message }),
      });
      return { pacedAdapter, router, catchUp };
    });
  }

  readonly pacedAdapterOf = (channel: string): PacedAdapter => {
    const pacedAdapter = this.pacedAdapters.get(platformOf(channel));
    if (!pacedAdapter) throw new Refusal(`${platformOf(channel)} is not configured.`);
    return pacedAdapter;
  };

  /** `lookUpIn` is the channel through which people are looked up, if that is another. */
  readonly accessTo = (channel: string, lookUpIn = channel): Access =>
    new Access(
      this.pacedAdapterOf(lookUpIn).adapter,
      this.deps.policyOf(channel),
      this.deps.settings.tools,
      lookUpIn,
      this.deps.log,
    );

  readonly #earlierMessages = (place: Place): Promise<unknown> => {
    const { router, catchUp } =
      this.#platforms.find(({ pacedAdapter }) => pacedAdapter.adapter.platform === platformOf(place.channel)) ?? {};
    return Promise.all([router?.messagesStored(place), catchUp?.readNow(place)]);
  };

  async start(): Promise<void> {
    const { channels, failed, log } = this.deps;
    const commands = this.#commands;
    this.#restoredAt = await readRestoredAt(this.deps.store);
    await Promise.all(
      this.#platforms.map(async ({ pacedAdapter: { adapter }, router, catchUp }) => {
        const ranBefore = await catchUp.load(channels());
        await adapter.start({
          receive: router.receive,
          home: this.#home,
          form: formDrafts(this.deps.sessions),
          commands,
          failed,
          reconnected: () => void catchUp.read(),
        });
        log.info({ platform: adapter.platform }, "connected");
        if (ranBefore) void catchUp.read();
      }),
    );
    await Promise.all([this.screenSync.start(), this.#fetcher.start()]);
  }

  /** After a change of the config: its channels are read too when messages may have been missed. */
  noteChannels(): void {
    for (const { catchUp } of this.#platforms) catchUp.noteConfigured(this.deps.channels());
  }

  /** Lets the screens catch up for `graceMs`, then disconnects. */
  async stop(graceMs: number): Promise<void> {
    this.#fetcher.stop();
    await this.screenSync.stop(graceMs);
    await Promise.allSettled(
      this.#platforms.map(async ({ pacedAdapter, router, catchUp }) => {
        pacedAdapter.workingSigns.close();
        await Promise.all([catchUp.stop(), pacedAdapter.adapter.stop()]);
        await waitAtMost(IDLE_WAIT_MS, router.idle());
      }),
    );
  }
}
