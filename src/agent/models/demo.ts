import { cp } from "node:fs/promises";
import { packagePath } from "../../base/paths.ts";
import { demoTurn } from "./demo-script.ts";
import { STORIES } from "./demo-stories.ts";
import type { Model } from "./model.ts";
import { scriptedModel } from "./scripted.ts";

const PACE_MS = 18;

export const STARTERS: string[] = STORIES.map((story) => story.starter);

export const demoModel = (name: string): Model =>
  scriptedModel(name, (request) => ({ paceMs: PACE_MS, ...demoTurn(request) }));

/** Puts the files that the starters work on into a workspace. A file that is already there stays as it is. */
export const copySample = (workspace: string): Promise<void> =>
  cp(packagePath("config/sample"), workspace, { recursive: true, force: false });
