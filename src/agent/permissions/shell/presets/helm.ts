import { commandLine, NONE } from "./command-line.ts";

/** `helm get values`, `manifest`, `hooks` and `all` are left out, since a release's values often hold passwords. */
export const helm = commandLine({
  goFlags: true,
  options: "-n= --namespace= -o= --output=",
  verbs: {
    "list, ls": `-aAdqr -f= -l= -m= --all? --all-namespaces? --date? --deployed? --failed? --pending? --superseded?
      --uninstalled? --uninstalling? --reverse? --short? --no-headers? --filter= --selector= --max= --offset=
      --time-format=`,
    // As JSON or YAML, a status holds the values and the manifest.
    status: { options: "--revision= --show-desc? --show-resources?", values: { "-o --output": /^table$/ } },
    "history, hist": "--max=",
    "get metadata": "--revision=",
    "search repo": "-lr --devel? --regexp? --versions? --version= --max-col-width=",
    "repo list, repo ls": { operands: NONE },
    version: { options: "--short?", operands: NONE },
  },
});
