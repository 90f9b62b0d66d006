import { admits, type HostPattern, hostPatternOf } from "../../../base/hosts.ts";
import { type Glob, matches, parseGlob } from "../glob.ts";

export interface UrlPattern {
  protocol: string;
  host: HostPattern;
  path: Glob;
  query: Glob;
}

const ENTRY = /^http\((https?:)\/\/([^/\s]+)(\/[^\s?#]*)?(\?[^\s#]*)?\)$/;
const LONGEST_URL = 8000;
const portOf = (protocol: string) => (protocol === "https:" ? 443 : 80);

/** Reads an `inspect` entry such as `http(https://*.example.com/api/**)`. */
export function urlPatternOf(entry: string): UrlPattern | undefined {
  const [, protocol = "", authority = "", path = "/", written] = ENTRY.exec(entry) ?? [];
  const host = hostPatternOf(authority, portOf(protocol));
  // A path that ends in a star takes any query, and another path takes none.
  const query = written?.replaceAll("?", "\\?") ?? (path.endsWith("*") ? "*" : "");
  return host && { protocol, host, path: parseGlob(path), query: parseGlob(query) };
}

export const urlPatternsOf = (inspect: string[]): UrlPattern[] => inspect.flatMap((entry) => urlPatternOf(entry) ?? []);

/** Only what curl and Node's parser read alike: no login, no backslash, and nothing but printable ASCII. */
const PLAIN_URL = /^https?:\/\/([a-z\d_.-]+|\[[a-f\d:]+\])(?::\d+)?(\/[^?#]*)?(\?[^#]*)?(?:#.*)?$/i;
/** Servers differ on these, so a path with one may leave the listed folder after it was checked. */
const AMBIGUOUS_PATH = /\/(\.|%2e){1,2}(\/|;|%|$)|%(2f|5c|25|00)|%c[01]/i;

/** Whether a GET of this URL, exactly as it is written, is within one of the patterns. */
export function isListed(patterns: UrlPattern[], written: string): boolean {
  const isPlain = written.length <= LONGEST_URL && !/[^!-~]|\\/.test(written) && URL.canParse(written);
  const [, host, path = "/", query = ""] = (isPlain && PLAIN_URL.exec(written)) || [];
  if (!host || AMBIGUOUS_PATH.test(path)) return false;
  const { protocol, hostname, port, searchParams } = new URL(written);
  // Some frameworks let `_method` turn a GET into any other request.
  if (hostname !== host.toLowerCase() || searchParams.has("_method")) return false;
  return patterns.some(
    (pattern) =>
      pattern.protocol === protocol &&
      admits(pattern.host, hostname, Number(port || portOf(protocol))) &&
      matches(pattern.path, path, "/") &&
      matches(pattern.query, query),
  );
}
