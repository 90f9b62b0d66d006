import { AWS_SERVICES } from "./aws-services.ts";
import { commandLine, needs, quoted, type Usage } from "./command-line.ts";

/** The CLI replaces such a value by the content of a file, or in version 1 of a web page. */
const LOADS = /fileb?:\/\/|@=|(^|=)https?:\/\//i;
const QUEUE = /^(--queue-url=)?https:\/\/sqs\.[a-z\d-]+\.amazonaws\.com\/\d+\/[\w.-]+$/;

const SAFE_FIELD = `(${`FunctionName FunctionArn Runtime Version LastModified State StateReason LastUpdateStatus MemorySize
  Timeout Handler CodeSha256 family revision status cpu memory name image`.replace(/\s+/g, "|")})`;
const SAFE_FIELDS = String.raw`(${SAFE_FIELD}|\[(${SAFE_FIELD},?)+\]|\{(\w+:${SAFE_FIELD},?)+\})`;
/** A query that ends in fields of a function or a task definition which are not its environment. */
const SAFE_QUERY = new RegExp(
  String.raw`^((Functions|Versions|Configuration|taskDefinition|containerDefinitions)(\[[*\d]?\])?\.)*${SAFE_FIELDS}$`,
);

const withEnvironment = (options: string): Usage => ({
  options,
  values: { "--query": { test: (query) => query.length < 500 && SAFE_QUERY.test(query.replace(/(?<=[,:]) /g, "")) } },
  check: needs("--query", "shows the environment, which may hold secrets"),
});

const check = commandLine({
  options: `--region= --output= --query= --color= --no-cli-pager --no-paginate --max-items= --page-size= --starting-token=
    --next-token= --max-results= --max-records= --limit= --filter= --filters= --start-time= --end-time=
    --cli-read-timeout= --cli-connect-timeout=`,
  values: { "--region": /^[a-z]{2,4}(-[a-z]+)+-\d$/ },
  verbs: {
    ...Object.fromEntries(
      Object.entries(AWS_SERVICES).flatMap(([service, { operations, options = "" }]) =>
        operations.split(/\s+/).map((operation) => [`${service} ${operation}`, options]),
      ),
    ),
    "s3 ls": "--recursive --human-readable --summarize",
    "logs tail": "--since= --format= --filter-pattern= --log-stream-names= --log-stream-name-prefix=",
    "lambda list-functions, lambda list-versions-by-function, lambda get-function, lambda get-function-configuration":
      withEnvironment("--function-name= --qualifier="),
    "ecs describe-task-definition": withEnvironment("--task-definition="),
  },
});

export const aws: typeof check = (args, surroundings) => {
  const isQueue = (arg: string, at: number) =>
    QUEUE.test(arg) && (arg.startsWith("-") || args[at - 1] === "--queue-url");
  const loaded = args.find((arg, at) => LOADS.test(arg) && !isQueue(arg, at));
  return loaded ? `it would load ${quoted(loaded)}` : check(args, surroundings);
};
