import { existsSync } from "node:fs";
import { delimiter, isAbsolute, join } from "node:path";
import { InspectSettings, PRESET_NAMES } from "../../agent/permissions/inspect/settings.ts";
import { mainProgramOf } from "../../agent/permissions/shell/presets/presets.ts";
import { SetupError } from "../../base/errors.ts";
import type { Dialog } from "./dialog.ts";

/** The presets that were chosen, and those whose program is installed. */
export interface PresetAnswers {
  chosen: string[];
  installed: string[];
}

function chosenBy(flag: string): string[] {
  const { data, error } = InspectSettings.safeParse(flag.match(/[^\s,]+/g) ?? []);
  if (!data) throw new SetupError("--inspect holds something that is no preset.", error.issues[0]?.message ?? "");
  return data;
}

/** Offers the presets whose programs are on the PATH. None is on unless a person or the flag names it. */
export async function askPresets(dialog: Dialog, flag: string | undefined, sandbox: string): Promise<PresetAnswers> {
  const folders = (process.env.PATH ?? "").split(delimiter).filter(isAbsolute);
  const installed = PRESET_NAMES.filter((name) =>
    folders.some((folder) => existsSync(join(folder, mainProgramOf(name)))),
  );
  const question = "Which programs may look without a card? Their commands that change something still ask.";
  const chosen = flag === undefined ? await dialog.chooseSome(question, installed) : chosenBy(flag);
  if (flag === undefined && !dialog.interactive && installed.length > 0) {
    dialog.say(`Installed here: ${installed.join(", ")}. Name them in \`inspect\`, and they may look without a card.`);
  }
  if (sandbox !== "none" && chosen.some((name) => !/^(host|systemd|http)/.test(name))) {
    dialog.say("In the sandbox, presets get their credentials and servers from `inspectAccess`; see docs/inspect.md.");
  }
  return { chosen, installed };
}
