import { pino } from "pino";
import { pause } from "../src/base/async.ts";
import { Backfill } from "../src/sessions/index/backfill.ts";
import { openStore } from "../src/store/open.ts";
import type { Store } from "../src/store/store.ts";
import { indexOn } from "../test/sessions/index/support.ts";
import { recordsOf } from "../test/support/disk.ts";
import { repeat } from "./measure.ts";
import type { Rig } from "./rig.ts";

const VOCABULARY = 50_000;
const AT_ONCE = 200;
/** Only the middle thread says this. */
export const LESSON = "A rollback alone was not enough.";

/** Words whose frequencies fall off as in prose. They are the same on every run. */
function wordSource() {
  let seed = 1;
  const word = () => {
    seed = (seed * 48_271) % 2_147_483_647;
    return `w${Math.floor(VOCABULARY ** (seed / 2_147_483_647))}`;
  };
  return (length: number) => Array.from({ length }, word).join(" ");
}

/** The log of one real thread, as JSON. */
export async function template(rig: Rig): Promise<string[]> {
  rig.model.script(() => "THE-ANSWER");
  await rig.run("THE-REQUEST");
  await pause(500);
  await rig.stop();
  const store = await openStore(rig);
  const entries = await recordsOf(store, "log:").finally(() => store.close());
  return Array.from(entries.values(), (entry) => JSON.stringify(entry));
}

/** Copies of that thread, without an index, each with a request of 30 words and an answer of 150. */
export async function storeThreads(
  store: Store,
  log: string[],
  total: number,
  placeOf: (number: number) => { channel: string; direct?: boolean },
  change: (entry: string, number: number) => string,
): Promise<void> {
  const words = wordSource();
  const original = /"run":"(\w+)-/.exec(log.join())?.[1] ?? "";
  const copy = async (number: number) => {
    const id = `s${number}`;
    const [request, answer] = [words(30), `${words(150)}. ${number === total / 2 ? LESSON : ""}`];
    const entries = log.map((entry) =>
      JSON.parse(
        change(entry, number)
          .replaceAll(original, id)
          .replaceAll("THE-REQUEST", request)
          .replaceAll("THE-ANSWER", answer),
      ),
    );
    const header = {
      v: 1,
      ...placeOf(number),
      thread: id,
      title: request.slice(0, 80),
      at: entries[0].at,
      private: false,
    };
    await Promise.all([
      store.set(`session:${id}`, header),
      ...entries.map((entry, position) => store.set(`log:${id}:${position}`, entry)),
    ]);
  };
  await repeat(total, copy, AT_ONCE);
}

export const indexThreads = (store: Store) =>
  new Backfill({ ...indexOn(store), log: pino({ enabled: false }), factsOf: () => ({}) }).run(0);
