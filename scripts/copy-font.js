// Charts are drawn with one font, which ships in dist/. Its package has twenty more, so that is only for building.
import { cpSync } from "node:fs";

const from = new URL(import.meta.resolve("dejavu-fonts-ttf/package.json"));
cpSync(new URL("ttf/DejaVuSansCondensed.ttf", from), "dist/font/DejaVuSansCondensed.ttf");
cpSync(new URL("LICENSE", from), "dist/font/LICENSE");
