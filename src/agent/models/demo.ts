import { cp } from "node:fs/promises";
import { packagePath } from "../../base/paths.ts";
import { demoTurn } from "./demo-script.ts";
import { STORIES } from "./demo-stories.ts";
import { RequestImages } from "./images.ts";
import type { Model } from "./model.ts";
import { scriptedModel } from "./scripted.ts";

const PACE_MS = 18;

export const STARTERS: string[] = STORIES.map((story) => story.starter);

export function demoModel(name: string): Model {
  const model = scriptedModel(name, (request) => ({ paceMs: PACE_MS, ...demoTurn(request) }));
  return {
    ...model,
    // It sees no image, and says so as a real model without vision does.
    async call(request, context) {
      const images = new RequestImages(request.messages, {
        sees: false,
        refused: new Set(),
        readFile: context.readFile,
      });
      for (const [index, message] of request.messages.entries()) await images.partsOf(message, index);
      return { ...(await model.call(request, context)), notices: images.notices };
    },
  };
}

/** Puts the files that the starters work on into a workspace. A file that is already there stays as it is. */
export const copySample = (workspace: string): Promise<void> =>
  cp(packagePath("config/sample"), workspace, { recursive: true, force: false });
