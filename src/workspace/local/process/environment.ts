import { delimiter, isAbsolute } from "node:path";
import { UNATTENDED } from "../../environment.ts";

const INHERITED = ["HOME", "USER", "LOGNAME", "LANG", "LC_ALL", "TZ", "TMPDIR"];

const inherited = (names: string[]): Record<string, string> =>
  Object.fromEntries(names.flatMap((name) => (process.env[name] ? [[name, process.env[name]]] : [])));

/** What every child gets of the bot's environment. */
export function baseEnvironment(): Record<string, string> {
  // A relative entry would let a file in the workspace pose as `ls`.
  const folders = (process.env.PATH ?? "").split(delimiter).filter(isAbsolute);
  return {
    LANG: "C.UTF-8",
    ...inherited(INHERITED),
    PATH: folders.join(delimiter) || "/usr/local/bin:/usr/bin:/bin",
    ...UNATTENDED,
  };
}

const PROXIES = ["HTTPS_PROXY", "HTTP_PROXY", "ALL_PROXY", "NO_PROXY"].flatMap((name) => [name, name.toLowerCase()]);

/** The proxy variables, for a child that has a network. */
export const proxyEnvironment = (): Record<string, string> => inherited(PROXIES);
