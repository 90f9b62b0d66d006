import { z } from "zod";
import { urlPatternOf } from "./urls.ts";

export const PRESET_NAMES = ["kubectl", "helm", "docker", "gh", "aws", "systemd", "host"] as const;
export type PresetName = (typeof PRESET_NAMES)[number] | "http";

const MOST_ENTRIES = 200;

const Entry = z.string().refine((entry) => PRESET_NAMES.some((name) => name === entry) || urlPatternOf(entry), {
  error: ({ input }) =>
    String(input).startsWith("http")
      ? `"${input}" lists no URLs. Write it like http(https://status.example.com/**). A host may start with "*.", and a port may be "*".`
      : `"${input}" is not a preset. Name one of ${PRESET_NAMES.join(", ")}, or write http(URL pattern).`,
});

/** The presets whose commands count as read-only. */
export const InspectSettings = z.array(Entry).max(MOST_ENTRIES);
