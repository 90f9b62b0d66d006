import { messageOf } from "../../base/errors.ts";
import { canonicalJson, digest } from "../../base/ids.ts";
import type { SettingsOf } from "../settings.ts";
import { type Backend, CONTAINER_HOME, CONTAINER_ROOT, HELPER_ARGV, STAY_UP, VOLUME } from "./backend.ts";
import { callProgram, connectThrough } from "./program.ts";

const CALL_MS = 30_000;
/** The image may have to be pulled. */
const RUN_MS = 300_000;
const MOST_PROCESSES = 512;

const unlessAbsent = (error: unknown) => (/no such/i.test(messageOf(error)) ? "" : Promise.reject(error));

/** A container of docker or podman. `owner` names its volume, which outlives it. */
export function dockerBackend(
  { command, idle, ...settings }: SettingsOf<"docker">,
  owner: string,
  network: boolean,
): Backend {
  const { image, uid, cpus, memoryMb } = settings;
  const name = `${owner}-${digest(canonicalJson([settings, network])).slice(0, 8)}`;
  const docker = (...args: string[]) => callProgram([command, ...args], args[0] === "run" ? RUN_MS : CALL_MS);
  const remove = async (container: string) => void (await docker("rm", "--force", container).catch(unlessAbsent));
  const flags = [
    ...["--detach", `--name=${name}`, "--label=app.kubernetes.io/managed-by=threadhand"],
    ...[`--user=${uid}:${uid}`, "--cap-drop=ALL", "--security-opt=no-new-privileges", "--read-only"],
    ...[`--cpus=${cpus}`, `--memory=${memoryMb}m`, `--memory-swap=${memoryMb}m`, `--pids-limit=${MOST_PROCESSES}`],
    ...(network ? [] : ["--network=none"]),
    ...["--tmpfs=/tmp:exec", `--volume=${owner}:${VOLUME}`, `--env=HOME=${CONTAINER_HOME}`],
  ];
  return {
    place: `a container of ${image}`,
    root: CONTAINER_ROOT,
    connect: async () => connectThrough([command, "exec", "--interactive", name, ...HELPER_ARGV]),
    fix(complaint) {
      if (/not installed/.test(complaint)) return "Install it, or name the program in remote.docker.command.";
      if (/daemon|socket|\.sock\b/i.test(complaint) && !/response from daemon/.test(complaint))
        return "Start the engine, and let the bot's user reach it.";
      return "Check remote.docker.image: the engine must be able to pull it, and it must have bash.";
    },
    container: {
      name,
      idleMs: idle,
      keepsFiles: true,
      async ensure() {
        const running = await docker("container", "inspect", "--format={{.State.Running}}", name).catch(unlessAbsent);
        if (running.trim() === "true") return;
        if (running) await remove(name);
        await docker("run", ...flags, `--entrypoint=${STAY_UP[0]}`, image, ...STAY_UP.slice(1));
      },
      remove,
      async destroy() {
        await remove(name);
        await docker("volume", "rm", owner).catch(unlessAbsent);
      },
    },
  };
}
