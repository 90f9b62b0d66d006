import { delimiter, isAbsolute } from "node:path";

const INHERITED = ["HOME", "USER", "LOGNAME", "LANG", "LC_ALL", "TZ", "TMPDIR"];

/** All that a child gets of the bot's environment. */
export function baseEnvironment(): Record<string, string> {
  // A relative entry would let a file in the workspace pose as `ls`.
  const folders = (process.env.PATH ?? "").split(delimiter).filter(isAbsolute);
  return {
    LANG: "C.UTF-8",
    ...Object.fromEntries(INHERITED.flatMap((name) => (process.env[name] ? [[name, process.env[name]]] : []))),
    PATH: folders.join(delimiter) || "/usr/local/bin:/usr/bin:/bin",
    TERM: "dumb",
    NO_COLOR: "1",
    PAGER: "cat",
    GIT_PAGER: "cat",
    GIT_EDITOR: "false",
    GIT_TERMINAL_PROMPT: "0",
  };
}
