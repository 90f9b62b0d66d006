// Fails if an import in src/ breaks one of the rules below. `npm run lint` runs it.
import { readdirSync, readFileSync } from "node:fs";
import { posix } from "node:path";

/** A folder of src/ may import only from the rows below its own. */
const LAYERS = [
  ["cli", "index.ts"],
  ["library"],
  ["app"],
  ["settings", "cluster", "monitoring"],
  ["triggers", "adapters"],
  ["channels"],
  ["sessions"],
  ["ledger", "audit", "memory"],
  ["agent"],
  ["workspace", "store", "scheduler"],
  ["base"],
];

const PACKAGE_RULES = [
  { packages: /^@slack\//, notIn: /^(?!adapters\/slack\/)/, why: "Only Slack's adapter knows its SDK." },
  { packages: /^@?discord\.?js/, notIn: /^(?!adapters\/discord\/)/, why: "Only Discord's adapter knows its SDK." },
];

const roomOf = (path) => path.split("/")[0];
const layerOf = (path) => LAYERS.findIndex((channelCache) => channelCache.includes(roomOf(path)));

function problemWith(file, specifier) {
  if (!specifier.startsWith("."))
    return PACKAGE_RULES.find(({ packages, notIn }) => packages.test(specifier) && notIn.test(file))?.why;
  if (layerOf(file) < 0) return `Give ${roomOf(file)} a row in scripts/check-imports.js.`;
  const target = posix.join(posix.dirname(file), specifier);
  if (roomOf(target) === roomOf(file) || layerOf(target) > layerOf(file)) return undefined;
  return `Imports point one way: ${LAYERS.map((channelCache) => channelCache.join(", ")).join(" > ")}.`;
}

for (const file of readdirSync("src", { recursive: true }).filter((name) => /\.tsx?$/.test(name))) {
  for (const [, specifier] of readFileSync(`src/${file}`, "utf8").matchAll(/(?:from |^import |import\()"([^"]+)"/gm)) {
    const problem = problemWith(file, specifier);
    if (!problem) continue;
    console.error(`src/${file} imports ${specifier}. ${problem}`);
    process.exitCode = 1;
  }
}
