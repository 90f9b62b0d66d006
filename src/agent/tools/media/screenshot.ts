import { hostname } from "node:os";
import { z } from "zod";
import { convertPhoto, needsConverting } from "../../../media/photo.ts";
import { captureScreen, whyNoScreenshots } from "../../../media/screen.ts";
import { splitRule } from "../../permissions/rules.ts";
import type { PermissionSettings } from "../../permissions/settings.ts";
import { saveOutput } from "../saved.ts";
import { defineTool } from "../tool.ts";

const NAME = "screenshot";

/** Only a rule with its very name turns it on, and no wildcard. */
export const namesScreenshot = ({ allow, ask, gates = [] }: Partial<PermissionSettings>): boolean =>
  [allow, ask, gates.map(({ rule }) => rule)].flat().some((rule = "") => splitRule(rule)?.tool === NAME);

export const screenshotTool = () =>
  defineTool({
    name: NAME,
    description: "Capture the display of the bot's machine.",
    unusable: whyNoScreenshots() !== undefined,
    alwaysAsks: true,
    input: z.object({}),
    settings: { display: process.env.DISPLAY, host: hostname() },
    effect() {
      const why = whyNoScreenshots();
      if (why) throw new Error(`No screenshot can be taken: ${why}`);
      return { acts: [{ kind: "read", subject: "" }] };
    },
    preview: () => ({
      title: "Take a screenshot",
      code: `All of display ${process.env.DISPLAY} on ${hostname()} goes to the model. Secrets on it are not redacted.`,
      language: "text",
    }),
    async run(_, context) {
      const png = await captureScreen(context.signal);
      const [name, bytes, mediaType] = needsConverting(png, png.length)
        ? ["screenshot.jpg", await convertPhoto([png], context.signal), "image/jpeg"]
        : ["screenshot.png", png, "image/png"];
      // The approval was for this call, so whoever wants the file later must ask again.
      const image = await saveOutput({ ...context, restricted: true }, name, bytes, {
        mediaType,
        maxBytes: bytes.length,
      });
      return { output: `The screenshot is saved as ${image.path}.`, image };
    },
  });
