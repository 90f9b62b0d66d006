import { readFileSync } from "node:fs";
import { sep } from "node:path";
import { fileURLToPath } from "node:url";

/** A file that ships with the package, by its path from the package's root. */
export const packagePath = (path: string): string => fileURLToPath(new URL(`../../${path}`, import.meta.url));

export const VERSION: string = JSON.parse(readFileSync(packagePath("package.json"), "utf8")).version;

/** Whether `path` is `folder` or lies below it. Both are absolute and normalised; links are not followed. */
export const isInside = (path: string, folder: string): boolean =>
  path === folder || path.startsWith(folder.endsWith(sep) ? folder : folder + sep);

/** Gives one spelling to all paths that a file system such as macOS's treats as the same. */
export const foldPath = (path: string): string =>
  /^\p{ASCII}*$/u.test(path)
    ? path.toLowerCase()
    : path
        .normalize("NFD")
        .replace(/\p{Default_Ignorable_Code_Point}/gu, "")
        .toLowerCase()
        .toUpperCase()
        .toLowerCase()
        .replaceAll("ς", "σ")
        .normalize("NFC");
