import { KeyedMutex } from "../../../base/async.ts";
import { isRemote, type RemoteSettings } from "../../../workspace/settings.ts";
import type { Peer } from "../peer.ts";
import { type Folders, programOf } from "./program.ts";
import type { AcpSettings } from "./settings.ts";

/** Two members of one run may call the same agent, which has one session in a thread. */
const turns = new KeyedMutex();

export type Confinement = { sandbox: string; remote?: RemoteSettings };

/** Over SSH an agent can do all that the login can, so that is no sandbox. */
const isSandboxed = ({ sandbox, remote }: Confinement): boolean =>
  isRemote(remote) ? !remote.ssh : sandbox !== "none";

/** A coding agent as a member. The SDK is loaded with its first task. */
export function acpPeer(name: string, description: string, settings: AcpSettings, place: Folders & Confinement): Peer {
  const { command, args, env, home, files, hosts } = settings;
  const launch = { command, args, env, home, files, hosts };
  const sandboxed = isSandboxed(place);
  return {
    description: `${description} (remembers this thread's tasks)`,
    settings: launch,
    effect: () => ({ acts: [{ kind: "run", subject: name, sandboxed }] }),
    preview: ({ task }) => ({
      title: `Start ${name} ${sandboxed ? "in the sandbox" : "with no sandbox, where it decides itself when to ask"}`,
      code: task,
      language: "text",
    }),
    async run({ task }, context) {
      const { AgentTask } = await import("./task.ts");
      const { session, workspace } = context;
      const program = programOf(name, settings, place, { session, isRemote: Boolean(workspace.place) });
      const agent = { name, settings, launch, program };
      return turns.run(() => new AgentTask(agent, context).run(task), `${session} ${name}`);
    },
  };
}
