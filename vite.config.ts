import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { resolve } from "node:path";
import { defineConfig, type Plugin, type Rolldown, type UserConfig } from "vite";

const { dependencies, peerDependencies } = JSON.parse(readFileSync("package.json", "utf8"));
const license = { fileName: "licenses.md" };

const page = (root: string, base: string, outDir: string): UserConfig => ({
  root,
  base,
  logLevel: "warn",
  build: {
    outDir,
    emptyOutDir: true,
    // The page's content security policy allows no data: URL.
    assetsInlineLimit: 0,
    // The first to have light-dark().
    cssTarget: ["chrome123", "firefox120", "safari17.5"],
    license,
  },
});

const INSTALLED = Object.keys({ ...dependencies, ...peerDependencies });
/** The library takes these from the install, so that it shares them with its user. The command starts sooner with its own. */
const SHARED = ["zod", "pino", "keyv", "@slack/bolt"];

/** What a package loads whether or not it is used. Each would slow every start. */
const UNUSED: [importer: RegExp, name: RegExp][] = [
  // The bot brings its own receiver, and has no OAuth installer.
  [/\/@slack\/bolt\//, /^(express|raw-body|@slack\/oauth)$/],
  // Only fetch, WebSocket and the agents are used.
  [/\/undici\/index\.js$/, /^\.\/lib\/(mock|cache|interceptor|web\/eventsource|web\/websocket\/stream)\//],
];

const withoutUnused: Plugin = {
  name: "without-unused",
  enforce: "pre",
  resolveId: (name, importer = "") =>
    UNUSED.some(([by, unused]) => by.test(importer) && unused.test(name)) ? "\0unused" : null,
  load: (id) => (id === "\0unused" ? "module.exports = {};" : null),
};

/** The modules that `file` imports, directly or not, without those that it loads on demand. */
function importedBy(file: string, graph: Rolldown.ChunkingContext): Set<string> {
  const reached = new Set([resolve(file)]);
  for (const id of reached) for (const imported of graph.getModuleInfo(id)?.importedIds ?? []) reached.add(imported);
  return reached;
}

/** One chunk for a file's imports. Node takes about half a millisecond for each, and `start` would load over a hundred. */
function chunkFor(name: string, file: string): Rolldown.CodeSplittingGroup {
  let imported: Set<string> | undefined;
  return {
    debugName: name,
    name(id, graph) {
      imported ??= importedBy(file, graph);
      return imported.has(id) && id !== resolve(file) ? name : null;
    },
  };
}

interface Bundle {
  outDir: string;
  input: Record<string, string>;
  output: object;
  external?: string[];
  sourcemap?: boolean;
  /** Another build has written to its folder first. */
  licenses?: string;
}

/** Bundles `input` with every package that is not `external`. Functions keep their names, for stack traces. */
const bundle = ({ outDir, input, output, external = INSTALLED, sourcemap = true, licenses }: Bundle): UserConfig => ({
  logLevel: "warn",
  plugins: [withoutUnused],
  ssr: { noExternal: true, external },
  build: {
    ssr: true,
    target: "node20",
    outDir,
    emptyOutDir: !licenses,
    sourcemap,
    license: licenses ? { fileName: licenses } : license,
    rolldownOptions: {
      input,
      output: {
        minify: { mangle: { keepNames: true }, compress: { keepNames: { function: true, class: true } } },
        // V8 keeps a script's text, at twice the size if one character is beyond Latin-1.
        charset: "ascii",
        comments: { legal: false },
        sourcemapExcludeSources: true,
        ...output,
      },
    },
  },
});

// `packagePath` finds the package's root two folders above its own chunk.
const command = bundle({
  outDir: "dist",
  // The benchmark lifts Slack's limits through the second entry.
  input: { "cli/main": "src/cli/main.ts", "chunks/slack-limits": "src/adapters/slack/limits.ts" },
  output: {
    chunkFileNames: "chunks/[name]-[hash].js",
    // The first keeps `--help` from loading the second.
    codeSplitting: { groups: [chunkFor("main", "src/cli/main.ts"), chunkFor("bot", "src/cli/start.ts")] },
  },
  external: INSTALLED.filter((name) => !SHARED.includes(name)),
});

const library = bundle({
  outDir: "dist",
  // The second entry keeps that function out of the first, which lies only one folder down.
  input: { index: "src/index.ts", "library-chunks/paths": "src/base/paths.ts" },
  output: { chunkFileNames: "library-chunks/[name]-[hash].js" },
  licenses: "library-chunks/licenses.md",
});

/** What the source loads with `require`, on a worker thread or in the middle of a synchronous call. */
const REQUIRED = `@mozilla/readability fflate iconv-lite jschardet linkedom mammoth read-excel-file/node unpdf`.split(
  " ",
);

// In dist/node_modules, `require` finds them by the same names as in a checkout.
const required = bundle({
  outDir: "dist/node_modules",
  input: Object.fromEntries(REQUIRED.map((name) => [`${name}/index`, createRequire(import.meta.url).resolve(name)])),
  output: { format: "cjs", exports: "auto", entryFileNames: "[name].js", chunkFileNames: "chunks/[name]-[hash].js" },
  sourcemap: false,
});

const BUILDS: Record<string, UserConfig> = {
  command,
  library,
  required,
  chat: page("src/adapters/web/ui", "/", "../../../../dist/web"),
  console: page("src/console/ui", "/console/", "../../../dist/console-page"),
};

/** `--mode` names one of the builds. "command" comes first, since it empties dist/. */
export default defineConfig(({ mode }) => BUILDS[mode] ?? {});
