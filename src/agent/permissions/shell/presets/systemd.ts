import { commandLine, NONE, needs } from "./command-line.ts";

/** `cat` and `show-environment` are left out, since a unit's environment often holds secrets. */
export const systemctl = commandLine({
  options: `-alq -t= -n= -o= -p= -P= --all --full --quiet --type= --state= --failed --lines= --output= --property= --value
    --no-pager --no-legend --legend= --plain --reverse --before --after --with-dependencies --show-types --timestamp=
    --system --user --no-ask-password --version`,
  verbs: {
    "": { operands: NONE },
    [`status, is-active, is-failed, is-enabled, is-system-running, get-default, list-units, list-unit-files, list-timers,
      list-sockets, list-jobs, list-dependencies, list-automounts, list-paths`]: "",
    show: {
      values: { "-p -P --property": /^(?!.*(Environment|Credential|StandardInput))\w+(,\w+)*$/i },
      check: needs("-p -P --property", "shows the environment, which may hold secrets"),
    },
  },
});

export const journalctl = commandLine({
  options: `-# -aeklmNqrx -b? -n? -u= -t= -p= -g= -o= -S= -U= -c= -F= --boot? --lines? --unit= --user-unit= --identifier=
    --priority= --facility= --grep= --case-sensitive? --output= --output-fields= --since= --until= --cursor=
    --after-cursor= --show-cursor --field= --fields --dmesg --system --user --merge --reverse --utc --catalog --all --full
    --no-full --no-hostname --no-tail --no-pager --pager-end --quiet --list-boots --disk-usage --version`,
  // A match, or the value of -n or -b. Any other operand is a file.
  operands: /^(\w+=.*|\+|[+-]?\d+|all|[\da-f]{32})$/,
});
