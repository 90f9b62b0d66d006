/** What every backend starts. It reads helper.sh from its input, so these are the only words that a remote shell parses. */
const LOADER = 'IFS= read -rd "" script && eval "$script"';
export const HELPER_ARGV = ["bash", "--norc", "--noprofile", "-c", LOADER];
export const HELPER_COMMAND = `exec bash --norc --noprofile -c '${LOADER}'`;

/** The input and output of one `HELPER_ARGV` on another machine. */
export interface Connection {
  /** Ends when the connection does. */
  output: AsyncIterable<string>;
  write(bytes: Uint8Array): void;
  close(): void;
  /** It should not be kept for another request. */
  isWornOut?(): boolean;
  /** Once the output has ended: what the transport said about that. */
  complaint(): Promise<string>;
}

/** A way to another machine. Its errors name their fix. */
export interface Backend {
  /** For people and the model, such as "the host build-1". */
  place: string;
  /** The workspace's folder there. */
  root: string;
  connect(): Promise<Connection>;
  /** What to do about a connection that failed in these words. */
  fix(complaint: string): string;
  container?: Container;
  close?(): Promise<void>;
}

/** A machine that the bot makes and removes itself. */
export interface Container {
  /** Changes with its settings. */
  name: string;
  idleMs: number;
  /** Whether the files are still there after `remove`. */
  keepsFiles: boolean;
  /** Finds it or makes it, and resolves when it runs. */
  ensure(): Promise<void>;
  /** Harmless if there is none. `name` may be one from earlier settings. */
  remove(name: string): Promise<void>;
  /** Removes it with its files. */
  destroy(): Promise<void>;
  /** Called now and then while it is in use, for one that would otherwise end by itself. */
  keepAlive?(): Promise<void>;
}

/** In a container, any user may write here, and a volume that is mounted here inherits that. */
export const VOLUME = "/var/tmp";
export const CONTAINER_ROOT = `${VOLUME}/workspace`;
export const CONTAINER_HOME = `${VOLUME}/home`;
/** A container's first process. As bash, it also collects the processes that commands leave behind. */
export const STAY_UP = ["bash", "-c", "trap exit TERM; while :; do sleep 3600 & wait; done"];
