import { commandLine, type Given, NONE, type Objection, quoted, type Usage } from "./command-line.ts";

const SELECT = "-A --all-namespaces? --chunk-size=";
const PRINT = "--no-headers? --template= --allow-missing-template-keys? --show-managed-fields?";
/** Also the custom resources that are named after what they hold. */
const HOLDS_SECRETS = /secret|credential|token|password/i;

/** The kinds are the first operand, as in `pods,services`, or stand before each name, as in `pod/api`. */
function showsSecrets({ operands }: Given): Objection {
  const kinds = operands.flatMap((operand, at) => (at === 0 || operand.includes("/") ? operand.split("/", 1) : []));
  const kind = kinds.find((kind) => HOLDS_SECRETS.test(kind));
  return kind && `${quoted(kind)} holds secrets`;
}

const resources = (options: string): Usage => ({ options: `${SELECT} ${options}`, check: showsSecrets });
const bare = (options = ""): Usage => ({ options, operands: NONE });

export const kubectl = commandLine({
  goFlags: true,
  options: "-n= --namespace= -o= --output= -l= --selector= --request-timeout=",
  values: {
    // The formats that end in -file read one.
    "-o --output":
      /^((json|yaml|kyaml|wide|name|go-template|plaintext)$|(jsonpath|jsonpath-as-json|go-template|template|custom-columns)=)/,
  },
  operands: /^[\w.,:/*@-]+$/,
  verbs: {
    get: {
      ...resources(
        `${PRINT} -L= --label-columns= --field-selector= --sort-by= --show-labels? --show-kind? --ignore-not-found?
         --server-print? --subresource= --raw= --watch?`,
      ),
      values: {
        "--raw": /^\/(version|(healthz|livez|readyz)(\/[a-z-]+)?(\?verbose)?)$/,
        "--subresource": /^(status|scale)$/,
        "--watch": /^false$/,
      },
    },
    describe: resources("--show-events?"),
    logs: {
      options: `-p -c= --container= --previous? --tail= --since= --since-time= --timestamps? --prefix? --all-containers?
        --all-pods? --limit-bytes= --max-log-requests= --ignore-errors? --pod-running-timeout= --follow?`,
      values: { "--follow": /^false$/ },
    },
    events: `${SELECT} ${PRINT} --for= --types=`,
    "top pod, top pods, top po": "-A --all-namespaces? --containers? --field-selector= --no-headers? --sort-by= --sum?",
    "top node, top nodes, top no": "--no-headers? --show-capacity? --sort-by=",
    "rollout history": resources(`${PRINT} --revision=`),
    "rollout status": {
      options: "-w? --watch? --timeout= --revision=",
      values: { "--timeout": /^([1-9]\d{0,2}s|([1-9]|10)m)$/, "-w": /^false$/, "--watch": /^false$/ },
      check: ({ has }) =>
        has("-w --watch --timeout") ? undefined : "without --timeout or --watch=false it may wait for ever",
    },
    "auth can-i": "-Aq --all-namespaces? --list? --no-headers? --quiet? --subresource=",
    "auth whoami, api-versions, cluster-info, config current-context, config get-clusters": bare(),
    "config get-contexts": "--no-headers?",
    "api-resources": bare("--api-group= --categories= --namespaced? --no-headers? --sort-by= --verbs="),
    explain: "--api-version= --recursive?",
    version: bare("--client? --short?"),
  },
});
