import { type Check, commandLine, FEW, NONE, needs, type Usage } from "./command-line.ts";
import { ps } from "./ps.ts";

const bare = (options: string, more?: Usage) => commandLine({ options, operands: NONE, ...more });
const anyOperands = (options: string) => commandLine({ options });

/** Given an interval and no count, these go on for ever. */
const sampler = (options: string) =>
  commandLine({
    options,
    operands: FEW,
    check: ({ operands }) => ([0, 2].includes(operands.length) ? undefined : "without a count it never ends"),
  });

/** Its options are words with one dash, and it takes any abbreviation of a verb: `ip link s` sets. */
const IP = new RegExp(
  "^(-(4|6|br|brief|c|d|details|h|j|json|o|oneline|p|s|stats) )*" +
    String.raw`(a|addr|address|l|link|r|route|n|neigh|neighbor|neighbour|rule)( (show|list|ls|get)( \w[\w.:/@-]*)*)?$`,
);
const ip: Check = (args) => (IP.test(args.join(" ")) ? undefined : "only its show, list and get are on the list");

/** A host's name is left out here and for lsof, since looking it up would carry text to somebody's name server. */
const SOCKET_FILTER = new RegExp(
  "^(|state|exclude|all|established|connected|listening|closed|closing|last-ack|(time|close)-wait|syn-(sent|recv)|" +
    String.raw`fin-wait-[12]|[sd]port|src|dst|and|or|not|eq|ne|[gl][te]|[=!<>]=?|(\d+(\.\d+){3}(/\d+)?|\*)?(:\w+)?|\d+)$`,
);

const status = commandLine({ options: "--no-pager", operands: NONE, verbs: { ", status": "" } });

/** The programs that report on the machine itself. None of them takes an address or prints a file. */
export const HOST_PROGRAMS: Record<string, Check> = {
  ps,
  ip,
  df: anyOperands(
    `-ahHiklmPT -B= -t= -x= --all --human-readable --si --inodes --local --portability --print-type --total --output?
     --block-size= --type= --exclude-type=`,
  ),
  free: bare("-bghklmtvw -s= -c= --bytes --kilo --mega --giga --kibi --mebi --gibi --human --si --total --wide", {
    values: { "-s": FEW, "-c": FEW },
    check: (given) => (given.has("-s") ? needs("-c", "never ends")(given) : undefined),
  }),
  uptime: bare("-ps --pretty --since"),
  top: bare("-1bcHiS -n= -d= -o= -p= -u= -U= -w? -e= -E=", {
    values: { "-n": FEW, "-d": /^\d(\.\d+)?$/ },
    operands: /^\d+$/,
    check: (given) => needs("-b", "needs a terminal")(given) ?? needs("-n", "never ends")(given),
  }),
  vmstat: sampler("-adDfmnstw -S= --active --disk --stats --timestamp --wide --unit="),
  iostat: sampler("-cdhkmNtxyz --human"),
  mpstat: sampler("-Au -P= -I="),
  pidstat: sampler("-dhlrtuw -p= -C="),
  sar: sampler("-bBdqrSuwW -n= -P="),
  pgrep: anyOperands(
    "-acfilnovx -d= -u= -U= -P= --count --full --ignore-case --list-full --list-name --exact --newest --oldest",
  ),
  pidof: anyOperands("-sx"),
  pstree: anyOperands("-aAcghlnpstTu"),
  lsof: commandLine({
    options: "-alnPtUw -i? -s? -p= -u= -c=",
    values: { "-i": /^[\w:,-]*$/, "-s": /^(\w+:[\w,^]+)?$/ },
    operands: /^(\+L1?|[^+@][^@]*)$/,
  }),
  ss: commandLine({
    options: `-046aeHilmnoOpstuwx --all --extended --info --listening --memory --no-header --numeric --options
      --processes --summary --tcp --udp --unix --ipv4 --ipv6`,
    operands: { test: (filter) => filter.split(/[\s()]+/).every((word) => SOCKET_FILTER.test(word)) },
  }),
  netstat: bare(
    "-46aeilnoprstuwWx --all --listening --numeric --program --route --statistics --tcp --udp --interfaces",
  ),
  // Any operand would set the name.
  hostname: bare("-AdfiIs --fqdn --short --domain --ip-address --all-ip-addresses"),
  hostnamectl: status,
  timedatectl: status,
  dmesg: bare(
    `-deHkPrtTux -l= -f= -L? --ctime --human --kernel --decode --notime --nopager --reltime --color? --level= --facility=
     --since= --until= --time-format=`,
  ),
  lsblk: anyOperands("-abdfJlmnpPrSt -o= -e= --all --bytes --fs --json --list --noheadings --paths --output="),
  findmnt: anyOperands("-DJlnr -o= -t= -T= --df --json --list --noheadings --real --output= --types= --target="),
  lscpu: bare("-J -e? -p? --json --extended?"),
  lsmem: bare("-abJ --summary?"),
  lsmod: bare(""),
  lsb_release: bare("-acdirs"),
  arch: bare(""),
  mount: bare("-l -t="),
  swapon: bare("-s --summary --show? --bytes --noheadings", { check: needs("-s --summary --show", "is no report") }),
  w: anyOperands("-hisu"),
  who: bare("-abHqru"),
  last: anyOperands("-# -aFiRwx -n= -s= -t= --limit= --since= --until="),
};
