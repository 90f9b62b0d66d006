import { codeOf, SetupError } from "./errors.ts";

/** Loads an optional peer. If it is absent, the error says that `user` needs it, and how to install `range`. */
export function installed<T>(loading: Promise<T>, range: string, user: string): Promise<T> {
  return loading.catch((cause) => {
    if (codeOf(cause) !== "ERR_MODULE_NOT_FOUND") throw cause;
    const problem = `${user} needs the package ${range.replace(/(?<=.)@.*/, "")}, which is not installed.`;
    throw new SetupError(problem, `Run "npm install ${range}" where Threadhand is installed.`, { cause });
  });
}
