import type { z } from "zod";
import { Records } from "../../store/log.ts";
import type { Store } from "../../store/store.ts";

/** Records that can be made again from the logs, so a damaged one is no reason to fail. */
export class DerivedRecords<T extends object> extends Records<T> {
  /** Undefined for a record that is absent, and null for one that cannot be read. A fault of the store still throws. */
  readonly getMany: (ids: (string | number)[]) => Promise<(T | null | undefined)[]>;

  constructor(store: Store, name: string, schema: z.ZodType<T>) {
    super(store, name, schema);
    this.getMany = async (ids) =>
      (await store.getMany(ids.map((id) => `${name}:${id}`))).map((stored) =>
        stored === undefined ? undefined : (schema.safeParse(stored).data ?? null),
      );
  }

  override async get(id: string): Promise<T | undefined> {
    return (await this.getMany([id]))[0] ?? undefined;
  }
}
