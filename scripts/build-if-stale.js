// Runs `npm run build` unless dist/ was built from exactly these sources. With --record, notes that it was.
import { spawnSync } from "node:child_process";
import { createHash } from "node:crypto";
import { chmodSync, existsSync, readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";

const STAMP = "dist/.sources";
const ENTRY = "dist/cli/main.js";

// Contents, not times: a checkout or a copy changes every time and no content.
function hashSources() {
  const hash = createHash("sha256");
  const settings = readdirSync(".").filter((name) => /^(package|tsconfig.*)\.json$|^vite\.config\./.test(name));
  const sources = readdirSync("src", { recursive: true }).map((name) => join("src", name));
  for (const file of [...settings, ...sources].sort()) {
    if (statSync(file).isFile()) hash.update(`${file}\0`).update(readFileSync(file));
  }
  return hash.digest("hex");
}

if (process.argv.includes("--record")) {
  chmodSync(ENTRY, 0o755);
  writeFileSync(STAMP, hashSources());
} else if (!existsSync(ENTRY) || !existsSync(STAMP) || readFileSync(STAMP, "utf8") !== hashSources()) {
  if (!existsSync("node_modules/typescript")) {
    console.error("Building Threadhand needs its development packages. Run: npm install --include=dev");
    process.exit(1);
  }
  // stdout stays clean for `npm pack`, which prints the tarball's name there.
  process.exitCode = spawnSync("npm run build", { shell: true, stdio: ["ignore", 2, 2] }).status ?? 1;
}
