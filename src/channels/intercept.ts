import type { Adapter } from "./adapter.ts";

export const WRITES = [
  "open",
  "post",
  "edit",
  "remove",
  "upload",
  "acknowledge",
  "showWorking",
  "hideWorking",
] as const;
export const READS = [
  "person",
  "inGroup",
  "find",
  "history",
  "download",
  "channelFacts",
  "hasOutsiders",
  "canSee",
  "threadAt",
] as const;
export type Method = (typeof WRITES | typeof READS)[number];

/** The same adapter, but each call of one of these methods goes through `around`. */
export function intercept(
  adapter: Adapter,
  methods: readonly Method[],
  around: (method: Method, call: () => Promise<unknown>) => Promise<unknown>,
): Adapter {
  return new Proxy(adapter, {
    get(target, name) {
      const member = Reflect.get(target, name);
      if (typeof member !== "function") return member;
      const method = methods.find((each) => each === name);
      if (!method) return member.bind(target);
      return (...args: unknown[]) => around(method, async () => member.apply(target, args));
    },
  });
}
