import { jqOnlyPrints } from "../scripts.ts";
import { commandLine, NONE, type Usage } from "./command-line.ts";

const FORMAT = "-q= -t= --json= --jq= --template=";
const LIST = `${FORMAT} -L= --limit=`;
const FILTER = `${LIST} -a= -A= -l= -S= -s= --app= --assignee= --author= --label= --search= --state=`;
const SEARCH = `${LIST} --owner= --author= --sort= --order= --match= --language= --visibility=`;

/** With a host in front, a repository would be on another server. */
const REPOSITORY = /^[\w.-]+\/[\w.-]+$/;
/** A number, a branch, a tag or a name; or an address, but only on github.com. */
const ITEM = /^(https:\/\/github\.com\/[\w./#-]+|(?!.*(:\/|@))[^/].*)$/;

/** The REST endpoints that hold no secrets, variables, keys or webhook addresses. */
const IN_REPOSITORY = `pulls issues commits compare branches tags releases deployments statuses check-runs check-suites
  labels milestones contributors languages events activity readme contents git/(refs?|commits|tags|trees)
  actions/(runs|jobs|workflows)`;
const ENDPOINT = new RegExp(
  String.raw`^/?(?!.*(\.\.|%2[ef5]|://))(rate_limit|user|search/\w+|repos/[\w.{}-]+/[\w.{}-]+` +
    String.raw`(/environments|/(${IN_REPOSITORY.split(/\s+/).join("|")})(/[\w.~/{}-]*)?)?)(\?[\w=&%+:,./-]*)?$`,
  "i",
);

const item = (options: string): Usage => ({ options, operands: ITEM });

export const gh = commandLine({
  goFlags: true,
  options: "-R= --repo=",
  // Its jq can read the environment, and so the token.
  values: { "-R --repo": REPOSITORY, "-q --jq": { test: jqOnlyPrints } },
  verbs: {
    "pr list, pr ls": `${FILTER} -d -B= -H= --draft? --base= --head=`,
    "issue list, issue ls": `${FILTER} -m= --mention= --milestone= --type=`,
    "pr view, issue view": item(`${FORMAT} -c --comments?`),
    "pr diff": item("-e= --exclude= --color= --name-only? --patch?"),
    "pr checks": item(`${FORMAT} --required?`),
    "pr status, issue status": `${FORMAT} -c --conflict-status?`,
    "run list, run ls": `${LIST} -a -b= -c= -e= -s= -u= -w= --all? --branch= --commit= --created= --event= --status=
      --user= --workflow=`,
    "run view": item(`${FORMAT} -v -a= -j= --attempt= --job= --exit-status? --log? --log-failed? --verbose?`),
    "workflow list, workflow ls": `${LIST} -a --all?`,
    "workflow view": item("-y -r= --ref= --yaml?"),
    "release list, release ls": `${LIST} -O= --order= --exclude-drafts? --exclude-pre-releases?`,
    "release view": item(FORMAT),
    "repo view": { options: `${FORMAT} -b= --branch=`, operands: /^(https:\/\/github\.com\/)?[\w.-]+(\/[\w.-]+)?$/ },
    "repo list, repo ls": `${LIST} -l= --language= --topic= --visibility= --archived? --no-archived? --fork? --source?`,
    "label list, label ls, cache list, cache ls": `${LIST} -S= --search= --sort= --order= --key= --ref=`,
    "search prs, search issues": `${SEARCH} -B= -H= --base= --head= --assignee= --label= --state= --created= --updated=
      --closed= --merged-at= --merged? --draft? --involves= --mentions= --milestone= --review= --review-requested=
      --reviewed-by= --checks= --include-prs?`,
    "search commits": `${SEARCH} --author-date= --committer= --committer-date= --hash= --merge?`,
    "search code, search repos": `${SEARCH} --extension= --filename= --topic=`,
    status: { options: "-e= -o= --exclude= --org=", operands: NONE },
    "auth status, version": { operands: NONE },
    api: {
      options:
        "-i -q= -t= -X= -H= -f= -F= --jq= --template= --method= --header= --raw-field= --field= --include? --paginate? --slurp?",
      operands: ENDPOINT,
      values: {
        "-X --method": /^(GET|HEAD)$/i,
        "-H --header": /^(Accept|X-GitHub-Api-Version): ?[\w./+-]+$/i,
        // With @, a field's value is read from a file.
        "-f -F --raw-field --field": /^\w+=(?!@)/,
      },
      check: ({ has }) =>
        has("-f -F --raw-field --field") && !has("-X --method") ? "with a field and no -X GET it posts" : undefined,
    },
  },
});
