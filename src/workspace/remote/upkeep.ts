import { posix } from "node:path";
import type { Logger } from "pino";
import { z } from "zod";
import { SetupError } from "../../base/errors.ts";
import { randomId } from "../../base/ids.ts";
import { exclusively, type Limiter } from "../../base/limiter.ts";
import type { Queue } from "../../scheduler/scheduler.ts";
import { Records } from "../../store/log.ts";
import type { Store } from "../../store/store.ts";
import type { Backend, Container } from "./backend.ts";
import type { Helper } from "./helper.ts";
import type { Upkeep } from "./machine.ts";

const MOST_BETWEEN_MARKS_MS = 10 * 60_000;

export interface UpkeepDeps {
  store: Store;
  limiter: Limiter;
  /** Its keys are the names of containers. */
  queue: Queue;
  log: Logger;
}

/** When each container, by its name, was last in use by any process. */
export const containerUsesIn = (store: Store) =>
  new Records(store, "container", z.object({ channel: z.string(), at: z.number() }));

/** By channel: the id written on its container's disk, and when files were last found to be gone. */
export const containerDisksIn = (store: Store) =>
  new Records(store, "container-disk", z.object({ id: z.string().optional(), lostAt: z.number().optional() }));

/** Makes a channel's container on first use, removes it when no process uses it, and records when its files are lost. */
export class ContainerUpkeep implements Upkeep {
  readonly #uses;
  readonly #disks;
  #marking: NodeJS.Timeout | undefined;

  constructor(
    private readonly channel: string,
    private readonly backend: Backend & { container: Container },
    private readonly deps: UpkeepDeps,
  ) {
    this.#uses = containerUsesIn(deps.store);
    this.#disks = containerDisksIn(deps.store);
  }

  async open(connect: () => Promise<Helper>): Promise<Helper> {
    // While another helper is open, the container is marked as in use and its disk is known.
    const another = this.#marking && (await connect().catch(() => undefined));
    return (
      another ||
      this.#exclusively(async () => {
        await this.#mark();
        await this.backend.container.ensure();
        const helper = await connect();
        try {
          await this.#checkDisk(helper);
          // Starting may have taken longer than `idle`.
          await this.#mark();
          return helper;
        } catch (error) {
          helper.close();
          throw error;
        }
      })
    );
  }

  inUse(is: boolean): void {
    const { idleMs, keepAlive } = this.backend.container;
    const mark = () =>
      Promise.all([this.#mark(), keepAlive?.()]).catch((err) =>
        this.deps.log.warn({ err }, "a container may be removed early"),
      );
    if (is) {
      this.#marking ??= setInterval(mark, Math.min(idleMs / 4, MOST_BETWEEN_MARKS_MS)).unref();
    } else {
      clearInterval(this.#marking);
      this.#marking = undefined;
    }
  }

  /** Every mark has a timer of its own, so a later one is sure to come. */
  removeIfIdle(name: string): Promise<void> {
    const { container } = this.backend;
    return this.#exclusively(async () => {
      const use = await this.#uses.get(name);
      if (!use) return;
      if (Date.now() < use.at + container.idleMs) return this.deps.queue.wakeAt(name, use.at + container.idleMs);
      await container.remove(name);
      const hadFiles = name === container.name && (await this.#disks.get(this.channel))?.id;
      if (hadFiles && !container.keepsFiles) await this.#disks.set(this.channel, { lostAt: Date.now() });
      await this.#uses.delete(name);
      this.deps.log.info({ channel: this.channel, container: name }, "removed an idle container");
    });
  }

  #exclusively<T>(work: () => Promise<T>): Promise<T> {
    return exclusively(this.deps.limiter, `container:${this.channel}`, work);
  }

  async #mark(): Promise<void> {
    const [{ name, idleMs }, at] = [this.backend.container, Date.now()];
    await this.deps.queue.wakeAt(name, at + idleMs);
    await this.#uses.set(name, { channel: this.channel, at });
  }

  async #checkDisk(helper: Helper): Promise<void> {
    const folder = posix.dirname(this.backend.root);
    const [id] = await helper.ask(["disk_id", `${folder}/.threadhand-disk`, randomId()]);
    if (!id)
      throw new SetupError(
        `Nothing can be written to ${folder} on ${this.backend.place}.`,
        "Let its user write there.",
      );
    const known = await this.#disks.get(this.channel);
    if (known?.id !== id) await this.#disks.set(this.channel, { id, lostAt: known?.id ? Date.now() : known?.lostAt });
  }
}
