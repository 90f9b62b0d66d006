import type { Logger } from "pino";
import { z } from "zod";
import { messageOf } from "../../base/errors.ts";
import { LruMap } from "../../base/lru-map.ts";
import { Records } from "../../store/log.ts";
import type { Store } from "../../store/store.ts";
import { unservedFix } from "./errors.ts";
import { Identified } from "./wire.ts";

const Ready = z.object({ guilds: z.array(Identified) });
const Guild = Identified.extend({ joined_at: z.string().nullish(), unavailable: z.boolean().nullish() });
const KEY = "discord";

const recordsIn = (store: Store) => new Records(store, "servers", z.object({ ids: z.array(z.string()) }));

/** The servers that are served while the config lists none. Undefined until the bot has been in one. */
export const rememberedServers = async (store: Store): Promise<string[] | undefined> =>
  (await recordsIn(store).get(KEY))?.ids;

export interface ServersDeps {
  store: Store;
  log: Logger;
  /** When the bot first ran on this store. Missing if this is its first start. */
  firstStartAt?: number;
}

/**
 * Which servers are served. Anybody can add a public bot to a server of their own, and be its admin there. So they are
 * the listed ones, or else those that the bot was in at its first start, or else the first that it joined.
 */
export class Servers {
  #served: string[] = [];
  #settled = false;
  #firstStartAt: number | undefined;
  #saving: Promise<void> | undefined;
  /** When the bot joined each server that it is in. Undefined until the server's details arrive. */
  #joined = new Map<string, number | undefined>();
  readonly #reported = new LruMap<true>(500);

  constructor(
    private readonly listed: string[] | undefined,
    private readonly deps: ServersDeps,
  ) {
    this.#firstStartAt = deps.firstStartAt;
  }

  /** Call it before the first login. A list is remembered too, so that removing it lets no other server in. */
  async load(): Promise<void> {
    const { store } = this.deps;
    if (this.listed) await recordsIn(store).set(KEY, { ids: this.listed });
    const ids = this.listed ?? (await rememberedServers(store));
    this.#served = ids ?? [];
    this.#settled = ids !== undefined;
  }

  /** Resolves once what has been chosen so far is stored. */
  async saved(): Promise<void> {
    await this.#saving;
  }

  /** Logs each server that is not served, once. */
  serves(id: string): boolean {
    if (this.#served.includes(id)) return true;
    if (this.#settled && !this.#reported.has(id)) {
      this.#reported.set(id, true);
      this.deps.log.warn({ server: id }, `Ignoring a Discord server that is not served. ${unservedFix(id)}`);
    }
    return false;
  }

  /** Follows the gateway's events for the servers that the bot joins and leaves. */
  onEvent(type: string, data: unknown): void {
    if (this.#settled) return;
    if (type === "READY") {
      this.#joined = new Map(Ready.parse(data).guilds.map(({ id }) => [id, undefined]));
      if (this.#firstStartAt === undefined) for (const id of this.#joined.keys()) this.#joined.set(id, 0);
      this.#firstStartAt ??= Date.now();
    } else if (type === "GUILD_CREATE" || type === "GUILD_DELETE") {
      const { id, joined_at, unavailable } = Guild.parse(data);
      if (unavailable) return;
      if (type === "GUILD_DELETE") this.#joined.delete(id);
      else this.#joined.set(id, Date.parse(joined_at ?? "") || Date.now());
    } else return;
    this.#choose();
  }

  #choose(): void {
    const dated = [...this.#joined]
      .flatMap(([id, at]) => (at === undefined ? [] : { id, at }))
      .sort((a, b) => a.at - b.at);
    this.#served = dated.filter(({ at }) => at <= (this.#firstStartAt ?? 0)).map(({ id }) => id);
    // A server that is unavailable just now may be the first.
    if (!dated[0] || dated.length < this.#joined.size) return;
    if (this.#served.length === 0) this.#served = [dated[0].id];
    this.#settled = true;
    this.#saving = this.#remember().catch((error) =>
      this.deps.log.error(
        { reason: messageOf(error) },
        "Could not store which Discord servers are served. List them under discord.servers.",
      ),
    );
  }

  async #remember(): Promise<void> {
    const { store, log } = this.deps;
    const first = await recordsIn(store).create(KEY, { ids: this.#served });
    if (!first) this.#served = (await rememberedServers(store)) ?? [];
    log.info({ servers: this.#served }, "Serving these Discord servers only. To change that, set discord.servers.");
    for (const id of this.#joined.keys()) this.serves(id);
  }
}
