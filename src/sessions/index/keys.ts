import { LISTED } from "../../store/store.ts";

/** Goes up when the index is laid out or computed differently. The new version is then built from the logs. */
const VERSION = 1;

export const indexKey = (name: string): string => `index:${VERSION}:${name}`;

/** For the few records that are listed while the bot runs. */
export const listedIndexKey = (name: string): string => LISTED + indexKey(name);

/** How every key of every version starts. */
export const INDEX_PREFIXES = ["index:", `${LISTED}index:`];
