import { z } from "zod";
import { Records } from "../../store/log.ts";
import type { Store } from "../../store/store.ts";
import { bareId, type Place, platformOf } from "../adapter.ts";
import { addressOf } from "../sessions.ts";

const Link = z.object({ session: z.string() });
const Header = z.object({ title: z.string(), at: z.number() });

export interface Title {
  text: string;
  /** When the bot joined the thread. */
  at: number;
  /** Whoever reads the channel could read it anyway. */
  open: boolean;
}

/** Titles are people's words and go with their threads, so the ledger keeps none. Reading one folds no log. */
export async function titleOf(store: Store, place: Place): Promise<Title | undefined> {
  const link = await new Records(store, "thread", Link).get(addressOf(place));
  const header = link && (await new Records(store, "session", Header).get(link.session));
  if (!header) return undefined;
  // A Discord thread may be private, unless it grew from a request in the channel itself.
  const open =
    platformOf(place.channel) !== "discord" ||
    place.thread === bareId(place.channel) ||
    Boolean(await new Records(store, "msg", Link).get(addressOf(place)));
  return { text: header.title, at: header.at, open };
}
