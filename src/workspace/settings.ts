import { z } from "zod";
import { Duration } from "../base/units.ts";

/** None of these may pass for an option of the program that it is handed to. */
const word = (what: string) => z.string().regex(/^[^\s-]\S*$/, `Write ${what}, without spaces.`);
const File = z.string().trim().min(1);

const Ssh = z.strictObject({
  host: z.string().regex(/^[\w:][\w.:-]*$/, "Write a host name or an address. The user goes under `user`."),
  port: z.number().int().min(1).max(65_535).default(22),
  user: word("a user's name").optional(),
  identityFile: File.optional(),
  knownHostsFile: z.string("Name a file that holds the host's key, as `ssh-keyscan` prints it.").trim().min(1),
  dir: z.string().regex(/^\/.*[^/]/, "Write an absolute path on that host, such as /srv/work."),
});

const Container = z.strictObject({
  image: word("an image, such as ops:3"),
  /** It must not be root. */
  uid: z.number().int().positive().default(1000),
  cpus: z.number().positive().default(2),
  memoryMb: z.number().int().min(32).default(2048),
  idle: Duration.prefault("30m"),
});

const Docker = Container.extend({ command: word("docker, podman or a path").default("docker") });

const Kubernetes = Container.extend({
  namespace: word("a namespace").optional(),
  kubeconfig: File.optional(),
  context: word("a context").optional(),
  volumeClaim: word("the name of a PersistentVolumeClaim").optional(),
  diskMb: z.number().int().positive().default(10_240),
});

const E2b = z.strictObject({
  template: word("a template").default("base"),
  apiKey: z.string().trim().min(1),
  apiUrl: z.url().optional(),
  sandboxUrl: z.url().optional(),
  idle: Duration.prefault("30m"),
});

/** Where a channel's tools run. Empty, it means the bot's own machine. */
export const RemoteSettings = z
  .strictObject({ ssh: Ssh, docker: Docker, kubernetes: Kubernetes, e2b: E2b })
  .partial()
  .refine((remote) => Object.keys(remote).length <= 1, "Name only one of ssh, docker, kubernetes and e2b.");
export type RemoteSettings = z.infer<typeof RemoteSettings>;
export type SettingsOf<Backend extends keyof RemoteSettings> = NonNullable<RemoteSettings[Backend]>;

export const isRemote = (remote: RemoteSettings | undefined): remote is RemoteSettings =>
  Object.keys(remote ?? {}).length > 0;
