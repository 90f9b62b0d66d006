import type { PresetName } from "../../inspect/settings.ts";
import { aws } from "./aws.ts";
import type { Check } from "./command-line.ts";
import { curl } from "./curl.ts";
import { docker } from "./docker.ts";
import { gh } from "./gh.ts";
import { helm } from "./helm.ts";
import { HOST_PROGRAMS } from "./host.ts";
import { kubectl } from "./kubectl.ts";
import { journalctl, systemctl } from "./systemd.ts";

/** Each preset's programs. */
const PRESETS: Record<PresetName, Record<string, Check>> = {
  kubectl: { kubectl },
  helm: { helm },
  docker: { docker },
  gh: { gh },
  aws: { aws },
  systemd: { systemctl, journalctl },
  host: HOST_PROGRAMS,
  http: { curl },
};

export const PRESET_PROGRAMS = new Map(
  Object.entries(PRESETS).flatMap(([preset, programs]) =>
    Object.entries(programs).map(([program, check]) => [program, { program, preset, check }]),
  ),
);

/** The program that `init` and `doctor` look for. */
export const mainProgramOf = (preset: PresetName): string => Object.keys(PRESETS[preset])[0] ?? preset;
