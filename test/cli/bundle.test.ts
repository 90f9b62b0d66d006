import { readdirSync, readFileSync } from "node:fs";
import { isBuiltin } from "node:module";
import { expect, it, onTestFinished } from "vitest";
import { packagePath } from "../../src/base/paths.ts";
import { docx, paragraph, textCell, xlsx } from "../agent/tools/office-files.ts";
import { pdf } from "../agent/tools/support.ts";
import { serve } from "../support/http.ts";
import { callsThenSays, story } from "../support/story.ts";

const read = (path: string) => readFileSync(packagePath(path), "utf8");
const filesIn = (folder: string, ending: RegExp) =>
  readdirSync(packagePath(folder), { recursive: true, encoding: "utf8" })
    .filter((name) => ending.test(name))
    .map((name) => `${folder}/${name}`);
const packageOf = (specifier: string) => /^(@[^/]+\/)?[^/]+/.exec(specifier)[0];
const namedIn = (files: string[], pattern: RegExp) =>
  new Set(files.flatMap((file) => Array.from(read(file).matchAll(pattern), ([, name]) => name)));

it("loads little before it knows the command, so that --help answers at once", () => {
  const loaded = new Set(["dist/cli/main.js"]);
  for (const file of loaded) {
    for (const name of namedIn([file], /(?:from|import)"\.[^"]*\/([^"/]+\.js)"/g)) loaded.add(`dist/chunks/${name}`);
  }
  expect(loaded.size).toBeGreaterThan(1);
  expect([...loaded].map(read).join("").length).toBeLessThan(100_000);
});

it("needs only packages that an install has, and shares zod with its user", () => {
  const { dependencies, peerDependencies } = JSON.parse(read("package.json"));
  const imported = namedIn(
    filesIn("dist", /^(library-)?chunks\/.*\.js$/),
    /(?:[}\w ]from|\bimport\(?)["`]([@a-z][\w@/.:-]*)["`]/g,
  );
  // The one file left out loads the packages of discord.js.
  const sources = filesIn("src", /(?<!discord\/internals)\.ts$/);
  const required = namedIn(sources, /(?:\bload|createRequire\(import\.meta\.url\))\("([^"]+)"\)/g);
  const bundled = filesIn("dist/node_modules", /\/index\.js$/).map((file) => file.split("/").slice(2, -1).join("/"));
  const isThere = (name: string) => isBuiltin(name) || packageOf(name) in { ...dependencies, ...peerDependencies };
  expect([...imported].filter((name) => !isThere(name))).toEqual([]);
  expect([...required].filter((name) => !isThere(name) && !bundled.includes(name))).toEqual([]);
  expect(imported).toContain("zod");
  expect(
    filesIn("dist/library-chunks", /\.(js|md)$/).filter((file) =>
      /^## zod |"\$ZodError"|`\$ZodError`/m.test(read(file)),
    ),
  ).toEqual([]);
  expect(read("dist/licenses.md")).toContain("@slack/bolt");
});

it("reads every kind of document, and draws a chart, with the bundled packages", async () => {
  const page = await serve((_, response) => {
    response.setHeader("content-type", "text/html").end("<title>Status</title><p>All is well on the page.</p>");
  });
  onTestFinished(page.close);
  const files = {
    "work/a.pdf": pdf("printed line"),
    "work/a.docx": docx(paragraph("typed line")),
    "work/a.xlsx": xlsx({ Notes: `<row r="1">${textCell("A1", "one cell")}</row>` }),
    "work/a.txt": Buffer.from("Grüße für Müller", "latin1"),
  };
  const { model, mention } = await story("slack", {
    process: true,
    files,
    config: { defaults: { inspect: [`http(${page.url}/**)`] } },
  });
  model.script(
    callsThenSays([
      ...Object.keys(files).map((path) => ({ name: "read_file", args: { path: path.slice("work/".length) } })),
      { name: "web_fetch", args: { url: `${page.url}/status` } },
      {
        name: "chart",
        args: {
          title: "Load",
          kind: "line",
          series: [
            {
              name: "cpu",
              points: [
                [1, 2],
                [2, 3],
              ],
            },
          ],
        },
      },
    ]),
  );
  const thread = mention("Read them all.");
  await thread.shows("Done.");
  const wanted = ["printed line", "typed line", "one cell", "Grüße für Müller", "All is well on the page."];
  expect(model.requests[1].results.slice(0, -1)).toEqual(wanted.map((text) => expect.stringContaining(text)));
  await expect.poll(() => thread.messages().flatMap(({ files }) => files)).toHaveLength(1);
});
