import { readFileSync } from "node:fs";
import { fileURLToPath } from "node:url";

/** A file that ships with the package, by its path from the package's root. */
export const packagePath = (path: string): string => fileURLToPath(new URL(`../../${path}`, import.meta.url));

export const VERSION: string = JSON.parse(readFileSync(packagePath("package.json"), "utf8")).version;
