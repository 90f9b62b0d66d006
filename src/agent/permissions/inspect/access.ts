import { delimiter } from "node:path";
import { hostPatternOf } from "../../../base/hosts.ts";
import type { PresetAccess } from "../../../workspace/workspace.ts";
import type { AccessSettings } from "./settings.ts";
import { urlPatternsOf } from "./urls.ts";

/** Variables that hold paths. A relative one would start at the workspace, where the model writes. */
const PATH_VARIABLE = /^KUBECONFIG$|_(FILE|DIR|CONFIG|BUNDLE|CERT_PATH|HOME)$/;
/** Other commands need the system's certificates too. */
const CERTIFICATES = /^\/etc\/(ssl\/certs|pki)(\/|$)/;

const pathsIn = (name: string, value: string) =>
  PATH_VARIABLE.test(name) ? value.split(delimiter).filter(Boolean) : [];

/** Makes every path absolute, and adds those of the variables to `files`. */
export function placeAccess(access: AccessSettings, absolute: (path: string) => string): AccessSettings {
  return Object.fromEntries(
    Object.entries(access).map(([preset, { env = {}, files = [], hosts }]) => {
      const variables = Object.entries(env).map(([name, value]) => ({
        name,
        value,
        paths: pathsIn(name, value).map(absolute),
      }));
      return [
        preset,
        {
          env: Object.fromEntries(variables.map(({ name, value, paths }) => [name, paths.join(delimiter) || value])),
          files: [...files.map(absolute), ...variables.flatMap(({ paths }) => paths)],
          hosts,
        },
      ];
    }),
  );
}

/** The files that only the presets' commands may see. */
export const credentialFiles = (access: AccessSettings = {}): string[] =>
  Object.values(access).flatMap(({ files = [] }) => files.filter((file) => !CERTIFICATES.test(file)));

/** What each preset gets in a channel. Helm has kubectl's unless it has its own, and curl reaches the listed URLs. */
export function presetAccessOf(inspect: string[], access: AccessSettings = {}): Record<string, PresetAccess> {
  const all = { helm: access.kubectl, http: {}, ...access };
  return Object.fromEntries(
    Object.entries(all).map(([preset, written]) => {
      const { env = {}, files = [], hosts = [] }: NonNullable<AccessSettings["http"]> = written ?? {};
      const listed = preset === "http" ? urlPatternsOf(inspect).map(({ host }) => host) : [];
      return [preset, { env, files, hosts: [...hosts.flatMap((host) => hostPatternOf(host) ?? []), ...listed] }];
    }),
  );
}
