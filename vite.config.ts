import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { defineConfig, type Plugin, type UserConfig } from "vite";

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

/** Bolt is installed too, so that `npm audit` reports on it, but its 400 files would double the time to start. */
const EXTERNAL = Object.keys({ ...dependencies, ...peerDependencies }).filter((name) => name !== "@slack/bolt");

/** Bolt loads these for its own receivers and its OAuth installer. The bot brings its own receiver, and uses neither. */
const withoutBoltReceivers: Plugin = {
  name: "without-bolt-receivers",
  enforce: "pre",
  resolveId: (name, importer) =>
    importer?.includes("/@slack/bolt/") && ["express", "raw-body", "@slack/oauth"].includes(name) ? "\0unused" : null,
  load: (id) => (id === "\0unused" ? "module.exports = {};" : null),
};

/** Bundles `input` with every package that is not installed beside it. Functions keep their names, for stack traces. */
const bundle = (outDir: string, input: Record<string, string>, output: object, sourcemap: boolean): UserConfig => ({
  logLevel: "warn",
  plugins: [withoutBoltReceivers],
  ssr: { noExternal: true, external: EXTERNAL },
  build: {
    ssr: true,
    target: "node20",
    outDir,
    sourcemap,
    license,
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
const program = bundle(
  "dist",
  // The benchmark lifts Slack's limits through the last entry.
  { "cli/main": "src/cli/main.ts", index: "src/index.ts", "chunks/slack-limits": "src/adapters/slack/limits.ts" },
  { chunkFileNames: "chunks/[name]-[hash].js" },
  true,
);

/** What the source loads with `require`, on a worker thread or in the middle of a synchronous call. */
const REQUIRED = `@mozilla/readability fflate iconv-lite jschardet linkedom mammoth read-excel-file/node unpdf`.split(
  " ",
);

// In dist/node_modules, `require` finds them by the same names as in a checkout.
const required = bundle(
  "dist/node_modules",
  Object.fromEntries(REQUIRED.map((name) => [`${name}/index`, createRequire(import.meta.url).resolve(name)])),
  { format: "cjs", exports: "auto", entryFileNames: "[name].js", chunkFileNames: "chunks/[name]-[hash].js" },
  false,
);

const BUILDS: Record<string, UserConfig> = {
  program,
  required,
  chat: page("src/adapters/web/ui", "/", "../../../../dist/web"),
  console: page("src/console/ui", "/console/", "../../../dist/console-page"),
};

/** `--mode` names one of the builds. "program" comes first, since it empties dist/. */
export default defineConfig(({ mode }) => BUILDS[mode] ?? {});
