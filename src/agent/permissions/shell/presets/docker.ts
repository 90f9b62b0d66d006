import { commandLine, NONE, needs, type Usage } from "./command-line.ts";

const LIST = "-q -f= --quiet? --filter= --format= --no-trunc?";
const LOGS = "-t -n= --tail= --since= --until= --timestamps? --details?";

/** The parts of `inspect` that hold no environment, arguments or driver options. */
const SAFE_FIELDS = `State Name Id ID Image Created RestartCount Platform Driver LogPath Mounts NetworkSettings RepoTags
  RepoDigests Size Architecture Os Mountpoint UpdateStatus IPAddress Source Destination ExitCode Output
  Config.(Image|Labels|Hostname|User|ExposedPorts|WorkingDir)
  HostConfig.(RestartPolicy|Memory\\w*|NanoCpus|Cpu\\w+|PortBindings|NetworkMode|Binds|Privileged)`;
const SAFE_TOKEN = new RegExp(
  String.raw`^(\.(${SAFE_FIELDS.split(/\s+/).join("|")})(\.\w+)*|\$\w+(\.\w+)*|[a-z]+|\d+|:=|-|"")$`,
);

/** Whether a Go template names only safe fields, and never the whole object. */
function printsSafeFields(template: string): boolean {
  const [, ...actions] = template.split("{{");
  const tokensOf = (action: string) =>
    action
      .slice(0, action.indexOf("}}"))
      .replace(/"([\w .,:/=%-]|\\[nt])*"/g, ' "" ')
      .match(/[^\s(),|]+/g) ?? [];
  const isSafe = (action: string) => action.includes("}}") && tokensOf(action).every((token) => SAFE_TOKEN.test(token));
  return actions.length > 0 && actions.every(isSafe);
}

const COMPOSE_FILES = ["compose", "docker-compose"].flatMap((name) => [`${name}.yaml`, `${name}.yml`]);

const compose = (options: string): Usage => ({
  options,
  values: { "-p --project-name": /^\w[\w-]*$/ },
  // A Compose file can include remote ones and quote .env, and the model may have written it.
  check: async ({ has }, { findsFile }) =>
    has("-p --project-name") || !(await findsFile([...COMPOSE_FILES, ".env"]))
      ? undefined
      : "without --project-name it reads the Compose file and .env",
});

export const docker = commandLine({
  goFlags: true,
  // These are Compose's. Docker's own options all change the server or the identity.
  options: "-p= --project-name=",
  verbs: {
    "ps, container ls, container ps, container list": `${LIST} -als -n= --all? --last= --latest? --size?`,
    "images, image ls, image list": `${LIST} -a --all? --digests? --tree?`,
    "logs, container logs": LOGS,
    "inspect, container inspect, image inspect, volume inspect, service inspect": {
      options: "-s -f= --format= --size? --type=",
      values: { "-f --format": { test: printsSafeFields } },
      check: needs("-f --format", "shows the environment, which may hold secrets"),
    },
    "stats, container stats": {
      options: "-a --all? --format= --no-stream --no-trunc?",
      check: needs("--no-stream", "never ends"),
    },
    "top, container top": {
      check: ({ operands }) => (operands.length > 1 ? "it hands its further arguments to ps" : undefined),
    },
    "port, container port, diff, container diff": "",
    "events, system events": {
      options: "-f= --filter= --format= --since= --until=",
      values: { "--until": { test: (time) => /^(\d+[smh])+$/.test(time) || isPast(time) } },
      check: needs("--until", "never ends"),
    },
    "info, system info, version": { options: "-f= --format=", operands: NONE },
    "system df": "-v --verbose? --format=",
    "network ls, network list, volume ls, volume list, service ls, service list, node ls, node list": LIST,
    "stack ls, stack list, stack services, context ls, context list, context show": LIST,
    "service ps, node ps, stack ps": `${LIST} --no-resolve?`,
    "network inspect, node inspect": "-v -f= --format= --verbose? --pretty?",
    "service logs": `${LOGS} --no-resolve? --no-task-ids? --no-trunc? --raw?`,
    "compose ls, compose version": "-aq --all? --quiet? --filter= --format= --short?",
    "compose ps": compose("-aq --all? --quiet? --filter= --format= --no-trunc? --services? --status="),
    "compose logs": compose(`${LOGS} --index= --no-color? --no-log-prefix?`),
    "compose top, compose images": compose(""),
  },
});

const isPast = (time: string) => /^\d{4}-\d\d-\d\d/.test(time) && Date.parse(time) <= Date.now();
