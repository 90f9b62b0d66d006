import { hostname } from "node:os";
import { z } from "zod";
import { pause } from "../base/async.ts";
import type { ConfigFiles } from "../settings/files.ts";
import type { App } from "./start.ts";

const LOOK_MS = 400;
/** A saved file must stay the same for this long, so that one which is written in several steps is read whole. */
const QUIET_MS = 700;
const RETRY_MS = 5000;
/** Kubernetes may take a minute or more to bring a ConfigMap to every pod. */
const BEHIND_MS = 120_000;
const TOPIC = "config";

const THIS_PROCESS = `${process.pid} on ${hostname()}`;

/** A process has applied the config with this digest or, with `refusedBy`, has not. */
const Announcement = z.object({ config: z.string(), refusedBy: z.string().optional() });
type Announcement = z.infer<typeof Announcement>;

/**
 * Reloads the config when its files change. It looks at their contents, since file events miss a swapped symlink and a
 * network volume. Each process of a cluster reads its own files, because each has other secrets.
 */
export class ConfigWatcher {
  readonly #stopping = new AbortController();
  #behind: NodeJS.Timeout | undefined;
  /** The digest of the config that this process last read, unless it refused that. */
  #accepted: string | undefined;
  #refusedElsewhere: Announcement | undefined;

  constructor(
    private readonly app: Pick<App, "reload" | "scheduler" | "log">,
    private readonly files: ConfigFiles,
    /** The digest of the files as they were last read. */
    private read: string | undefined,
  ) {}

  async start(): Promise<void> {
    await this.app.scheduler.bus.subscribe(TOPIC, (message) => this.#follow(Announcement.safeParse(message).data));
    void this.#watch();
  }

  stop(): void {
    this.#stopping.abort();
    clearTimeout(this.#behind);
  }

  /** It never rejects. */
  async reload(): Promise<void> {
    const { app, files } = this;
    if (this.#stopping.signal.aborted) return;
    const [config, read] = [files.configDigest(), files.digest()];
    this.read = read;
    try {
      const change = await app.reload(() => files.loadAgain());
      this.#accepted = change && config;
      if (!change) app.scheduler.bus.publish(TOPIC, { config, refusedBy: THIS_PROCESS });
      else if (change.keys.length) app.scheduler.bus.publish(TOPIC, { config });
      this.#warnOfRefusal();
    } catch (error) {
      app.log.error({ err: error }, "the config could not be reloaded, and is tried again");
      await pause(RETRY_MS, this.#stopping.signal);
      if (this.read === read) this.read = undefined;
    }
  }

  async #watch(): Promise<void> {
    const { signal } = this.#stopping;
    let changed: string | undefined;
    while (!signal.aborted) {
      await pause(changed ? QUIET_MS : LOOK_MS, signal);
      const now = this.files.digest();
      if (now === changed && now !== this.read) await this.reload();
      changed = now === this.read ? undefined : now;
    }
  }

  /** Each role checks only what it uses, so this log alone could say that a change holds which the workers refused. */
  #warnOfRefusal(): void {
    const refusal = this.#refusedElsewhere;
    if (!refusal || refusal.config !== this.#accepted) return;
    this.#refusedElsewhere = undefined;
    this.app.log.error(`Process ${refusal.refusedBy} refused this config, and keeps its old one. Its log says why.`);
  }

  /** A process that has applied a text has found it whole, so one that sees the same text need not wait. */
  #follow(announced: Announcement | undefined): void {
    const { app, files } = this;
    if (!announced || this.#stopping.signal.aborted) return;
    if (announced.refusedBy) {
      if (announced.refusedBy !== THIS_PROCESS) this.#refusedElsewhere = announced;
      this.#warnOfRefusal();
      return;
    }
    clearTimeout(this.#behind);
    if (announced.config === files.configDigest()) {
      if (files.digest() !== this.read) void this.reload();
      return;
    }
    const before = files.configDigest();
    this.#behind = setTimeout(() => {
      if (files.configDigest() !== before) return;
      app.log.warn("Another process has reloaded its config, but this one's file is as it was. Give all the same one.");
    }, BEHIND_MS);
  }
}
