// Fails if an import in src/ breaks one of the rules below. `npm run lint` runs it.
import { readdirSync, readFileSync } from "node:fs";
import { posix } from "node:path";

/** A folder of src/ may import only from the rows below its own. */
const LAYERS = [
  ["cli", "index.ts"],
  ["library"],
  ["app"],
  ["settings", "cluster", "monitoring"],
  ["console", "erasure"],
  ["triggers", "api", "voice", "adapters"],
  ["ui"],
  ["channels"],
  ["sessions"],
  ["ledger", "audit", "memory"],
  ["agent"],
  ["media"],
  ["workspace"],
  ["store", "scheduler"],
  ["base"],
];

const PACKAGE_RULES = [
  { packages: /^@slack\//, notIn: /^(?!adapters\/slack\/)/, why: "Only Slack's adapter knows its SDK." },
  { packages: /^@?discord\.?js/, notIn: /^(?!adapters\/discord\/)/, why: "Only Discord's adapter knows its SDK." },
  {
    packages: /^(node:)?(fs|child_process)(\/|$)/,
    notIn: /^agent\/(tools|permissions)\//,
    why: "Files and processes are reached through the Workspace port.",
  },
];

/** What may use the bot's own machine directly, wherever a channel's workspace is. The rest uses the Workspace port. */
const ON_THIS_MACHINE = [
  "workspace/",
  "media/",
  "app/",
  "cli/",
  "agent/tools/commands.ts", // Team commands.
  "agent/tools/mcp/transport.ts", // MCP servers.
  "agent/tools/files/search.ts", // Text that the bot has decoded itself.
  "agent/context/skills.ts", // A skill's files.
];

const folderOf = (path) => path.split("/")[0];
const layerOf = (path) => LAYERS.findIndex((folders) => folders.includes(folderOf(path)));

function problemWith(file, specifier) {
  if (!specifier.startsWith("."))
    return PACKAGE_RULES.find(({ packages, notIn }) => packages.test(specifier) && notIn.test(file))?.why;
  if (layerOf(file) < 0) return `Give ${folderOf(file)} a row in scripts/check-imports.js.`;
  const target = posix.join(posix.dirname(file), specifier);
  if (target.startsWith("workspace/local/") && !ON_THIS_MACHINE.some((start) => file.startsWith(start)))
    return "Use the Workspace port in workspace/workspace.ts.";
  if (folderOf(target) === folderOf(file) || layerOf(target) > layerOf(file)) return undefined;
  return `Imports point one way: ${LAYERS.map((folders) => folders.join(", ")).join(" > ")}.`;
}

for (const file of readdirSync("src", { recursive: true }).filter((name) => /\.tsx?$/.test(name))) {
  for (const [, specifier] of readFileSync(`src/${file}`, "utf8").matchAll(/(?:from |^import |import\()"([^"]+)"/gm)) {
    const problem = problemWith(file, specifier);
    if (!problem) continue;
    console.error(`src/${file} imports ${specifier}. ${problem}`);
    process.exitCode = 1;
  }
}
