import { createContext } from "preact";
import { useContext, useEffect, useState } from "preact/hooks";
import { messageOf } from "../../../base/errors.ts";
import type { Target } from "../../../base/place.ts";
import type { Notice } from "../../../channels/adapter.ts";
import type { Reply, Site } from "../protocol.ts";
import { UNREACHABLE } from "./api.ts";
import type { useCall } from "./call.ts";

/** A notice, kept by this tab alone and shown only to the identity that it answers. */
export interface PrivateNotice extends Target {
  id: string;
  user: string;
  at: number;
  pages: Notice;
}

interface Visit {
  site: Site;
  /** The identity that the visitor acts as. */
  user: string;
  notices: PrivateNotice[];
  connected: boolean;
  voice: ReturnType<typeof useCall>;
  notify(target: Target, pages: Notice): void;
  dismiss(id: string): void;
}

export const VisitContext = createContext<Visit | undefined>(undefined);

export function useVisit(): Visit {
  const visit = useContext(VisitContext);
  if (!visit) throw new Error("The chat has not loaded.");
  return visit;
}

/** Sends one action at a time, shows its notice at `target`, and is ready again whatever happened. */
export function useAct({ channel, thread }: Target) {
  const { notify, connected } = useVisit();
  const [busy, setBusy] = useState(false);
  const [error, setError] = useState<string>();
  useEffect(() => {
    if (connected) setError((before) => (before === UNREACHABLE ? undefined : before));
  }, [connected]);

  async function act(send: () => Promise<Reply>): Promise<Reply | undefined> {
    if (busy) return undefined;
    setBusy(true);
    setError(undefined);
    try {
      const reply = await send();
      if (reply.notice?.length) notify({ channel, thread: reply.thread ?? thread }, reply.notice);
      return reply;
    } catch (error) {
      setError(messageOf(error));
      return undefined;
    } finally {
      setBusy(false);
    }
  }

  return { act, busy, error, setError };
}
