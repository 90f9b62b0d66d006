import { createRedactor } from "../base/redact.ts";
import { SessionBus } from "../sessions/bus.ts";
import { Sessions } from "../sessions/sessions.ts";
import type { Store } from "../store/store.ts";

const NO_BUS = { publish() {}, subscribe: async () => () => {} };

/** For a command that stores no new text, and so has nothing to redact or to announce. */
export const sessionsToRead = (store: Store): Sessions =>
  new Sessions(store, createRedactor([]), new SessionBus(NO_BUS));
