import { mkdir, mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { SettingsOf } from "../settings.ts";
import { type Backend, HELPER_COMMAND } from "./backend.ts";
import { callProgram, connectThrough } from "./program.ts";

/** ssh splits an option's value at spaces, and expands `%`. */
const pathOption = (path: string) => JSON.stringify(path.replaceAll("%", "%%"));

/** The system's ssh, with none of its config files, so that no agent, variable or port is forwarded. */
export function sshBackend({ host, port, user, identityFile, knownHostsFile, dir }: SettingsOf<"ssh">): Backend {
  let sockets: string | undefined;
  const argvOf = (folder: string) => {
    const options = {
      BatchMode: "yes",
      StrictHostKeyChecking: "yes",
      UserKnownHostsFile: pathOption(knownHostsFile),
      GlobalKnownHostsFile: "/dev/null",
      UpdateHostKeys: "no",
      ConnectTimeout: 10,
      ServerAliveInterval: 10,
      ControlMaster: "auto",
      ControlPath: pathOption(join(folder, "s")),
      ControlPersist: 60,
      ...(identityFile && { IdentityFile: pathOption(identityFile), IdentitiesOnly: "yes", IdentityAgent: "none" }),
    };
    const flags = Object.entries(options).map(([name, value]) => `-o${name}=${value}`);
    return ["ssh", "-F", "none", "-T", "-p", String(port), ...(user ? ["-l", user] : []), ...flags];
  };
  return {
    place: `the host ${host}`,
    root: dir.replace(/\/+$/, ""),
    async connect() {
      sockets ??= await mkdtemp(join(tmpdir(), "threadhand-"));
      // The system may have cleared it away since.
      await mkdir(sockets, { recursive: true, mode: 0o700 });
      return connectThrough([...argvOf(sockets), "--", host, HELPER_COMMAND]);
    },
    fix(complaint) {
      if (/not installed/.test(complaint)) return "Install OpenSSH's client (apt install openssh-client).";
      if (/host key/i.test(complaint))
        return `Put the host's key in ${knownHostsFile}: run \`ssh-keyscan -p ${port} ${host}\`, and check what it prints against the host's own.`;
      if (/bad permissions/i.test(complaint)) return `chmod 600 ${identityFile}.`;
      if (/Permission denied/.test(complaint))
        return "Check remote.ssh.user and identityFile. The key needs no passphrase, and must be in that user's authorized_keys.";
      if (/bash.*not found/.test(complaint)) return "Install bash there.";
      return "Check remote.ssh.host and port, and that sshd runs there.";
    },
    async close() {
      if (!sockets) return;
      await callProgram([...argvOf(sockets), "-O", "stop", "--", host], 2000).catch(() => {});
      await rm(sockets, { recursive: true, force: true });
    },
  };
}
