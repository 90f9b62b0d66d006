import { z } from "zod";
import { hostPatternOf } from "../../../base/hosts.ts";
import { urlPatternOf } from "./urls.ts";

export const PRESET_NAMES = ["kubectl", "helm", "docker", "gh", "aws", "systemd", "host"] as const;
export type PresetName = (typeof PRESET_NAMES)[number] | "http";

/** The presets that a channel's `inspect` turns on. */
export const presetNamesIn = (inspect: string[]): PresetName[] => [
  ...PRESET_NAMES.filter((name) => inspect.includes(name)),
  ...(inspect.some((entry) => entry.startsWith("http(")) ? (["http"] as const) : []),
];

const MOST_ENTRIES = 200;

const Entry = z.string().refine((entry) => PRESET_NAMES.some((name) => name === entry) || urlPatternOf(entry), {
  error: ({ input }) =>
    String(input).startsWith("http")
      ? `"${input}" lists no URLs. Write it like http(https://status.example.com/**). A host may start with "*.", and a port may be "*".`
      : `"${input}" is not a preset. Name one of ${PRESET_NAMES.join(", ")}, or write http(URL pattern).`,
});

/** The presets whose commands count as read-only. */
export const InspectSettings = z.array(Entry).max(MOST_ENTRIES);

const Host = z.string().refine((host) => hostPatternOf(host), {
  error: ({ input }) =>
    `"${input}" is not a host. Write it like k8s.example.com:6443 or *.amazonaws.com; the port is 443 unless given.`,
});

/** The variables, files and servers that one program gets, and no other. */
export const Access = z.strictObject({
  env: z.record(z.string().regex(/^[A-Za-z_]\w*$/, "Not a variable's name."), z.string()).optional(),
  files: z.array(z.string().min(1)).max(MOST_ENTRIES).optional(),
  hosts: z.array(Host).max(MOST_ENTRIES).optional(),
});

/** For each preset, the credentials and the servers that its commands get. */
export const AccessSettings = z.partialRecord(z.enum([...PRESET_NAMES, "http"]), Access);
export type AccessSettings = z.infer<typeof AccessSettings>;
