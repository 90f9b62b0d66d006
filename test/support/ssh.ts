import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, readFileSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { connect, createServer, type Socket } from "node:net";
import { tmpdir, userInfo } from "node:os";
import { join } from "node:path";
import { freePort } from "./http.ts";
import { sshdPath } from "./programs.ts";

/** The system's sshd on loopback, behind a relay that counts its traffic and can cut it. */
export async function startSsh() {
  const folder = realpathSync(mkdtempSync(join(tmpdir(), "threadhand ssh%-")));
  const at = (name: string) => join(folder, name);
  for (const key of ["host", "user"]) execFileSync("ssh-keygen", ["-q", "-t", "ed25519", "-N", "", "-f", at(key)]);
  writeFileSync(at(".bashrc"), "echo Welcome; echo No mail >&2\n");
  const realPort = await freePort();
  const config = {
    ListenAddress: `127.0.0.1:${realPort}`,
    HostKey: `"${at("host")}"`,
    AuthorizedKeysFile: `"${at("user.pub").replaceAll("%", "%%")}"`,
    SetEnv: `"HOME=${folder}"`,
    PidFile: "none",
    StrictModes: "no",
    UsePAM: "no",
    PasswordAuthentication: "no",
    PermitRootLogin: "prohibit-password",
  };
  writeFileSync(
    at("config"),
    Object.entries(config)
      .map((pair) => pair.join(" "))
      .join("\n"),
  );
  // As root, sshd insists on this folder.
  if (userInfo().uid === 0) mkdirSync("/run/sshd", { recursive: true });
  const sshd = spawn(sshdPath ?? "", ["-D", "-e", "-f", at("config")], {
    env: {},
    stdio: ["ignore", "ignore", "pipe"],
  });
  await new Promise((resolve, reject) => {
    let said = "";
    sshd.on("exit", () => reject(new Error(`sshd ended: ${said}`)));
    sshd.stderr.on("data", (chunk) => {
      said = (said + chunk).slice(-2000);
      if (said.includes("Server listening")) resolve(undefined);
    });
  });

  const sockets = new Set<Socket>();
  const traffic = { connections: 0, bytesToBot: 0 };
  const relay = createServer({ noDelay: true }, (near) => {
    const far = connect({ host: "127.0.0.1", port: realPort, noDelay: true });
    traffic.connections++;
    for (const socket of [near, far]) sockets.add(socket.on("error", () => {}));
    near.pipe(far).pipe(near);
    far.on("data", (chunk) => {
      traffic.bytesToBot += chunk.length;
    });
  });
  const port = await freePort();
  await once(relay.listen(port, "127.0.0.1"), "listening");
  writeFileSync(at("known_hosts"), `[127.0.0.1]:${port} ${readFileSync(at("host.pub"), "utf8")}`);
  const cut = () => {
    for (const socket of sockets) socket.destroy();
  };

  let folders = 0;
  return {
    folder,
    traffic,
    cut,
    /** Settings for `remote.ssh`, with a new folder that does not exist yet. */
    settings: () => ({
      host: "127.0.0.1",
      port,
      user: userInfo().username,
      identityFile: at("user"),
      knownHostsFile: at("known_hosts"),
      dir: at(`far/${++folders}/work`),
    }),
    async close() {
      cut();
      relay.close();
      sshd.kill();
      await once(sshd, "exit");
      rmSync(folder, { recursive: true, force: true, maxRetries: 3 });
    },
  };
}
