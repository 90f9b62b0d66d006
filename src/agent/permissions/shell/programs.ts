import { find } from "./find.ts";
import { orHere, type Parsed, program, type Reader, touching } from "./options.ts";
import { SEARCHERS } from "./searchers.ts";

const contents = ({ operands }: Parsed) => touching(operands, "content");
const names = ({ operands }: Parsed) => touching(operands, "name");
const trees = ({ operands }: Parsed) => touching(orHere(operands), "names");
const text = () => [];
/** A second operand would be the output file. */
const oneFile = (parsed: Parsed) => (parsed.operands.length <= 1 ? contents(parsed) : undefined);

/** Given x, gzip also tries x.gz. */
const archives = (parsed: Parsed) =>
  parsed.operands.every(({ value }) => value.endsWith(".gz")) ? contents(parsed) : undefined;

const gzip = program("-cdlqt --stdout --decompress --list --test", (parsed) =>
  parsed.optionsFirst && parsed.has("-c -l -t --stdout --list --test") ? archives(parsed) : undefined,
);
const checksum = program("-bt --binary --text --tag", contents);
const xxd = program("-abeipu -c= -g= -l= -s=", (parsed) => (parsed.optionsFirst ? oneFile(parsed) : undefined));
const ENDS = "-# -qvz -n= -c= --lines= --bytes= --quiet --silent --verbose";

const TEST_OPERATOR = /^(-[abcdefghknoprsuwxzLS]|-(eq|ne|lt|le|gt|ge|nt|ot|ef))$/;
const test: Reader = (args) =>
  args.some(({ value, globbed }) => globbed || (value.startsWith("-") && !TEST_OPERATOR.test(value)))
    ? undefined
    : touching(args, "name");

/** `printf -v` and `%n` assign to a variable, and a variable's name can hold a command. */
const printf: Reader = ([format]) =>
  format && !format.globbed && !/^-|%(?![-+ #0-9.]*[sdiuoxXfeEgGcbq])/.test(format.value.replaceAll("%%", ""))
    ? []
    : undefined;

/** The programs that can run unasked, besides git and cd. */
export const PROGRAMS = new Map<string, Reader>(
  Object.entries({
    ...SEARCHERS,
    find,
    test,
    "[": test,
    printf,
    echo: text,
    true: text,
    false: text,
    ":": text,
    pwd: program("-LP", text),
    whoami: program("", text),
    nproc: program("--all", text),
    id: program("-ugGnr", text),
    uname: program("-asnrvmpio --all", text),
    seq: program("-w -s= -f=", text),
    basename: program("-az -s=", text),
    dirname: program("-z", text),
    tr: program("-cCdst --delete --squeeze-repeats --complement", text),
    // Any operand but a format would set the clock.
    date: program("-uR -I? -d= --utc --date= --iso-8601? --rfc-3339= --rfc-email", ({ operands }) =>
      operands.every(({ value }) => value.startsWith("+")) ? [] : undefined,
    ),
    ls: program(
      `-1aAbBcCdfFgGhiklmnNopqQrRsStuUvxX -I= --all --almost-all --human-readable --recursive --reverse --directory
       --classify --inode --size --si --full-time --group-directories-first --color? --sort= --time= --time-style=
       --ignore= --hide= --format= --block-size=`,
      ({ operands, has }) => touching(orHere(operands), has("-R --recursive") ? "names" : "name"),
    ),
    // It takes the value of an option from the next word even inside a cluster, so values count as operands.
    tree: program("-adfFhispugDtrvnCJLIP --dirsfirst --noreport --prune --du --gitignore --filelimit", (parsed) => [
      ...trees(parsed),
      { path: ".", shows: "names" },
    ]),
    du: program(
      `-0abchkmsSx -d= -B= -t= --all --bytes --total --human-readable --summarize --apparent-size --si --inodes --time?
       --max-depth= --exclude= --threshold= --block-size= --one-file-system`,
      trees,
    ),
    stat: program("-Lt -c= --format= --printf= --terse --dereference", names),
    realpath: program("-emqsz", names),
    readlink: program("-efmnqz", names),
    file: program("-bihkLN --brief --mime --mime-type --mime-encoding", contents),
    cat: program("-AbeEnstTuv --number --number-nonblank --show-all --show-ends --show-tabs --squeeze-blank", contents),
    // Its -f would wait for ever, and so would the old form +1f.
    tail: program(ENDS, (parsed) =>
      parsed.operands.some(({ value }) => /^\+.*f/.test(value)) ? undefined : contents(parsed),
    ),
    head: program(ENDS, contents),
    tac: program("-b -s=", contents),
    rev: program("", contents),
    nl: program("-p -b= -n= -s= -w= -v= -i=", contents),
    wc: program("-clmwL --bytes --chars --lines --words --max-line-length", contents),
    cut: program(
      "-nsz -b= -c= -d= -f= --bytes= --characters= --delimiter= --fields= --complement --only-delimited --output-delimiter=",
      contents,
    ),
    sort: program(
      `-bcCdfghiMmnrRsuVz -k= -t= --key= --field-separator= --numeric-sort --general-numeric-sort --human-numeric-sort
       --version-sort --month-sort --reverse --unique --stable --ignore-case --ignore-leading-blanks --check?`,
      contents,
    ),
    uniq: program(
      "-cdDiuz -f= -s= -w= --count --repeated --unique --ignore-case --skip-fields= --check-chars=",
      oneFile,
    ),
    comm: program("-123z --total --check-order --nocheck-order --output-delimiter=", contents),
    join: program("-i -1= -2= -a= -e= -j= -t= -v= --header --ignore-case", contents),
    paste: program("-sz -d= --serial --delimiters=", contents),
    column: program("-tx -s= -c= -o= --table --separator=", contents),
    fold: program("-bs -w= --width= --spaces", contents),
    fmt: program("-su -w= --width=", contents),
    expand: program("-i -t=", contents),
    unexpand: program("-a -t=", contents),
    cmp: program("-bls -n= --silent --quiet --verbose", contents),
    diff: program(
      `-abBcdeEinNpqrstTuwyZ -U= -C= -W= -x= -I= --unified? --context? --brief --recursive --side-by-side --new-file --text
       --color? --ignore-case --ignore-all-space --ignore-space-change --ignore-blank-lines --strip-trailing-cr
       --suppress-common-lines --report-identical-files --minimal --exclude= --label= --width=`,
      ({ operands }) => touching(operands, "contents", { followsLinks: true }),
    ),
    od: program("-abcdfilosvx -A= -j= -N= -t= -w?", contents),
    hexdump: program("-bcCdovx -n= -s=", contents),
    // It reads one option from each word, so no cluster can be trusted.
    xxd: (args) =>
      args.every(({ value }) => !value.startsWith("-") || /^-([abeipu]|[cgls]\d*)$/.test(value))
        ? xxd(args)
        : undefined,
    // It reads further arguments from a file named as @file.
    strings: (args) =>
      args.some(({ value }) => value.startsWith("@")) ? undefined : program("-a -n= -t=", contents)(args),
    base64: program("-d -w= --decode --wrap=", contents),
    zcat: program("-fq", archives),
    gzip,
    gunzip: gzip,
    cksum: program("", contents),
    shasum: program("-bt -a=", contents),
    ...Object.fromEntries(
      ["md5", "sha1", "sha224", "sha256", "sha384", "sha512", "b2"].map((name) => [`${name}sum`, checksum]),
    ),
  } satisfies Record<string, Reader>),
);
