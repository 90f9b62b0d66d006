import { defineConfig, type UserConfig } from "vite";

const CHAT = { root: "src/adapters/web/ui", base: "/", outDir: "../../../../dist/web" };
const CONSOLE = { root: "src/console/ui", base: "/console/", outDir: "../../../dist/console-page" };

const configOf = ({ root, base, outDir }: typeof CHAT): UserConfig => ({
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
    license: { fileName: "licenses.md" },
  },
});

/** Builds the web chat's page or, with `--mode console`, the console's. */
export default defineConfig(({ mode }) => configOf(mode === "console" ? CONSOLE : CHAT));
