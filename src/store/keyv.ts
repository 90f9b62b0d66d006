import { Keyv, type KeyvStoreAdapter } from "keyv";
import type { Store } from "./store.ts";

/** A Keyv adapter with the calls that Keyv lacks. It sees keys and values as they are stored. */
export interface StoreAdapter extends KeyvStoreAdapter {
  create(key: string, value: string): Promise<boolean>;
  createAll(entries: Record<string, string>): Promise<boolean>;
  keys(prefix: string): AsyncIterable<string>;
}

// Databases cut text at a NUL and merge lone surrogates, so keys are stored with JSON's escapes, as values are.
const encode = (key: string): string => JSON.stringify(key).slice(1, -1);
const decode = (key: string): string => JSON.parse(`"${key}"`);

/**
 * A damaged record comes back as its raw text, for its reader to refuse by name. Throwing here would look like an
 * outage, and giving Keyv no value would look like an absent key.
 */
function deserialize(text: string) {
  try {
    const { value = text } = JSON.parse(text);
    return { value };
  } catch {
    return { value: text };
  }
}

export function keyvStore(adapter: StoreAdapter): Store {
  const keyv = new Keyv(adapter, {
    useKeyPrefix: false,
    // Without this, a failed read looks like an absent key.
    throwOnErrors: true,
    serialize: JSON.stringify,
    deserialize,
  });
  return {
    get: (key) => keyv.get(encode(key)),
    getMany: (keys) => keyv.getMany(keys.map(encode)),
    async set(key, value) {
      await keyv.set(encode(key), value);
    },
    create: async (key, value) => adapter.create(encode(key), JSON.stringify({ value })),
    createAll: async (entries) =>
      adapter.createAll(Object.fromEntries(entries.map(([key, value]) => [encode(key), JSON.stringify({ value })]))),
    async delete(...keys) {
      if (keys.length > 0) await keyv.deleteMany(keys.map(encode));
    },
    async *keys(prefix) {
      for await (const key of adapter.keys(encode(prefix))) yield decode(key);
    },
    close: () => keyv.disconnect(),
  };
}
