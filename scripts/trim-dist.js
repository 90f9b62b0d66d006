// Removes from dist/ what nobody who installs the package can use.
import { readdirSync, readFileSync, rmdirSync, rmSync, statSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";

const below = (folder) => readdirSync(folder, { recursive: true }).map((name) => join(folder, name));

// Only the declarations that the library's exports lead to are kept.
const reached = new Set([join("dist", "index.d.ts")]);
for (const file of reached) {
  for (const [, path] of readFileSync(file, "utf8").matchAll(/(?:from |import\()"(\.[^"]+)\.[jt]s"/g))
    reached.add(join(dirname(file), `${path}.d.ts`));
}
for (const path of below("dist").sort().reverse()) {
  if (path.endsWith(".d.ts") && !reached.has(path)) rmSync(path);
  else if (statSync(path).isDirectory() && !readdirSync(path).length) rmdirSync(path);
}

// A library chunk that holds only other packages would map to files that are not installed.
for (const map of below("dist/library-chunks").filter((path) => path.endsWith(".map"))) {
  if (JSON.parse(readFileSync(map, "utf8")).sources.some((source) => !source.includes("node_modules/"))) continue;
  const chunk = map.slice(0, -".map".length);
  writeFileSync(chunk, readFileSync(chunk, "utf8").replace(/\/\/# sourceMappingURL=\S+\s*$/, ""));
  rmSync(map);
}
