import type { RequestData, RequestMethod, RouteLike } from "discord.js";
import type { z } from "zod";
import { KeyedMutex } from "../../base/async.ts";
import { PlatformError } from "../../channels/adapter.ts";
import { badToken, toPlatformError } from "./errors.ts";
import { abandonQueues } from "./internals.ts";
import { DiscordAPIError, REST } from "./sdk.ts";
import type { DiscordSettings } from "./settings.ts";
import { restOptions } from "./transport.ts";

const UPLOAD_TIMEOUT_MS = 120_000;
/** How long a call may keep others of its bucket waiting. */
const QUEUE_WAIT_MS = 1000;

interface Call extends Pick<RequestData, "body" | "files" | "query" | "auth"> {
  /** The permission to name if Discord says that one is missing. */
  needs?: string;
}

/** Discord's REST API: one attempt a call, and every failure a PlatformError. */
export class Api {
  readonly #rest: REST;
  readonly #uploads: REST;
  readonly #buckets = new KeyedMutex();
  #revoked = false;

  constructor(
    { token, apiUrl }: Pick<DiscordSettings, "token" | "apiUrl">,
    private readonly onRevoked?: () => void,
  ) {
    this.#rest = new REST(restOptions(apiUrl)).setToken(token);
    this.#uploads = new REST({ ...restOptions(apiUrl), timeout: UPLOAD_TIMEOUT_MS }).setToken(token);
  }

  get revoked(): boolean {
    return this.#revoked;
  }

  async send(method: `${RequestMethod}`, route: RouteLike, { needs, ...data }: Call = {}): Promise<unknown> {
    try {
      return await this.#request(method, route, data);
    } catch (error) {
      if (error instanceof DiscordAPIError && error.status === 401 && data.auth !== false) {
        this.#revoked = true;
        this.onRevoked?.();
      }
      throw this.#revoked ? new PlatformError("refused", badToken().message) : toPlatformError(error, needs);
    }
  }

  async read<Shape>(shape: z.ZodType<Shape>, ...request: Parameters<Api["send"]>): Promise<Shape> {
    const answer = shape.safeParse(await this.send(...request));
    if (answer.success) return answer.data;
    throw toPlatformError(new Error(`an unexpected answer at "${answer.error.issues[0]?.path.join(".")}"`));
  }

  close(): void {
    for (const rest of [this.#rest, this.#uploads]) {
      rest.clearHashSweeper();
      rest.clearHandlerSweeper();
    }
  }

  /**
   * discord.js sends the calls of one rate bucket one at a time, so each answer tells it whether the next is allowed.
   * All threads of a channel share some buckets, so one call that hangs would stall them all. When a call takes too
   * long, its queue is therefore dropped, and the next call gets a new one.
   */
  #request(method: `${RequestMethod}`, fullRoute: RouteLike, data: RequestData): Promise<unknown> {
    const rest = data.files ? this.#uploads : this.#rest;
    const [, resource, major, ...path] = fullRoute.split("/");
    const bucket = [method, resource, major, ...path.filter((part) => !/^\d+$/.test(part)), !data.files].join();
    const scope = resource === "channels" || resource === "guilds" ? major : "global";
    return new Promise((resolve, reject) => {
      const task = () =>
        new Promise<void>((next) => {
          const overdue = setTimeout(() => {
            abandonQueues(rest, scope);
            next();
          }, QUEUE_WAIT_MS);
          void rest
            .request({ ...data, method: method as RequestMethod, fullRoute })
            .then(resolve, reject)
            .finally(() => {
              clearTimeout(overdue);
              next();
            });
        });
      void this.#buckets.run(task, bucket);
    });
  }
}
