import { type Adapter, type Limits, PlatformError } from "./adapter.ts";

type Defaulted = Required<
  Pick<Adapter, "connected" | "inGroup" | "find" | "remove" | "upload" | "history" | "download">
>;

/** An adapter with its defaults filled in. `open` and `acknowledge` get none, since a call costs a rate slot. */
export type CompleteAdapter = Adapter & Defaulted & { limits: Limits };

/** An upload is held in memory, so this also caps platforms that take far more. */
export const DEFAULT_UPLOAD_BYTES = 50 * 2 ** 20;

const refuse = (message: string) => () => Promise.reject(new PlatformError("refused", message));

const limitsOf = ({ limits, upload }: Adapter): Limits => ({
  text: limits.text,
  measure: (markdown) => limits.measure?.(markdown) ?? markdown.length,
  code: limits.code ?? Math.max(0, Math.floor((limits.text - 600) / 2)),
  uploadBytes: upload ? (limits.uploadBytes ?? DEFAULT_UPLOAD_BYTES) : 0,
  tables: limits.tables ?? false,
  foldsCards: limits.foldsCards,
  frameMs: limits.frameMs ?? 1000,
  rates: (operation, target) => limits.rates?.(operation, target) ?? [],
});

/** Fills in what an adapter leaves out. The `Adapter` type says what each default costs. */
export function completeAdapter(adapter: Adapter): CompleteAdapter {
  const defaults: Defaulted = {
    connected: () => true,
    inGroup: async () => false,
    find: async () => undefined,
    remove: (target, message) => adapter.edit(target, message, { text: "", footer: "Removed." }),
    upload: refuse("This chat takes no files."),
    history: async () => [],
    download: refuse("This chat cannot pass files on. Put the file in the workspace instead."),
  };
  // A copy would not do: the adapter may be an instance of a class, or learn its limits once it is connected.
  return new Proxy(adapter as CompleteAdapter, {
    get(_, name) {
      if (name === "limits") return limitsOf(adapter);
      const member = Reflect.get(adapter, name) ?? Reflect.get(defaults, name);
      return typeof member === "function" ? member.bind(adapter) : member;
    },
  });
}
