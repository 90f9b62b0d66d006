import { defineConfig } from "vite";

/** Builds the web chat's page. */
export default defineConfig({
  root: "src/adapters/web/ui",
  logLevel: "warn",
  build: {
    outDir: "../../../../dist/web",
    emptyOutDir: true,
    // The page's content security policy allows no data: URL.
    assetsInlineLimit: 0,
    // The first to have light-dark().
    cssTarget: ["chrome123", "firefox120", "safari17.5"],
    license: { fileName: "licenses.md" },
  },
});
